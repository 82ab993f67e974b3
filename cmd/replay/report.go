package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"sweepbot/internal/diffscan"
	"sweepbot/internal/words"
)

const (
	targetPercent = 99
	maxListedKeys = 12
)

// score adds up the results.
type score struct {
	commits, crashes int
	// keyed are the commits with a labelled or a direct key, schema migrations aside.
	// Of those, complete ones have every labelled key, and agreed ones no other.
	keyed, complete, agreed int
	// noOps are the moves and comment edits with no labelled key.
	noOps, noOpsWithKeys int
}

func (s *score) add(other score) {
	s.commits += other.commits
	s.crashes += other.crashes
	s.keyed += other.keyed
	s.complete += other.complete
	s.agreed += other.agreed
	s.noOps += other.noOps
	s.noOpsWithKeys += other.noOpsWithKeys
}

func (r result) score() score {
	s := score{commits: 1}
	if r.crash != nil {
		s.crashes++
	}
	isLabelled := len(r.label.keys()) > 0
	if (isLabelled || len(r.extra) > 0) && !r.label.has("schema-migration") {
		s.keyed++
		if r.crash == nil && len(r.missed) == 0 {
			s.complete++
		}
		if r.agrees() {
			s.agreed++
		}
	}
	if !isLabelled && (r.label.has("pure-move") || r.label.has("comment-only")) {
		s.noOps++
		if len(r.extra) > 0 {
			s.noOpsWithKeys++
		}
	}
	return s
}

func (s score) meetsTargets() bool {
	return s.crashes == 0 && s.noOpsWithKeys == 0 && 100*s.complete >= targetPercent*s.keyed
}

func (s score) write(out io.Writer) {
	fmt.Fprintf(out, "\nCrashes: %d of %s\n", s.crashes, words.Count(s.commits, "commit"))
	fmt.Fprintf(out, "Every labelled key is direct: %d of %s with keys (%.1f%%; the target is %d%%)\n",
		s.complete, words.Count(s.keyed, "commit"), 100*float64(s.complete)/float64(max(s.keyed, 1)), targetPercent)
	fmt.Fprintf(out, "No other key is: %d of those\n", s.agreed)
	fmt.Fprintf(out, "Moves and comment edits with a direct key: %d of %d\n", s.noOpsWithKeys, s.noOps)
}

func (r result) writeDisagreement(out io.Writer) {
	if r.agrees() {
		return
	}
	fmt.Fprintf(out, "%.9s disagrees", r.label.Commit)
	if r.label.has("schema-migration") {
		fmt.Fprint(out, " (a schema migration, not counted)")
	}
	fmt.Fprintln(out)
	if r.crash != nil {
		fmt.Fprintf(out, "  crash: %v\n", r.crash)
	}
	writeKeys(out, "labelled only", r.missed)
	writeKeys(out, "inferred only", r.extra)
	if len(r.extra) > 0 {
		i := slices.IndexFunc(r.impact.Direct, func(key diffscan.Key) bool { return key.Name == r.extra[0] })
		writeReasons(out, r.impact.Direct[i].Reasons[:1])
	}
}

func writeKeys(out io.Writer, title string, keys []string) {
	if len(keys) > 0 {
		fmt.Fprintf(out, "  %s (%d): %s\n", title, len(keys), words.List(keys, maxListedKeys))
	}
}

func (r result) writeDetail(out io.Writer) {
	if r.crash != nil {
		return
	}
	var uncovered, advisory []string
	changes := map[diffscan.Change]int{}
	for _, key := range r.verdict.Affected {
		changes[key.Change]++
		if !key.Covered {
			uncovered = append(uncovered, key.Name)
		}
	}
	for _, key := range r.impact.Advisory {
		advisory = append(advisory, key.Name)
	}
	fmt.Fprintf(out, "%.9s: %d added, %d changed, %d removed\n",
		r.label.Commit, changes[diffscan.Added], changes[diffscan.Changed], changes[diffscan.Removed])
	writeKeys(out, "uncovered", uncovered)
	writeKeys(out, "advisory", advisory)
	writeKeys(out, "unreached", r.impact.Unreached)
	for _, key := range r.impact.Direct {
		fmt.Fprintf(out, "  %s %s: %d new, %d altered, %d dropped\n", key.Change, key.Name, len(key.New), len(key.Altered), len(key.Dropped))
		writeReasons(out, key.Reasons)
	}
	for _, problem := range r.verdict.Problems {
		fmt.Fprintf(out, "  %s: %s:%d: %s\n", problem.Level, problem.Path, problem.Line, problem.Message)
	}
}

func writeReasons(out io.Writer, reasons []diffscan.Reason) {
	for _, reason := range reasons {
		fmt.Fprintf(out, "    %s:%d: %s\n", strings.Join(append(slices.Clip(reason.Via), reason.Path), " → "), reason.Line, reason.Detail)
	}
}
