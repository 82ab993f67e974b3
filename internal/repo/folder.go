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
	// top is the folder that has the settings and the workflows.
	top string
}

// NewFolder starts with nothing read.
func NewFolder() *Folder { return &Folder{parsed: map[string]*yamldoc.Node{}, top: findTop()} }

// findTop finds the nearest folder, from the current one upward, that is the root of a repository.
func findTop() string {
	folder, err := os.Getwd()
	for err == nil && folder != filepath.Dir(folder) {
		for _, sign := range []string{".github", ".git"} {
			if _, err := os.Stat(filepath.Join(folder, sign)); err == nil {
				return folder
			}
		}
		folder = filepath.Dir(folder)
	}
	return "."
}

// Read returns a file's content.
func (f *Folder) Read(name string) ([]byte, error) {
	place := name
	if IsSettingsFile(name) || strings.HasPrefix(name, workflowFolder) {
		place = filepath.Join(f.top, name)
	}
	file, err := os.Open(place)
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
	node, fault := yamldoc.Parse(name, content)
	if fault != nil {
		return nil, fault
	}
	f.parsed[name] = node
	return node, nil
}

// Find lists the paths that the patterns match, each once, in the patterns' order.
func (f *Folder) Find(patterns []Pattern) []string {
	return find(patterns, func(pattern string) []string {
		if Pattern(pattern) == besideSettings {
			matches, _ := fs.Glob(os.DirFS(f.top), pattern) // The pattern is well formed.
			return matches
		}
		matches, _ := filepath.Glob(pattern) // Settings validate their patterns.
		return matches
	})
}
