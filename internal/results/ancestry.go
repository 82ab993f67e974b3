package results

import (
	"cmp"
	"slices"
	"time"

	"sweepbot/internal/lists"
	"sweepbot/internal/matrix"
)

// recentCommits is how many of a point's newest commits have their ancestry checked. Older ones go by time.
const recentCommits = 3

// Ancestry is how commits stand to a base commit. A commit that is left out is not known to the repository.
type Ancestry map[string]Kinship

// Kinship is how one commit stands to a base commit.
type Kinship struct {
	// SHA is an ancestor's in full, since an import may give a short one.
	SHA string
	// Ancestor means that the base has it, and Distance is then how many commits the base has gained since.
	Ancestor bool
	Distance int
}

// TraceAncestry asks for the kinship of each point's newest commits, until some lead to a base commit of some time.
// They are the newest by their own time and by when they were measured, since a commit can be dated anyhow.
func TraceAncestry(history []Measurement, baseTime time.Time, kinship func(commit string) (k Kinship, known bool, err error)) (Ancestry, error) {
	ancestry, asked := Ancestry{}, map[string]bool{}
	trace := func(ofPoint []Measurement) error {
		leading := map[string]bool{}
		for _, m := range ofPoint {
			if len(leading) == recentCommits {
				break
			}
			if !asked[m.Commit] {
				k, known, err := kinship(m.Commit)
				if err != nil {
					return err
				}
				asked[m.Commit] = true
				if known {
					ancestry[m.Commit] = k
				}
			}
			if ancestry.leads(m.Origin, baseTime) {
				leading[m.Commit] = true
			}
		}
		return nil
	}
	for _, ofPoint := range newestFirstByPoint(history) {
		byRun := slices.SortedStableFunc(slices.Values(ofPoint), func(a, b Measurement) int { return b.MeasuredAt.Compare(a.MeasuredAt) })
		for _, sorted := range [][]Measurement{ofPoint, byRun} {
			if err := trace(sorted); err != nil {
				return nil, err
			}
		}
	}
	return ancestry, nil
}

// leads goes by time where the kinship is not known.
func (a Ancestry) leads(o Origin, baseTime time.Time) bool {
	k, known := a[o.Commit]
	return k.Ancestor || !known && !o.CommitTime.After(baseTime)
}

func newestFirstByPoint(history []Measurement) [][]Measurement {
	sorted := slices.SortedStableFunc(slices.Values(history), func(a, b Measurement) int { return b.compare(a.Origin) })
	return matrix.GroupBy(sorted, Measurement.pointName)
}

// LeadingTo keeps of a history what leads to a base commit of some time, in order. The results
// of the asked commits, which may be later ones, are kept too as far as they are of the base's code.
func (a Ancestry) LeadingTo(base *Base, baseTime time.Time, history []Measurement, asked []string) []Measurement {
	index := newBaseIndex(base)
	return a.order(lists.Filter(history, func(m Measurement) bool {
		return a.leads(m.Origin, baseTime) || slices.Contains(asked, m.Commit) && m.Code.Known() && !index.pastRecord(m).stale
	}))
}

// order sorts commits by their time, and then lets the ancestors swap places until they go by distance.
func (a Ancestry) order(history []Measurement) []Measurement {
	slices.SortStableFunc(history, func(x, y Measurement) int { return x.compare(y.Origin) })
	byTime := lists.Map(matrix.GroupBy(history, func(m Measurement) string { return m.Commit }), func(same []Measurement) string { return same[0].Commit })
	ancestors := lists.Filter(byTime, func(commit string) bool { return a[commit].Ancestor })
	slices.SortStableFunc(ancestors, func(x, y string) int { return cmp.Compare(a[y].Distance, a[x].Distance) })
	order := map[string]int{}
	for i, commit := range byTime {
		if a[commit].Ancestor {
			commit, ancestors = ancestors[0], ancestors[1:]
		}
		order[commit] = i + 1
	}
	for i, m := range history {
		history[i].Order = order[m.Commit]
	}
	return history
}

// Unrecorded lists the ancestors that have one of a point's newest results, but no record of the code that it ran.
// The very newest tells whether the baseline holds, and those before it whether a step came with other code.
func (a Ancestry) Unrecorded(history []Measurement) []string {
	var commits []string
	for _, ofPoint := range newestFirstByPoint(lists.Filter(history, func(m Measurement) bool { return !m.AdmitsFailure() && m.IsGood() })) {
		byCommit := matrix.GroupBy(ofPoint, func(m Measurement) string { return m.Commit })
		for _, same := range byCommit[:min(len(byCommit), recentCommits)] {
			if newest := same[0]; !newest.Code.Known() && a[newest.Commit].Ancestor {
				commits = append(commits, newest.Commit)
			}
		}
	}
	return lists.Distinct(commits)
}
