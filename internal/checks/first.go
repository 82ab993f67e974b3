package checks

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"sweepbot/internal/repo"
	"sweepbot/internal/yamldoc"
)

// Entry is one item of the changelog.
type Entry struct {
	Keys, Scenarios                 []string
	EvalsOnly, AllEvals, AppendOnly bool
	EvalMinPrefillEP                int
	Line                            int
}

// Names reports whether the entry lists the key, or a pattern that matches it.
func (e Entry) Names(key string) bool {
	return slices.ContainsFunc(e.Keys, func(pattern string) bool { ok, _ := path.Match(pattern, key); return ok })
}

// NewEntries lists the entries that the head adds.
func NewEntries(base, head *repo.Snapshot, settings repo.Settings) ([]Entry, error) {
	before, _ := base.OptionalYAML(string(settings.Changelog))
	after, err := head.OptionalYAML(string(settings.Changelog))
	old := map[string]int{}
	for _, item := range before.Elements() {
		old[item.Canonical()]++
	}
	var entries []Entry
	for _, item := range after.Elements() {
		if old[item.Canonical()]--; old[item.Canonical()] < 0 {
			entry := Entry{Line: item.Line}
			for _, key := range item.Get("config-keys").Elements() {
				entry.Keys = append(entry.Keys, key.Text)
			}
			entries = append(entries, entry)
		}
	}
	return entries, err
}

// Evaluate applies the rule. An error means that a file could not be fetched.
func Evaluate(in Input) (*Verdict, error) {
	v := &Verdict{Advisory: in.Impact.Advisory, Unreached: in.Impact.Unreached, ObserveOnly: in.Settings.Check.ObserveOnly}
	entries, err := NewEntries(in.Base, in.Head, in.Settings)
	faults := in.Impact.Head.Faults
	if fault, ok := errors.AsType[*yamldoc.Error](err); ok {
		faults = append(slices.Clone(faults), fault)
	} else if err != nil {
		return nil, err
	}
	for _, fault := range faults {
		v.Problems = append(v.Problems, Problem{Failure, fault.Path, fault.Line, fault.Message, "", findingID(fault.Message)})
	}
	for _, key := range in.Impact.Direct {
		covered := slices.ContainsFunc(entries, func(e Entry) bool { return e.Names(key.Name) })
		v.Affected = append(v.Affected, Affected{key, covered})
		if reason := key.Reasons[0]; !covered {
			v.Problems = append(v.Problems, Problem{Failure, reason.Path, reason.Line, "no new entry names " + key.Name, key.Name, findingID(key.Name)})
			v.Suggestion += fmt.Sprintf("- config-keys:\n    - %s\n  description:\n    - %q\n  pr-link: %s/pull/%d\n", key.Name, reason.Detail, in.RepoURL, in.PR)
		}
	}
	v.Waived = waiversFor(v.Findings(), in.Waivers)
	return v, nil
}

// Repair returns the head's changelog with what is missing filled in.
func Repair(in Input) (content []byte, changed bool, err error) {
	v, err := Evaluate(in)
	if err != nil {
		return nil, false, err
	}
	if content, err = in.Head.Read(string(in.Settings.Changelog)); errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return slices.Concat(content, []byte(v.Suggestion)), v.Suggestion != "", err
}

// ResolveConflict merges two versions of the changelog at path: the base branch's bytes, then this branch's entries.
func ResolveConflict(path string, ancestor, base, branch []byte) ([]byte, error) {
	added, ok := bytes.CutPrefix(branch, ancestor)
	if !ok {
		return nil, fmt.Errorf("%s: this branch edits old entries; merge them by hand", path)
	}
	return slices.Concat(base, added), nil
}

// Merge is ResolveConflict for a git merge driver, which is not told which side is the base branch.
func Merge(path string, ancestor, ours, theirs []byte) ([]byte, error) {
	return ResolveConflict(path, ancestor, theirs, ours)
}
