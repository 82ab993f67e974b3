package checks

import (
	"fmt"
	"slices"

	"sweepbot/internal/diffscan"
)

// Evaluate applies the rule. An error is a *NoConfigsError, or means that a file could not be fetched.
func Evaluate(in Input) (*Verdict, error) {
	if err := requireConfigs(in); err != nil {
		return nil, err
	}
	log, err := loadChanges(in.Impact.BaseTree, in.Impact.HeadTree, string(in.Impact.Settings.Changelog))
	if err != nil {
		return nil, err
	}
	r, err := newReview(in, log)
	if err != nil {
		return nil, err
	}
	v := &Verdict{
		Affected: r.affected, Variables: r.variables, Advisory: in.Impact.Advisory, Unreached: in.Impact.Unreached,
		Problems: r.problems, ObserveOnly: in.Impact.Settings.Check.ObserveOnly,
	}
	v.Waived = waiversFor(v.Findings(), in.Waivers)
	if len(r.drafts) == 0 {
		return v, nil
	}
	text, err := readIfSmall(in.Impact.HeadTree, r.path)
	if err != nil {
		return nil, err
	}
	v.Suggestion = r.suggestion(split(r.path, text))
	v.SuggestionJobs, v.SuggestionEvals = r.countJobs(r.drafts)
	v.SweepsOnMerge, err = sweepsOnMerge(in.Impact)
	return v, err
}

// review is one application of the rule to one version of the changelog.
type review struct {
	Input
	// path is the changelog's.
	path      string
	log       *changes
	processor processor
	// direct and advisory are the impact's keys by name.
	direct, advisory map[string]*diffscan.Key

	// namedBy lists the new entries that name each key.
	namedBy map[string][]*item
	// misnamed lists the names that match nothing, with the key that was likely meant.
	misnamed []misnomer
	// unnameable lists the names of removed keys in entries that may not have them.
	unnameable []removedName
	// strays lists the fields that the processor refuses.
	strays    []stray
	affected  []Affected
	variables []Variable
	// gaps are the uncovered keys that fail the check, and drafts the entries that close them.
	gaps     []gap
	drafts   []draft
	problems []Problem
}

func newReview(in Input, log *changes) (*review, error) {
	r := &review{
		Input: in, path: string(in.Impact.Settings.Changelog), log: log,
		direct: byName(in.Impact.Direct), advisory: byName(in.Impact.Advisory), namedBy: map[string][]*item{},
	}
	if log.isEdited() || len(in.Impact.Direct)+len(in.Impact.Variables) > 0 {
		var err error
		r.processor, err = loadProcessor(in.Impact)
		if err != nil {
			return nil, err
		}
	}
	r.checkConfigs()
	r.reportNewFaults(in.Impact.BaseRecipeFaults, in.Impact.RecipeFaults)
	r.checkOpaque()
	if err := r.checkSettings(); err != nil {
		return nil, err
	}
	r.checkFile()
	for _, it := range log.added {
		r.checkEntry(it)
	}
	if err := r.checkCoverage(); err != nil {
		return nil, err
	}
	r.checkVariables()
	if log.fault == nil {
		r.drafts = r.draft()
	}
	r.checkAppendOnly()
	for _, warning := range in.Impact.Warnings {
		r.report(Warning, warning.Path, warning.Line, "%s", warning.Detail)
	}
	r.problems = slices.Concat(r.problemsOf(Failure), r.problemsOf(Warning))
	return r, nil
}

func byName(keys []diffscan.Key) map[string]*diffscan.Key {
	index := make(map[string]*diffscan.Key, len(keys))
	for i := range keys {
		index[keys[i].Name] = &keys[i]
	}
	return index
}

func (r *review) problemsOf(level Level) []Problem {
	return slices.DeleteFunc(slices.Clone(r.problems), func(p Problem) bool { return p.Level != level })
}

// report records a problem, and returns it to be refined before the next one.
func (r *review) report(level Level, path string, line int, format string, args ...any) *Problem {
	message := fmt.Sprintf(format, args...)
	r.problems = append(r.problems, Problem{Level: level, Path: path, Line: line, Message: message, finding: digest(placeless(message))})
	return &r.problems[len(r.problems)-1]
}

// reportEntry records a problem of one entry, which a waiver does not extend to others.
func (r *review) reportEntry(level Level, it *item, line int, format string, args ...any) *Problem {
	problem := r.report(level, r.path, line, format, args...)
	if level == Failure {
		problem.finding = digest(problem.finding, it.id)
	}
	return problem
}
