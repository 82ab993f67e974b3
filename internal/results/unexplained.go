package results

import (
	"maps"
	"slices"

	"sweepbot/internal/lists"
)

// FileVersions has the unexplained files in which a commit differs from the base: those that no
// fingerprint covers, though any job may use them. Each has the id of its content there, or "" if it is absent.
// It is nil for a commit that was not examined.
type FileVersions map[string]string

func (v FileVersions) isBase() bool { return v != nil && len(v) == 0 }

// matches reports whether two commits are known to have the same files.
func (v FileVersions) matches(other FileVersions) bool {
	return v != nil && other != nil && maps.Equal(v, other)
}

// differing lists, in sorted order, the files in which two commits are known to differ.
func (v FileVersions) differing(other FileVersions) []string {
	if v == nil || other == nil {
		return nil
	}
	var files []string
	for _, side := range []FileVersions{v, other} {
		for file := range side {
			ours, weDiffer := v[file]
			theirs, theyDiffer := other[file]
			if ours != theirs || weDiffer != theyDiffer {
				files = append(files, file)
			}
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// Unexplained says which of those files differ between a baseline and the base that a result was measured on.
type Unexplained struct {
	// Commit is the baseline's.
	Commit string `json:"commit"`
	// Files is empty where the two could not be compared.
	Files []string `json:"files,omitempty"`
	// NeedsNewResult means that the result may have run with other files than the base has, so that a new baseline would settle nothing.
	NeedsNewResult bool `json:"needs_new_result,omitempty"`
}

// CommitsToExamine lists the commits that Base.Unexplained should have, the most needed first: those
// that the results ran on, then those of each point's newest baseline, then those of the runs before.
func CommitsToExamine(current, history []Measurement, base *Base) []string {
	var own []string
	byAge := make([][]string, levelRuns)
	for _, part := range pairCurves(current, history, base).parts {
		settled := lists.Filter(part.compared(), point.isSettled)
		if settled == nil {
			continue
		}
		own = append(own, lists.Map(part.measured, func(p point) string { return p.latest().RanOn })...)
		for _, p := range settled {
			for age, run := range p.past[:min(len(p.past), levelRuns)] {
				if !run[0].stale {
					byAge[age] = append(byAge[age], run[0].RanOn)
				}
			}
		}
	}
	commits := lists.Distinct(slices.Concat(own, slices.Concat(byAge...)))
	return lists.Filter(commits, func(commit string) bool { return commit != "" })
}

// preferLikeFiles leaves out of each point's past the runs that came after the last one with its result's files.
func (p curvePoints) preferLikeFiles() {
	for _, points := range [][]point{p.measured, p.gone, p.kept} {
		for i, one := range points {
			files := p.resultsFor(one)[0].unexplained
			isLike := func(run sample) bool {
				return run[0].Code.Known() && !run[0].stale && run[0].unexplained.matches(files)
			}
			if at := slices.IndexFunc(one.past, isLike); at > 0 {
				points[i].past = one.past[at:]
			}
		}
	}
}

// resultsFor lists what a point's baseline is held against: its own result, or else all of the new frontier.
func (p curvePoints) resultsFor(compared point) []record {
	if compared.now != nil {
		return compared.now[:1]
	}
	return lists.Map(p.measured, point.latest)
}

// doubtUnexplained notes the baselines that may have run with other files than the results did.
func (b baseIndex) doubtUnexplained(c *Curve, p curvePoints) {
	// A result that is yet to come has no change either.
	wasNotCompared := !c.HasChange() && p.measured[0].latest().IsGood()
	if b.unexplained == nil || wasNotCompared {
		return
	}
	for _, compared := range lists.Filter(p.compared(), point.isSettled) {
		for _, result := range p.resultsFor(compared) {
			c.noteUnexplained(compared.past[0][0], result)
		}
	}
	if c.Unexplained != nil {
		c.doubt(Doubt{Kind: UnexplainedFiles})
	}
}

// noteUnexplained keeps the first difference to tell of, and what would settle each.
func (c *Curve) noteUnexplained(baseline, result record) {
	if baseline.unexplained.matches(result.unexplained) {
		return
	}
	if c.Unexplained == nil {
		c.Unexplained = &Unexplained{Commit: baseline.Commit, Files: baseline.unexplained.differing(result.unexplained)}
	}
	if !result.unexplained.isBase() {
		c.Unexplained.NeedsNewResult = true
	} else if baseline.onBase != nil {
		c.WantedBaselines = append(c.WantedBaselines, baseline.onBase.Task)
	}
}
