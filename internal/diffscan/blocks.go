package diffscan

import (
	"cmp"
	"slices"
	"strings"

	"sweepbot/internal/diffscan/shell"
	"sweepbot/internal/diffscan/workflow"
	"sweepbot/internal/matrix"
	"sweepbot/internal/yamldoc"
)

// compareBlocks compares a shared YAML file that is a table: its top-level
// blocks are looked up by names that come from the job, such as its model. The
// block that a job looks up is its own. A block that the script spells out is shared.
func (c *comparison) compareBlocks(old, file *shell.File) (own, shared []edit, isTable bool) {
	before, after := c.contents.yaml(old.Path, file.Path)
	was, is := lookedUp(before, old.Uses), lookedUp(after, file.Uses)
	if was.Name == "" && is.Name == "" {
		return nil, nil, false
	}
	row := c.batch[0].Row()
	own = compareYAML(cmp.Or(is.Name, was.Name), is.Line, c.concerning(row, was.Value), c.concerning(row, is.Value))
	for _, block := range slices.Concat(after.Entries(), before.Entries()) {
		if slices.ContainsFunc(file.Uses, func(use shell.Use) bool { return hasName(use.Written, block.Name) }) {
			shared = append(shared, compareYAML(block.Name, 0, before.Get(block.Name), after.Get(block.Name))...)
		}
	}
	return own, shared, true
}

// lookedUp finds the block whose name a command gets from its variables. Of
// several, the longest is taken: a variant wins over the name that it extends.
func lookedUp(table *yamldoc.Node, uses []shell.Use) (found yamldoc.Field) {
	for _, block := range table.Entries() {
		if block.Value.Is(yamldoc.Map) && len(block.Name) > len(found.Name) && slices.ContainsFunc(uses, func(use shell.Use) bool {
			return hasName(use.Expanded, block.Name) && !hasName(use.Written, block.Name)
		}) {
			found = block
		}
	}
	return found
}

// hasName reports whether a text has a name that is not part of a longer one.
func hasName(text, name string) bool {
	const edges = " \t\n\"'`^:=,/()[]{}"
	for offset := 0; name != ""; offset++ {
		at := strings.Index(text[offset:], name)
		if at < 0 {
			break
		}
		offset += at
		end := offset + len(name)
		if (offset == 0 || strings.Contains(edges+".", text[offset-1:offset])) && (end == len(text) || strings.Contains(edges, text[end:end+1])) {
			return true
		}
	}
	return false
}

// concerning leaves out of a block the fields, such as mtp_flags, that are named
// after a kind of speculation which the row does not use.
func (c *comparison) concerning(row *matrix.Row, block *yamldoc.Node) *yamldoc.Node {
	if block == nil {
		return nil
	}
	kept := *block
	kept.Fields = slices.DeleteFunc(slices.Clone(block.Fields), func(field yamldoc.Field) bool {
		return strings.HasPrefix(field.Name, "mtp_") && !usesMTP(row)
	})
	return &kept
}

func usesMTP(row *matrix.Row) bool {
	for name, value := range workflow.Settings(row) {
		if strings.Contains(name, "MTP") && value != "0" {
			return true
		}
	}
	return row.SpecDecoding != matrix.DefaultValue("spec-decoding")
}

// compareYAML describes how two values differ, field by field. What is gone is reported at line.
func compareYAML(name string, line int, before, after *yamldoc.Node) (edits []edit) {
	if after != nil {
		line = after.Line
	}
	if before.Is(yamldoc.Map) && after.Is(yamldoc.Map) {
		olds := make(map[string]*yamldoc.Node, len(before.Fields))
		for _, old := range before.Fields {
			olds[old.Name] = old.Value
		}
		for _, field := range after.Fields {
			edits = append(edits, compareYAML(within(name, field.Name), field.Line, olds[field.Name], field.Value)...)
			delete(olds, field.Name)
		}
		for _, old := range before.Fields {
			if olds[old.Name] != nil {
				edits = append(edits, compareYAML(within(name, old.Name), line, old.Value, nil)...)
			}
		}
		return edits
	}
	switch from, to := before.Canonical(), after.Canonical(); {
	case before == nil && after != nil:
		return []edit{{line: line, detail: "adds " + clip(name+": "+to)}}
	case before != nil && after == nil:
		return []edit{{line: line, detail: "removes " + clip(name+": "+from)}}
	case from == to:
		return nil
	case strings.HasPrefix(from, "--") && strings.HasPrefix(to, "--"):
		return compareFlags(name, line, from, to)
	default:
		return []edit{changedValue(cmp.Or(name, "the file"), from, to, line)}
	}
}

// within names a field by its last two levels, which is enough to find it by.
func within(parent, field string) string {
	if _, last, nested := strings.Cut(parent, " "); nested {
		parent = last
	}
	return strings.TrimSpace(parent + " " + field)
}

func compareFlags(name string, line int, from, to string) []edit {
	asStatement := func(flags string) []statement {
		var tokens shell.Statement
		for word := range strings.FieldsSeq(flags) {
			tokens = append(tokens, shell.Token{Text: word, Line: line})
		}
		return written([]shell.Statement{tokens})
	}
	edits := compareStatements(asStatement(from), asStatement(to))
	for i := range edits {
		edits[i].detail += " (" + clip(name) + ")"
	}
	return edits
}
