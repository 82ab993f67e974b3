package checks

import (
	"cmp"
	"slices"
	"strings"

	"sweepbot/internal/matrix"
	"sweepbot/internal/words"
	"sweepbot/internal/yamldoc"
)

// maxQuoted bounds a user's text where a message repeats it.
const maxQuoted = 200

// checkFile reports what is wrong with the changelog apart from its new entries.
func (r *review) checkFile() {
	if fileErr := r.log.parseErr; fileErr != nil {
		hint := ""
		if strings.Contains(fileErr.Message, "unknown anchor") {
			hint = "; a pattern that starts with * needs quotes"
		}
		r.report(Failure, r.path, fileErr.Line, "%s%s", fileErr.Message, hint)
	}
	if fileErr := r.log.baseParseErr; fileErr != nil {
		r.report(Warning, r.path, 0, "the base branch's version has an error, so only its readable entries were compared: %v", fileErr)
	}
	r.checkOldEntries()
	r.checkDiff()
	switch {
	case r.processor.validator != "" && r.log.isEdited() && lacksFinalNewline(r.log.after.text):
		r.report(Failure, r.path, 0, "the file does not end with a newline, which %s refuses; add one", r.processor.validator)
	case r.log.losesNewline:
		r.report(Warning, r.path, 0, "the file does not end with a newline, so the next entry would change its last line; add one")
	}
}

// label names an entry in a message that has no line to point at.
func (it *item) label() string {
	label := "for " + cmp.Or(words.Clip(words.List(it.Keys, 2), maxQuoted), "no key")
	if it.Link != "" {
		label += " (" + words.Clip(it.Link, maxQuoted) + ")"
	}
	return label
}

// checkRepeats reports the first field that is written twice, if there is one.
func (r *review) checkRepeats(it *item) bool {
	if len(it.node.Repeated) == 0 {
		return false
	}
	again := it.node.Repeated[0]
	r.reportEntry(Failure, it, again.Line,
		`%s is written twice in one entry, which hides the first; if two entries ran together, start each with "- %s:"`,
		words.Clip(again.Name, maxQuoted), fieldKeys)
	return true
}

func (r *review) checkEntry(it *item) {
	if !it.node.Is(yamldoc.Map) {
		r.reportEntry(Failure, it, it.Line, "an entry must be a mapping with %s, but this is %s", strings.Join(requiredFields, ", "), it.node.Kind)
		return
	}
	r.checkRepeats(it)
	r.checkList(it, fieldKeys)
	r.checkNames(it)
	r.checkDescription(it)
	r.checkLink(it)
	for _, field := range it.node.Fields {
		if !slices.Contains(requiredFields, field.Name) {
			r.checkOptional(it, field)
		}
	}
	r.checkCombination(it)
	if it.Line < r.log.lastOldLine {
		r.reportEntry(Warning, it, it.Line, "this new entry comes before older ones; move it to the end of the file")
	}
}

// checkList requires a field to be a non-empty list.
func (r *review) checkList(it *item, name string) {
	switch list := it.node.Get(name); {
	case list == nil:
		r.reportEntry(Failure, it, it.Line, "the entry has no %s; add it", name)
	case list.Is(yamldoc.Null), list.Is(yamldoc.List) && len(list.Items) == 0:
		r.reportEntry(Failure, it, it.lineOf(name), "%s is empty; list at least one item", name)
	case !list.Is(yamldoc.List):
		r.reportEntry(Failure, it, it.lineOf(name), `%s must be a list, but is %s; put each item on a line of its own, after "- "`, name, list.Kind)
	}
}

func (r *review) checkDescription(it *item) {
	const blank = "the description is empty; say what changed"
	description, line := it.node.Get(fieldDescription), it.lineOf(fieldDescription)
	switch {
	case description.Is(yamldoc.List) && r.processor.wantsText:
		r.reportEntry(Failure, it, line, `%s takes the description only as one text; write it so, with the link on a last line after "PR: "`, r.processor.path)
	case !description.Is(yamldoc.String):
		r.checkList(it, fieldDescription)
	case len(it.Description) == 0:
		r.reportEntry(Failure, it, line, blank)
	case !r.processor.wantsText:
		r.reportEntry(r.processorLevel(), it, line, `the description should be a list; put each item on a line of its own, after "- "`)
	}
	for _, value := range description.Elements() {
		switch {
		case value.Is(yamldoc.Null), value.Is(yamldoc.String) && strings.TrimSpace(value.Text) == "":
			r.reportEntry(Failure, it, value.Line, blank)
		case !value.Is(yamldoc.String):
			r.reportEntry(Failure, it, value.Line, "YAML reads this description as %s, not as text; put it in quotes", value.Kind)
		}
	}
	// Inside a quoted text the markers are valid YAML.
	if wording := it.descriptionText(); strings.Contains(wording, "<<<<<<< ") && strings.Contains(wording, ">>>>>>> ") {
		r.reportEntry(Failure, it, line, "merge conflict markers are left in the description; resolve the conflict")
	}
}

