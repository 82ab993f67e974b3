package diffscan

import (
	"regexp"
	"strings"
	"unicode"
)

// Delta is a change as a changelog would state it: a setting, flag or variable and
// its values. The zero value stands for a change that can only be shown as code.
type Delta struct {
	Kind DeltaKind
	// Name is the setting, flag or variable, or a part of a config such as a row.
	Name string
	// From and To are "" where there is no value, or none that reads as plain text.
	From, To string
	// Between is what is written between the name and a value.
	Between string
	// Gained and Lost are items of a list.
	Gained, Lost []string
	// Scope is the row or block that the change is limited to, or "".
	Scope string
}

// DeltaKind is what a delta does to its subject.
type DeltaKind uint8

// The kinds of delta.
const (
	Unreadable DeltaKind = iota
	Adds
	Removes
	Updates
	// EditsList has Gained or Lost, in place of values.
	EditsList
)

var (
	plainName    = regexp.MustCompile(`^[\w .-]+$`)
	variableName = regexp.MustCompile(`^[A-Z][A-Z0-9_]*$`)
)

// plainValue is a value without its quotes, or "" if it is code or too long for a sentence.
func plainValue(value string) string {
	for _, quote := range []string{`"`, `'`} {
		if len(value) > 1 && strings.HasPrefix(value, quote) && strings.HasSuffix(value, quote) {
			value = value[1 : len(value)-1]
		}
	}
	if len(value) > maxValueLength || strings.ContainsAny(value, "$`\\()|&<>") || strings.ContainsFunc(value, unicode.IsControl) {
		return ""
	}
	return value
}

// settingDelta describes a changed field of a config, a recipe or other YAML. A missing value is "".
func settingDelta(name, from, to string) Delta {
	delta := Delta{Kind: Updates, Name: name, Between: ": ", From: plainValue(from), To: plainValue(to)}
	switch {
	case !plainName.MatchString(name):
		return Delta{}
	case from == "":
		delta.Kind = Adds
	case to == "":
		delta.Kind = Removes
	case delta.From == delta.To:
		delta.From, delta.To = "", "" // Only the quotes differ.
	}
	return delta
}

// listDelta tells what a list gained and lost.
func listDelta(name string, gained, lost []string) Delta {
	for _, items := range [][]string{gained, lost} {
		for _, item := range items {
			if plainValue(item) == "" {
				return Delta{Kind: Updates, Name: name}
			}
		}
	}
	return Delta{Kind: EditsList, Name: name, Gained: gained, Lost: lost}
}

// clauseDelta describes how a clause of a script changes. A missing side is the zero clause.
// A flag is meaningful by its name alone. Any other clause needs a plain value, or it is taken for the script's plumbing.
func clauseDelta(old, f clause) Delta {
	delta, subject := Delta{Kind: Updates, From: plainValue(old.value), To: plainValue(f.value)}, f
	value := delta.To
	switch {
	case old.name == "":
		delta.Kind = Adds
	case f.name == "":
		delta.Kind = Removes
		subject, value = old, delta.From
	case delta.From == delta.To && delta.To != "":
		return Delta{}
	}
	delta.Name, delta.Between = subject.name, subject.separator
	isSetting := subject.separator == ": " || subject.separator == "=" && variableName.MatchString(subject.name)
	if subject.rank != rankSetting || subject.isSetup {
		return Delta{}
	}
	isMeaningful := flagName.MatchString(subject.name) || isSetting && value != ""
	if !isMeaningful {
		return Delta{}
	}
	return delta
}

// setupCommands matches the commands that only prepare a job. Their flags say nothing about the benchmark.
var setupCommands = regexp.MustCompile(`^(apt|apt-get|curl|wget|git|grep|hf|huggingface-cli|pip3?|uv|tar|rsync|scancel|squeue|sinfo|sacct|flock|timeout)$`)

// AsDelta describes the variable by its name and values, whatever statement sets it.
func (v VariableChange) AsDelta() Delta {
	kind := map[Change]DeltaKind{Added: Adds, Changed: Updates, Removed: Removes}[v.Change]
	return Delta{Kind: kind, Name: v.Name, Between: "=", From: plainValue(v.From), To: plainValue(v.To)}
}
