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

// contentDigest is the digest of a file, or of a part of one, ignoring comments and layout.
type contentDigest struct {
	digest string
	// images are the container images that it names, each prefixed with its variable or flag.
	images []string
}

func digestStatements(scoped []scopedStatement, script *shell.Script) (r contentDigest) {
	texts := make([]string, 0, 2*len(scoped))
	for _, p := range scoped {
		texts = append(texts, p.scope, p.tokens.Text())
		r.images = append(r.images, imagesOf(p.tokens, script)...)
	}
	r.digest = digest(texts...)
	return r
}

func imagesOf(tokens shell.Statement, script *shell.Script) (images []string) {
	for _, f := range clausesOfTokens(tokens) {
		for _, image := range f.images(script) {
			images = append(images, f.name+" "+image)
		}
	}
	return images
}

// digestFile digests a whole file, and caches the result by content.
func (c *contents) digestFile(file *shell.File) contentDigest {
	entry, _ := c.head.Entry(file.Path)
	form := path.Ext(file.Path)
	if isScript(file) {
		form = ".sh"
	}
	r, _ := repo.Derived(c.head, entry.ID+form, func() (contentDigest, int64, error) {
		scoped, script := c.readStatements(c.head, file.Path, isScript(file))
		r := digestStatements(scoped, script)
		return r, int64(len(strings.Join(r.images, ""))), c.err
	}) // The error stays in c.
	return r
}

func isScript(file *shell.File) bool { return file.Script != nil || shell.IsScript(file.Path) }

func isStructured(name string) bool { return shell.IsYAML(name) || path.Ext(name) == ".json" }

// readStatements splits a whole file into statements, and also gives the parsed
// script if it is one. A binary file or a submodule is represented by its id.
func (c *contents) readStatements(tree *repo.Snapshot, name string, isScript bool) ([]scopedStatement, *shell.Script) {
	entry, exists := tree.Entry(name)
	opaque := []scopedStatement{{tokens: shell.Statement{{Kind: shell.TextLine, Text: entry.ID}}}}
	switch {
	case !exists:
		return nil, nil
	case entry.Kind == repo.Submodule:
		return opaque, nil
	case isScript:
		script, err := shell.Load(tree, name)
		if c.failed(err) {
			return nil, nil
		}
		if script.ParseError != "" {
			return unscoped(script.Lines()), script
		}
		return stepsWithout(shell.Added, script.Steps()), script
	case c.hasOnlyValues(tree, name):
		if root, err := tree.YAML(name); !c.failed(err) {
			return yamlStatements("", "", root), nil
		}
	}
	content, err := tree.Read(name)
	if c.failed(err) || bytes.Contains(content, []byte{0}) {
		return opaque, nil
	}
	return unscoped(shell.Lines(name, string(content))), nil
}

func unscoped(statements []shell.Statement) []scopedStatement {
	scoped := make([]scopedStatement, len(statements))
	for i, tokens := range statements {
		scoped[i].tokens = tokens
	}
	return scoped
}

// stepsWithout writes out one version of a revised script's steps.
func stepsWithout(side shell.Side, steps []shell.Step) (scoped []scopedStatement) {
	for _, step := range steps {
		if step.Side != side {
			scoped = append(scoped, scopedStatement{step.Function, step.Statement()})
		}
	}
	return scoped
}

// yamlStatements gives each value of a YAML file a scope of its own, in the order of their names.
func yamlStatements(scope, name string, node *yamldoc.Node) (scoped []scopedStatement) {
	if node == nil {
		return nil
	}
	if len(node.Fields) == 0 {
		return []scopedStatement{{scope, shell.Statement{{Kind: shell.Assignment, Text: name + "=" + node.Typed()}}}}
	}
	for _, field := range slices.SortedFunc(slices.Values(node.Fields), func(a, b yamldoc.Field) int { return strings.Compare(a.Name, b.Name) }) {
		// A digest keeps long names from being repeated for all that is below them.
		scoped = append(scoped, yamlStatements(digest(scope, field.Name), clip(fieldLabel(name, field.Name)), field.Value)...)
	}
	return scoped
}

// digestSteps digests the statements of a script that a walk reaches.
func (c *contents) digestSteps(file *shell.File) (r contentDigest) {
	texts := make([]string, len(file.Steps))
	for i, step := range file.Steps {
		known, seen := c.stepDigests[step]
		if !seen {
			tokens := step.Statement()
			known = contentDigest{digest(tokens.Text()), imagesOf(tokens, file.Script)}
			c.stepDigests[step] = known
		}
		texts[i] = known.digest
		r.images = append(r.images, known.images...)
	}
	r.digest = digest(texts...)
	return r
}
