package regression

import (
	"slices"

	"sweepbot/internal/lists"
)

// Suspect is a commit that can affect a point that fell.
type Suspect struct {
	Commit string `json:"commit"`
	// Pull is 0 where no pull request is known to have brought it.
	Pull int `json:"pull,omitempty"`
	// ChangesCode means that it changes what a point is seen to run, and is not merely in doubt.
	ChangesCode bool `json:"changes_code,omitempty"`
	// Changes say what it changed for the key, in the repository's own text.
	Changes []string `json:"changes,omitempty"`
}

// Cause is what the commits between a step's ends say of it. It is zero where they cannot be searched.
type Cause struct {
	// Good and Bad are the full SHAs of the ends.
	Good string `json:"good,omitempty"`
	Bad  string `json:"bad,omitempty"`
	// Suspects are newest first.
	Suspects []Suspect `json:"suspects,omitempty"`
	// SeqLens and Conc narrow a bisect to where the loss is. Each is zero if it cannot, or need not.
	SeqLens string `json:"seq_lens,omitempty"`
	Conc    int    `json:"conc,omitempty"`
}

// NotInRepository reports whether the commits were searched, and none can affect the points.
func (c Cause) NotInRepository() bool { return c.Bad != "" && len(c.Suspects) == 0 }

// Pulls lists those of the suspects, newest first.
func (c Cause) Pulls() []int {
	known := lists.Filter(c.Suspects, func(s Suspect) bool { return s.Pull != 0 })
	return lists.Distinct(lists.Map(known, func(s Suspect) int { return s.Pull }))
}

// Pull is the one to tell, or 0: the newest that changes the points' code, or else the newest.
func (c Cause) Pull() int {
	known := lists.Filter(c.Suspects, func(s Suspect) bool { return s.Pull != 0 })
	if known == nil {
		return 0
	}
	return lists.Prefer(known, func(s Suspect) bool { return s.ChangesCode })[0].Pull
}

// PointsToPull reports whether all suspects are of that pull request.
func (c Cause) PointsToPull() bool {
	pull := c.Pull()
	return pull != 0 && !slices.ContainsFunc(c.Suspects, func(s Suspect) bool { return s.Pull != pull })
}

// Merged is what a merged pull request has said of its own results.
type Merged struct {
	// Verdicts are those that were shown on it, and that no later one has superseded.
	Verdicts    []Curve
	Acceptances Acceptances
}

// acceptanceOf passes over an acceptance of other code than the curve was last measured with.
func (m Merged) acceptanceOf(step Step) *Consent {
	return m.Acceptances.newestWith(func(accepted Curve) bool {
		ofCurve := lists.Filter(m.Verdicts, accepted.SameCurve)
		return accepted.explains(step) && (ofCurve == nil || slices.ContainsFunc(ofCurve, accepted.hasCodeOf))
	})
}

func (m Merged) announced(step Step) bool {
	return slices.ContainsFunc(m.Verdicts, func(c Curve) bool { return c.Regressed() && c.explains(step) })
}

// Decide gives a traced step its status, by what the pull requests of its suspects have said.
func (s Step) Decide(pulls []Merged) Step {
	for _, pull := range pulls {
		if s.Accepted == nil {
			s.Accepted = pull.acceptanceOf(s)
		}
	}
	switch {
	case s.Accepted != nil, slices.ContainsFunc(pulls, func(m Merged) bool { return m.announced(s) }):
		s.Status = Known
	case s.Cause.Pull() == 0:
		s.Status = Unplaced
	default:
		s.Status = Pending
	}
	return s
}
