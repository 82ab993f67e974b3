package diffscan

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"

	"sweepbot/internal/diffscan/shell"
	"sweepbot/internal/repo"
	"sweepbot/internal/yamldoc"
)

// contents compares files of the two snapshots by meaning, each pair once.
type contents struct {
	base, head *repo.Snapshot
	// err is the first failure to fetch a file.
	err error

	compared    map[[2]string][]edit
	statements  map[shell.Step]statement
	stepDigests map[shell.Step]contentDigest
	exports     map[string][]sharedChange
}

// statement is a step, written out.
type statement struct {
	tokens shell.Statement
	text   string
}

func newStatement(tokens shell.Statement) statement { return statement{tokens, tokens.Text()} }

func newContents(base, head *repo.Snapshot) *contents {
	return &contents{
		base: base, head: head, compared: map[[2]string][]edit{}, statements: map[shell.Step]statement{}, stepDigests: map[shell.Step]contentDigest{},
		exports: map[string][]sharedChange{},
	}
}

// failed reports whether a file could not be read. It stores a fetch error, but not one about the file's content.
func (c *contents) failed(err error) bool {
	_, isFileErr := errors.AsType[*yamldoc.Error](err)
	if err != nil && c.err == nil && !isFileErr && !errors.Is(err, repo.ErrTooLarge) && !errors.Is(err, fs.ErrNotExist) {
		c.err = err
	}
	return err != nil
}

func (c *contents) areEquivalent(old, file *shell.File) bool { return c.compare(old, file) == nil }

// compare lists the edits between two whole files, and is nil if they mean the same.
func (c *contents) compare(old, file *shell.File) []edit {
	pair := [2]string{old.Path, file.Path}
	edits, seen := c.compared[pair]
	if !seen {
		edits = c.compareWhole(old.Path, file.Path, isScript(file))
		c.compared[pair] = edits
	}
	return edits
}

func (c *contents) compareWhole(oldName, name string, isScript bool) []edit {
	before, _ := c.base.Entry(oldName)
	after, _ := c.head.Entry(name)
	switch {
	case before.ID == after.ID:
		return nil
	case before.Kind == repo.Submodule || after.Kind == repo.Submodule:
		return []edit{{detail: fmt.Sprintf("%s: %.9s → %.9s", name, before.ID, after.ID)}}
	case isScript:
		return c.compareScripts(oldName, name)
	case c.hasOnlyValues(c.base, oldName) && c.hasOnlyValues(c.head, name):
		if old, root := c.yaml(oldName, name); root != nil {
			return compareTyped(name, old, root)
		}
	}
	old, errOld := c.base.Read(oldName)
	content, err := c.head.Read(name)
	oldFailed := c.failed(errOld)
	newFailed := c.failed(err)
	isBinary := bytes.Contains(old, []byte{0}) || bytes.Contains(content, []byte{0})
	if oldFailed || newFailed || isBinary {
		return []edit{{detail: "changes " + path.Base(name)}}
	}
	return compareStatements(withTexts(shell.Lines(oldName, string(old))), withTexts(shell.Lines(name, string(content))))
}

var yamlTag = regexp.MustCompile(`[:-] +!\w`)

// hasOnlyValues reports whether a file is YAML or JSON without tags such as !include, which tell its reader what to do.
func (c *contents) hasOnlyValues(tree *repo.Snapshot, name string) bool {
	if !isStructured(name) {
		return false
	}
	content, err := tree.Read(name)
	return !c.failed(err) && !yamlTag.Match(content)
}

// compareTyped is compareYAML that also tells 1 from "1".
func compareTyped(name string, before, after *yamldoc.Node) []edit {
	edits := compareYAML("", 1, before, after)
	if edits == nil && before.Typed() != after.Typed() {
		return []edit{{line: 1, detail: "changes the type of a value in " + path.Base(name)}}
	}
	return edits
}

// describe lists the edits to a changed file, and is nil if it means the same.
func (c *contents) describe(name string) []edit {
	switch {
	case !c.base.Has(name):
		return []edit{{line: 1, detail: "adds " + path.Base(name)}}
	case !c.head.Has(name):
		return []edit{{detail: "removes " + path.Base(name)}}
	}
	file := &shell.File{Path: name}
	return c.compare(file, file)
}

// yaml parses both versions of a file, and gives nil unless both parse.
func (c *contents) yaml(oldName, name string) (before, after *yamldoc.Node) {
	before, errBefore := c.base.YAML(oldName)
	after, errAfter := c.head.YAML(name)
	beforeFailed := c.failed(errBefore)
	afterFailed := c.failed(errAfter)
	if beforeFailed || afterFailed {
		return nil, nil
	}
	return before, after
}

func (c *contents) compareScripts(oldName, name string) []edit {
	before, errBefore := shell.Load(c.base, oldName)
	after, errAfter := shell.Load(c.head, name)
	switch {
	case c.failed(errBefore) || c.failed(errAfter):
		return nil
	case before.ParseError != "" || after.ParseError != "":
		return compareStatements(withTexts(before.Lines()), withTexts(after.Lines()))
	}
	return c.compareSteps(before.Steps(), after.Steps())
}

// compareReached compares the steps that two walks have reached of a script.
func (c *contents) compareReached(old, file *shell.File) []edit {
	before, after := c.statementsOfSteps(old.Steps), c.statementsOfSteps(file.Steps)
	edits := compareStatements(before, after)
	if edits == nil || onlyRenames(before, after, old.Locals, file.Locals) {
		return nil
	}
	return edits
}

// onlyRenames reports whether two lists of statements differ in nothing but the names of their locals.
func onlyRenames(before, after []statement, oldLocals, newLocals map[string]bool) bool {
	nameless := func(s statement) string { return shell.ReplaceNames(s.text, func(string) string { return "" }) }
	if !slices.EqualFunc(before, after, func(a, b statement) bool { return a.text == b.text || nameless(a) == nameless(b) }) {
		return false
	}
	return slices.Equal(numberLocals(before, oldLocals), numberLocals(after, newLocals))
}

// numberLocals writes out statements with a number in the place of each local.
func numberLocals(statements []statement, locals map[string]bool) []string {
	numbers, texts := map[string]string{}, make([]string, len(statements))
	for i, s := range statements {
		texts[i] = shell.ReplaceNames(s.text, func(name string) string {
			if !locals[name] {
				return name
			}
			if numbers[name] == "" {
				numbers[name] = shell.Unknown + strconv.Itoa(len(numbers))
			}
			return numbers[name]
		})
	}
	return texts
}

func (c *contents) compareSteps(before, after []shell.Step) []edit {
	return compareStatements(c.statementsOfSteps(before), c.statementsOfSteps(after))
}

func (c *contents) statementsOfSteps(steps []shell.Step) []statement {
	all := make([]statement, len(steps))
	for i, step := range steps {
		known, seen := c.statements[step]
		if !seen {
			known = newStatement(step.Statement())
			c.statements[step] = known
		}
		all[i] = known
	}
	return all
}

func withTexts(lines []shell.Statement) []statement {
	all := make([]statement, len(lines))
	for i, tokens := range lines {
		all[i] = newStatement(tokens)
	}
	return all
}
