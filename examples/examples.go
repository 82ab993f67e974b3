// Package examples holds a small, invented benchmark repository and a pull
// request against it.
package examples

import (
	"embed"
	"io/fs"
	"strings"
)

// PullRequestNumber is the number that the sample's changelog entry links to.
const PullRequestNumber = 42

//go:embed all:base all:pull-request
var embedded embed.FS

// Base returns the files of the default branch, by path.
func Base() map[string]string { return read("base") }

// PullRequest returns the files that the sample pull request lays over Base. It
// raises one key's concurrency and updates the image of two more. Its changelog
// entry forgets wren-fp8-b200-sglang.
func PullRequest() map[string]string { return read("pull-request") }

func read(folder string) map[string]string {
	files := map[string]string{}
	err := fs.WalkDir(embedded, folder, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := embedded.ReadFile(name)
		files[strings.TrimPrefix(name, folder+"/")] = string(content)
		return err
	})
	if err != nil {
		panic(err) // The compiler has embedded both folders.
	}
	return files
}
