package repo

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"sweepbot/internal/yamldoc"
)

// Tree is what a Snapshot and a Folder have in common.
type Tree interface {
	Read(name string) ([]byte, error)
	YAML(name string) (*yamldoc.Node, error)
	Find(patterns []Pattern) []string
}

// Folder reads files from the current folder, with or without git, the way a
// Snapshot reads them from a commit.
type Folder struct {
	parsed map[string]*yamldoc.Node
	// root is the folder that has the settings and the workflows.
	root string
}

// NewFolder returns a Folder for the current directory.
func NewFolder() *Folder { return &Folder{parsed: map[string]*yamldoc.Node{}, root: findRepoRoot()} }

// findRepoRoot finds the nearest folder, from the current one upward, that is the root of a repository.
func findRepoRoot() string {
	folder, err := os.Getwd()
	if err != nil {
		return "."
	}
	for folder != filepath.Dir(folder) {
		for _, marker := range []string{".github", ".git"} {
			if _, err := os.Stat(filepath.Join(folder, marker)); err == nil {
				return folder
			}
		}
		folder = filepath.Dir(folder)
	}
	return "."
}

// Read returns a file's content.
func (f *Folder) Read(name string) ([]byte, error) {
	location := name
	if IsSettingsFile(name) || strings.HasPrefix(name, workflowFolder) {
		location = filepath.Join(f.root, name)
	}
	file, err := os.Open(location)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, MaxFileSize+1))
	if len(content) > MaxFileSize {
		return nil, &fs.PathError{Op: "read", Path: name, Err: ErrTooLarge}
	}
	return content, err
}

// YAML parses a file, once.
func (f *Folder) YAML(name string) (*yamldoc.Node, error) {
	if node, ok := f.parsed[name]; ok {
		return node, nil
	}
	content, err := f.Read(name)
	if err != nil {
		return nil, err
	}
	node, fileErr := yamldoc.Parse(name, content)
	if fileErr != nil {
		return nil, fileErr
	}
	f.parsed[name] = node
	return node, nil
}

// Find lists the paths that the patterns match, each once, in the patterns' order.
func (f *Folder) Find(patterns []Pattern) []string {
	return find(patterns, func(pattern string) []string {
		if Pattern(pattern) == settingsFolderFiles {
			matches, _ := fs.Glob(os.DirFS(f.root), pattern) // The pattern is well formed.
			return matches
		}
		matches, _ := filepath.Glob(pattern) // Settings validate their patterns.
		return matches
	})
}
