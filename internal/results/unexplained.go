package results

import (
	"slices"

	"sweepbot/internal/lists"
)

// FileVersions has the unexplained files in which a commit differs from the base: those that no
// fingerprint covers, though any job may use them. Each has the id of its content there, or "" if it is absent.
type FileVersions map[string]string

// differing lists, in sorted order, the files in which two commits differ from each other.
func (v FileVersions) differing(other FileVersions) []string {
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
	// ResultIsOlder means that the base has changed since the result, so that a new baseline would settle nothing.
	ResultIsOlder bool `json:"result_is_older,omitempty"`
}

// CommitsToExamine lists the commits that Base.Unexplained should have: those that the
// results ran on, then those of their baselines, and then those of the runs before these.
func CommitsToExamine(current, history []Measurement, base *Base) []string {
	var own, newest, previous []string
	for _, part := range pairCurves(current, history, base).parts {
		compared := part.compared()
		if compared == nil || slices.ContainsFunc(compared, point.isStale) {
			continue
		}
		own = append(own, lists.Map(part.measured, func(p point) string { return p.latest().RanOn })...)
		for _, p := range lists.Filter(compared, point.isSettled) {
			newest = append(newest, p.past[0][0].RanOn)
			if len(p.past) > 1 && !p.past[1][0].stale {
				previous = append(previous, p.past[1][0].RanOn)
			}
		}
	}
	return lists.Distinct(slices.Concat(own, newest, previous))
}

// doubtUnexplained notes the first baseline that may have run with other files than the results did.
func (b baseIndex) doubtUnexplained(c *Curve, p curvePoints) {
	if b.unexplained == nil || c.Stale != nil {
		return
	}
	for _, compared := range lists.Filter(p.compared(), point.isSettled) {
		// A dropped point is compared with all of the new frontier.
		measured := []point{compared}
		if compared.now == nil {
			measured = p.measured
		}
		for _, result := range measured {
			c.Unexplained = unexplainedBetween(compared.past[0][0], result.latest())
			if c.Unexplained != nil {
				c.doubt(Doubt{Kind: UnexplainedFiles})
				return
			}
		}
	}
}

// unexplainedBetween is nil only where both are known to have run with the same files.
func unexplainedBetween(baseline, result record) *Unexplained {
	found := &Unexplained{Commit: baseline.Commit, ResultIsOlder: result.unexplained == nil || len(result.unexplained) > 0}
	if baseline.unexplained == nil || result.unexplained == nil {
		return found
	}
	found.Files = baseline.unexplained.differing(result.unexplained)
	if found.Files == nil {
		return nil
	}
	return found
}

// hasOtherFiles reports whether two runs are known to differ in an unexplained file.
func (r record) hasOtherFiles(other record) bool {
	return r.unexplained != nil && other.unexplained != nil && r.unexplained.differing(other.unexplained) != nil
}