func (r *review) checkLink(it *item) {
	level := Level(r.Impact.Settings.Check.WrongLink)
	line := it.lineOf(fieldLink)
	link := words.Clip(it.Link, maxQuoted)
	switch number := it.pullRequest(); {
	case it.Link == "":
		r.reportEntry(Failure, it, line, "the entry has no %s; add this pull request's address", fieldLink)
	case r.processor.exists() && it.node.Get(fieldLink) != nil && !it.node.Get(fieldLink).Is(yamldoc.String):
		r.reportEntry(Failure, it, line, "%s takes only text as the %s; write this pull request's address", r.processor.path, fieldLink)
	case number == 0 && r.PR == 0:
		r.reportEntry(Warning, it, line, "the link %s does not end in a pull request's number; fill it in once there is one", link)
	case number == 0:
		r.reportEntry(level, it, line, "the link %s does not end in a pull request's number; this one is %d", link, r.PR)
	case number != r.PR && r.PR != 0:
		r.reportEntry(level, it, line, "the link is to pull request %d, but this one is %d", number, r.PR)
	}
}

func (r *review) checkOptional(it *item, field yamldoc.Field) {
	switch field.Name {
	case fieldScenarios:
		r.checkScenarios(it, field.Value)
	case fieldEvalsOnly, fieldAllEvals, fieldAppendOnly, fieldNoEvals, fieldRetired:
		if _, ok := field.Value.Bool(); !ok {
			r.reportEntry(Failure, it, field.Line, "%s must be true or false", field.Name)
		}
	case fieldMinPrefillEP:
		if size, ok := field.Value.Int(); !field.Value.Is(yamldoc.Null) && (!ok || size < 1) {
			r.reportEntry(Failure, it, field.Line, "%s must be a whole number of at least 1", field.Name)
		}
	default:
		r.checkUnknown(it, field)
		return
	}
	if !r.processor.accepts(field.Name) {
		r.reportEntry(Failure, it, field.Line, "%s does not know %s, and refuses such an entry; remove the field", r.processor.path, field.Name)
		r.refusedFields = append(r.refusedFields, refusedField{it, field})
	}
}

// refusedField is a field of a new entry that the processor refuses.
type refusedField struct {
	*item
	field yamldoc.Field
}

// checkUnknown reports a field that sweepbot does not know. The processor may still know it.
func (r *review) checkUnknown(it *item, field yamldoc.Field) {
	if r.processor.declares(field.Name) {
		r.reportEntry(Warning, it, field.Line, "sweepbot does not know %s, and reads the entry as if it were not there", words.Clip(field.Name, maxQuoted))
		return
	}
	valid := slices.DeleteFunc(slices.Concat(requiredFields, optionalFields), func(name string) bool {
		return slices.Contains(optionalFields, name) && !r.processor.accepts(name)
	})
	r.reportEntry(r.processorLevel(), it, field.Line, "%v", &words.UnknownError{What: "field", Name: field.Name, Valid: valid})
	if r.processor.exists() {
		r.refusedFields = append(r.refusedFields, refusedField{it, field})
	}
}

func (r *review) checkScenarios(it *item, list *yamldoc.Node) {
	if list.Is(yamldoc.Null) {
		return
	}
	r.checkList(it, fieldScenarios)
	known := slices.Concat(r.Impact.Head.Dialect.Scenarios(), r.Impact.Base.Dialect.Scenarios())
	known = slices.Compact(slices.Sorted(slices.Values(known)))
	for _, value := range asList(list) {
		if name := value.Canonical(); !slices.Contains(known, name) && !r.hasUnknownScenario(name) {
			r.reportEntry(Failure, it, value.Line, "%v", &words.UnknownError{What: "scenario", Name: name, Valid: known})
			return
		}
	}
}

// hasUnknownScenario reports whether some config has a scenario of this name that sweepbot does not know.
func (r *review) hasUnknownScenario(name string) bool {
	return slices.ContainsFunc(r.Impact.Head.Configs, func(config *matrix.Config) bool {
		return slices.ContainsFunc(config.Opaque, func(part matrix.Opaque) bool { return part.Scenario == name })
	})
}
