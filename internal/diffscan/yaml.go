package diffscan

import (
	"cmp"
	"strings"

	"sweepbot/internal/diffscan/shell"
	"sweepbot/internal/yamldoc"
)

// compareYAML describes how two values differ, field by field. A removed field is reported at line.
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
			edits = append(edits, compareYAML(fieldLabel(name, field.Name), field.Line, olds[field.Name], field.Value)...)
			delete(olds, field.Name)
		}
		for _, old := range before.Fields {
			if olds[old.Name] != nil {
				edits = append(edits, compareYAML(fieldLabel(name, old.Name), line, old.Value, nil)...)
			}
		}
		return edits
	}
	switch from, to := before.Canonical(), after.Canonical(); {
	case before == nil && after != nil:
		return []edit{{line: line, detail: "adds " + clip(name+": "+to), delta: settingDelta(name, "", to)}}
	case before != nil && after == nil:
		return []edit{{line: line, detail: "removes " + clip(name+": "+from), delta: settingDelta(name, from, "")}}
	case from == to:
		return nil
	case strings.HasPrefix(from, "--") && strings.HasPrefix(to, "--"):
		return compareFlags(name, line, from, to)
	default:
		return []edit{changedValue(cmp.Or(name, "the file"), from, to, line, settingDelta(name, from, to))}
	}
}

// fieldLabel names a field by its last two levels, which is enough to find it by.
func fieldLabel(parent, field string) string {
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
		return withTexts([]shell.Statement{tokens})
	}
	edits := compareStatements(asStatement(from), asStatement(to))
	for i := range edits {
		edits[i].detail += " (" + clip(name) + ")"
		edits[i].delta.Scope = clip(name)
	}
	return edits
}
