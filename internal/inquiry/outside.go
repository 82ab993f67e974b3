package inquiry

import (
	"math"
	"path"
	"regexp"
	"slices"
	"strings"

	"sweepbot/internal/lists"
	"sweepbot/internal/results"
)

// namesBuild finds a version, a date or a commit in an image's tag.
var namesBuild = regexp.MustCompile(`^v\d|\d\.\d|\d{4}|[0-9a-f]{7}`)

// NodeChange names the nodes of the stored results around the ends, if those are known to differ.
func (b *Bisect) NodeChange() (before, after string, changed bool) {
	before, after = b.Lead.Before.Node, b.Lead.After.Node
	return before, after, before != "" && after != "" && before != after
}

// FloatingImage is the bad end's image if its tag may point at another build from day to day, and otherwise "".
func (b *Bisect) FloatingImage() string {
	image := b.Versions[b.Candidates()].Image
	_, tag, _ := strings.Cut(path.Base(image), ":")
	isPinned := strings.Contains(image, "@") || strings.HasSuffix(image, ".sqsh")
	if isPinned || namesBuild.MatchString(tag) && !strings.Contains(tag, "latest") {
		return ""
	}
	return image
}

// WorkflowEdits lists the candidates that edit the workflow. Every commit runs with today's, so no run shows what those did.
func (b *Bisect) WorkflowEdits() []Version {
	return lists.Filter(b.Versions, func(v Version) bool { return v.EditsWorkflow })
}

// StoredLoss says what earlier results have shown, where the ends do not differ now.
type StoredLoss int

const (
	// NoStoredLoss means that they showed none in this point.
	NoStoredLoss StoredLoss = iota
	// LossElsewhere means that they are not of the ends' code, so the cause may be a commit outside the range.
	LossElsewhere
	// LossEverywhere means that the good end is now as slow as the bad one was.
	LossEverywhere
	// LossGone means that the bad end is now as fast as the good one was.
	LossGone
)

// StoredLoss holds the earlier results against the ends. With no run, a loss between them counts as everywhere.
func (b *Bisect) StoredLoss() StoredLoss {
	before, after := b.Lead.Before, b.Lead.After
	now := b.Oriented(b.Step.Good)
	switch {
	case !b.Lead.Shows():
		return NoStoredLoss
	case !isOf(before, b.Versions[0].Commit, b.Versions[0].Code) || !isOf(after, b.Bad, b.Versions[b.Candidates()].Code):
		return LossElsewhere
	case now == 0 || math.Abs(now-after.Value) < math.Abs(now-before.Value):
		return LossEverywhere
	}
	return LossGone
}

// isOf asks for the very commit, since a Code leaves out unexplained files. A pull request's result may still be of a merge with other code.
func isOf(s results.Sighting, commit string, code results.Code) bool {
	return strings.HasPrefix(commit, s.Commit) && (!s.Code.Known() || s.Code == code)
}

// SlowNodes lists those that ran the step's slow side, if they may be what is slow. That is so
// where all of it ran on one node, or in pools, that had none of the fast side. Otherwise it is nil.
func (b *Bisect) SlowNodes() []string {
	var fast, slow []string
	for _, result := range lists.Filter(b.Fresh, func(r Result) bool { return !r.Failed }) {
		if result.Version < b.Step.First {
			fast = append(fast, result.Node)
		} else {
			slow = append(slow, result.Node)
		}
	}
	slow = lists.Distinct(slow)
	ranFast := func(node string) bool {
		return slices.ContainsFunc(fast, func(other string) bool {
			return other == node || len(slow) > 1 && results.PoolOf(other) == results.PoolOf(node)
		})
	}
	if slices.Contains(slow, "") || slices.ContainsFunc(slow, ranFast) {
		return nil
	}
	return slow
}
