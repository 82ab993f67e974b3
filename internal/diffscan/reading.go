package diffscan

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"sweepbot/internal/diffscan/shell"
	"sweepbot/internal/repo"
	"sweepbot/internal/yamldoc"
)

// reading is a file, or a part of one, by its meaning.
type reading struct {
	digest string
	// images are those that it names, each after the name that it stands under.
	images []string
}

func readPassages(passages []passage, script *shell.Script) (r reading) {
	texts := make([]string, 0, 2*len(passages))
	for _, p := range passages {
		texts, r.images = append(texts, p.scope, p.tokens.Text()), append(r.images, imagesOf(p.tokens, script)...)
	}
	r.digest = digest(texts...)
	return r
}

func imagesOf(tokens shell.Statement, script *shell.Script) (images []string) {
	for _, f := range factsOfTokens(tokens) {
		for _, image := range f.images(script) {
			images = append(images, f.name+" "+image)
		}
	}
	return images
}

// readWhole reads all of a file, once for each content.
func (c *contents) readWhole(file *shell.File) reading {
	entry, _ := c.head.Entry(file.Path)
	form := path.Ext(file.Path)
	if isScript(file) {
		form = ".sh"
	}
	r, _ := repo.Derived(c.head, entry.ID+form, func() (reading, int64, error) {
		passages, script := c.passages(c.head, file.Path, isScript(file))
		r := readPassages(passages, script)
		return r, int64(len(strings.Join(r.images, ""))), c.err
	}) // The error stays in c.
	return r
}

func isScript(file *shell.File) bool { return file.Script != nil || shell.IsScript(file.Path) }

func isStructured(name string) bool { return shell.IsYAML(name) || path.Ext(name) == ".json" }

// passages reads all of a file, and gives its script if it is one. What is no
// text counts by its id.
func (c *contents) passages(tree *repo.Snapshot, name string, isScript bool) ([]passage, *shell.Script) {
	entry, exists := tree.Entry(name)
	opaque := []passage{{tokens: shell.Statement{{Kind: shell.TextLine, Text: entry.ID}}}}
	switch {
	case !exists:
		return nil, nil
	case entry.Kind == repo.Submodule:
		return opaque, nil
	case isScript:
		script, err := shell.Load(tree, name)
		if c.failed(err) {
			return nil, nil
		} else if script.Fault != "" {
			return unscoped(script.Lines()), script
		}
		return stepsWithout(shell.Added, script.Steps()), script
	case c.hasOnlyValues(tree, name):
		if root, err := tree.YAML(name); !c.failed(err) {
			return fields("", "", root), nil
		}
	}
	content, err := tree.Read(name)
	if c.failed(err) || bytes.Contains(content, []byte{0}) {
		return opaque, nil
	}
	return unscoped(shell.Lines(name, string(content))), nil
}

func unscoped(statements []shell.Statement) []passage {
	passages := make([]passage, len(statements))
	for i, tokens := range statements {
		passages[i].tokens = tokens
	}
	return passages
}

// stepsWithout writes out one version of a revised script's steps.
func stepsWithout(side shell.Side, steps []shell.Step) (passages []passage) {
	for _, step := range steps {
		if step.Side != side {
			passages = append(passages, passage{step.Function, step.Statement()})
		}
	}
	return passages
}

// fields gives each value of a YAML file a scope of its own, in the order of their names.
func fields(scope, name string, node *yamldoc.Node) (passages []passage) {
	if node == nil {
		return nil
	} else if len(node.Fields) == 0 {
		return []passage{{scope, shell.Statement{{Kind: shell.Assignment, Text: name + "=" + node.Typed()}}}}
	}
	for _, field := range slices.SortedFunc(slices.Values(node.Fields), func(a, b yamldoc.Field) int { return strings.Compare(a.Name, b.Name) }) {
		// A digest keeps long names from being repeated for all that is below them.
		passages = append(passages, fields(digest(scope, field.Name), clip(within(name, field.Name)), field.Value)...)
	}
	return passages
}

// readSteps reads the statements of a script that a walk reaches.
func (c *contents) readSteps(file *shell.File) (r reading) {
	texts := make([]string, len(file.Steps))
	for i, step := range file.Steps {
		known, seen := c.readings[step]
		if !seen {
			tokens := step.Statement()
			known = reading{digest(tokens.Text()), imagesOf(tokens, file.Script)}
			c.readings[step] = known
		}
		texts[i], r.images = known.digest, append(r.images, known.images...)
	}
	r.digest = digest(texts...)
	return r
}
