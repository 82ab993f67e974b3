package diffscan

import (
	"bytes"
	"path"
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"sweepbot/internal/diffscan/shell"
	"sweepbot/internal/repo"
)

// hasComments reports whether a kind of file has a layout and comments that mean nothing. Of any other, every byte counts.
func hasComments(name string) bool {
	return shell.IsScript(name) || isStructured(name) || path.Ext(name) == ".py"
}

var longPythonString = regexp.MustCompile(`(?s)""".*?"""|'''.*?'''`)

// fileVersion is a file on one side of the change.
type fileVersion struct {
	tree *repo.Snapshot
	name string
}

// verbatim is a digest of what a comparison by meaning passes over although a
// program receives it: the lines of long strings and here-documents that look
// like comments, the types of values, and all of any other kind of file.
func (c *contents) verbatim(tree *repo.Snapshot, name string) string {
	file := fileVersion{tree, name}
	found, seen := c.verbatims[file]
	if !seen {
		found = c.readVerbatim(tree, name)
		c.verbatims[file] = found
	}
	return found
}

func (c *contents) readVerbatim(tree *repo.Snapshot, name string) string {
	entry, _ := tree.Entry(name)
	if !hasComments(name) || entry.Kind != repo.File {
		return entry.ID
	}
	if isStructured(name) {
		root, err := tree.YAML(name)
		if c.failed(err) {
			return entry.ID
		}
		return digest(root.Typed())
	}
	content, err := tree.Read(name)
	if c.failed(err) {
		return entry.ID
	}
	content = bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))
	if path.Ext(name) == ".py" {
		return digest(longPythonString.FindAllString(string(content), -1)...)
	}
	if script, err := shell.Load(tree, name); c.failed(err) || script.Fault != "" {
		return entry.ID
	}
	return digest(longShellTexts(content)...)
}

// longShellTexts lists the here-documents of a script, and its quoted texts of several lines.
func longShellTexts(content []byte) []string {
	script, err := syntax.NewParser().Parse(bytes.NewReader(content), "")
	if err != nil {
		return []string{string(content)}
	}
	var texts []string
	syntax.Walk(script, func(node syntax.Node) bool {
		switch part := node.(type) {
		case *syntax.Lit:
			if strings.Contains(part.Value, "\n") {
				texts = append(texts, part.Value)
			}
		case *syntax.SglQuoted:
			if strings.Contains(part.Value, "\n") {
				texts = append(texts, part.Value)
			}
		}
		return true
	})
	return texts
}
