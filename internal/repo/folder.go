package repo

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"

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
}

// NewFolder starts with nothing read.
func NewFolder() *Folder { return &Folder{parsed: map[string]*yamldoc.Node{}} }

// Read returns a file's content.
func (f *Folder) Read(name string) ([]byte, error) {
	file, err := os.Open(name)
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
		matches, _ := filepath.Glob(pattern) // Settings validate their patterns.
		return matches
	})
}
