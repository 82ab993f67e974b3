package inquiry

import (
	"cmp"
	"slices"
	"time"

	"sweepbot/internal/lists"
	"sweepbot/internal/plan"
	"sweepbot/internal/repo"
	"sweepbot/internal/results"
	"sweepbot/internal/sweep"
)

const (
	// maxQuestions bounds the curves of one confirmation, each of which has its own runs.
	maxQuestions = 30
	// usualRounds is how many an answer takes. A curve that the limit leaves fewer is not asked about.
	usualRounds = 3
)

// Confirm is the measuring again of some curves, on base and head.
type Confirm struct {
	// Curves are the worst first. A run's subject is an index into them.
	Curves []Curve `json:"curves"`
	// Unasked are the curves that measuring again cannot settle, and Unplanned those that it could.
	Unasked   []results.Unasked `json:"unasked,omitempty"`
	Unplanned []Unplanned       `json:"unplanned,omitempty"`
}

// Curve is the question about one curve, and its answer so far.
type Curve struct {
	results.Confirmation
	Stopped Stop `json:"stopped,omitempty"`
	// SecondRuns make a round of the second points. They are sent only once the first have shown no loss.
	SecondRuns []plannedRun `json:"second_runs,omitempty"`
}

// plannedRun is what it takes to make a run later.
type plannedRun struct {
	Spec  sweep.RunSpec `json:"spec"`
	Tasks []sweep.Task  `json:"tasks"`
	Cost  sweep.Cost    `json:"cost"`
	Probe *sweep.Probe  `json:"probe"`
}

func keepForLater(r *sweep.Run) plannedRun { return plannedRun{r.Spec, r.Tasks, r.Cost, r.Probe} }

func (p plannedRun) run() *sweep.Run {
	return &sweep.Run{Spec: p.Spec, Tasks: p.Tasks, Cost: p.Cost, Probe: p.Probe}
}

// Unplanned is a curve that is left out.
type Unplanned struct {
	Curve string `json:"curve"`
	// Problem says why its points cannot run. It is "" for one that is past the limit.
	Problem string `json:"problem,omitempty"`
}

// Doubts is what a confirmation starts from.
type Doubts struct {
	Questions []results.Question
	Unasked   []results.Unasked
	// Node takes the place of those on which the losses were seen, unless it is "".
	Node string
	// MostGPUHours bounds all rounds together.
	MostGPUHours float64
}

// PlanConfirm has the first round of the questions that fit the limit. Where none does, it has no runs.
func PlanConfirm(head *plan.Target, doubts Doubts) (*plan.Plan, *Confirm, error) {
	base, err := head.OfBase()
	if err != nil {
		return nil, nil, err
	}
	c := &Confirm{Unasked: doubts.Unasked}
	first := sweep.Plan{Purpose: sweep.Confirm, Commit: head.Tree.Commit(), Base: head.Base.Commit(), Stacked: head.Pull.Stacked}
	var limit sweep.Cost
	for _, question := range doubts.Questions {
		firsts, seconds, err := sides{base, head, doubts.Node}.planRounds(question, len(c.Curves))
		if repo.IsSourceError(err) {
			return nil, nil, err
		}
		if err != nil {
			c.Unplanned = append(c.Unplanned, Unplanned{question.Curve, err.Error()})
			continue
		}
		// A round is of the first points or of the second, never of both.
		one, other := firsts.PendingCost(), seconds.PendingCost()
		round := sweep.Cost{Jobs: max(one.Jobs, other.Jobs), GPUHours: max(one.GPUHours, other.GPUHours)}
		question.Rounds = int(min(float64(question.Rounds), (doubts.MostGPUHours-limit.GPUHours)/round.GPUHours))
		if len(c.Curves) == maxQuestions || question.Rounds < usualRounds {
			c.Unplanned = append(c.Unplanned, Unplanned{Curve: question.Curve})
			continue
		}
		limit = limit.Plus(round.Times(question.Rounds))
		addRuns(&first, firsts)
		c.Curves = append(c.Curves, Curve{Confirmation: question.Answer(nil), SecondRuns: lists.Map(seconds.Runs, keepForLater)})
	}
	first.Estimate.Cost = first.Estimate.Times(usualRounds)
	first.Estimate.LearntJobs *= usualRounds
	// On one node, base and head take turns.
	first.Estimate.Duration *= time.Duration(2 * usualRounds)
	planned, err := newPlan(first, limit, State{Confirm: c})
	return planned, c, err
}

// sides plans the runs of base and head.
type sides struct {
	base, head *plan.Target
	// node takes the place of those on which the losses were seen, unless it is "".
	node string
}

// planRounds plans a round of a question's first points, and one of its second points, which may be empty.
func (s sides) planRounds(q results.Question, subject int) (firsts, seconds sweep.Plan, err error) {
	if err := s.head.RequireNode(q.Key, s.node); err != nil {
		return firsts, seconds, err
	}
	firsts, err = s.planRound(q.Key, q.Sites(false), subject)
	if err != nil {
		return firsts, seconds, err
	}
	seconds, err = s.planRound(q.Key, q.Sites(true), subject)
	return firsts, seconds, err
}

func (s sides) planRound(key string, sites []results.Site, subject int) (sweep.Plan, error) {
	var round sweep.Plan
	for _, site := range sites {
		site.Node = cmp.Or(s.node, site.Node)
		onBase, onHead, err := s.planSite(key, site)
		if err != nil {
			return round, err
		}
		addProbes(&round, onBase, subject, true)
		addProbes(&round, onHead, subject, false)
	}
	return round, nil
}

// planSite holds both sides to the node, or neither: a loss against a base that may run anywhere could be the node's.
func (s sides) planSite(key string, site results.Site) (onBase, onHead *plan.Plan, err error) {
	onBase, err = s.base.PlanProbe(s.base.KeyOf(site.Base[0]), site.Base, site.Node)
	if err != nil {
		return nil, nil, err
	}
	onHead, err = s.head.PlanProbe(key, site.Head, site.Node)
	if err != nil || onHead.Runs[0].Probe.Node == onBase.Runs[0].Probe.Node {
		return onBase, onHead, err
	}
	site.Node = ""
	return s.planSite(key, site)
}

func (c Curve) isOpen() bool { return c.Outcome == results.ConfirmationOpen && c.Stopped == "" }

func (c *Confirm) isOpen() bool { return slices.ContainsFunc(c.Curves, Curve.isOpen) }

// Advance takes in the rounds that have ended, and returns the runs of the next ones. No curve waits for another.
func (c *Confirm) Advance(s *sweep.Sweep, measured RunResults) []*sweep.Run {
	var next []*sweep.Run
	for i := range c.Curves {
		runs := s.RunsAbout(i)
		if c.Curves[i].isOpen() && !slices.ContainsFunc(runs, (*sweep.Run).Active) {
			next = append(next, c.Curves[i].advance(runs, measured)...)
		}
	}
	return next
}

func (c *Curve) advance(runs []*sweep.Run, measured RunResults) []*sweep.Run {
	var rounds []results.Round
	for _, run := range lists.Filter(runs, func(r *sweep.Run) bool { return !r.Is(sweep.RunNotStarted) }) {
		for len(rounds) <= run.Round {
			rounds = append(rounds, results.Round{})
		}
		side := &rounds[run.Round].Head
		if run.Probe.OnBase {
			side = &rounds[run.Round].Base
		}
		*side = append(*side, measured[run.Number]...)
	}
	c.Confirmation = c.Answer(rounds)
	switch {
	case !c.isOpen():
		return nil
	case slices.ContainsFunc(runs, func(r *sweep.Run) bool { return r.Outdated }):
		c.Stopped = Pushed
		return nil
	case slices.ContainsFunc(runs, (*sweep.Run).Interrupted):
		c.Stopped = Interrupted
		return nil
	}
	models := lists.Filter(runs, func(r *sweep.Run) bool { return r.Round == 0 })
	if c.AsksSeconds {
		models = lists.Map(c.SecondRuns, plannedRun.run)
	}
	again := lists.Map(models, func(r *sweep.Run) *sweep.Run { return r.InRound(len(rounds)) })
	// The sides take turns to go first, so that a node which warms up favours neither.
	if len(rounds)%2 == 1 {
		slices.Reverse(again)
	}
	return again
}

// Confirmations lists what a pull request's sweeps have found out, or are finding out, oldest first.
// A question that ended with no answer is left out unless it ran its course, so that it can be asked again.
func Confirmations(sweeps []*sweep.Sweep) ([]results.Confirmation, error) {
	return collect(sweeps, func(s *sweep.Sweep, c Curve) bool {
		return c.Outcome != results.ConfirmationOpen || c.isOpen() && s.IsUnderway()
	})
}

// Discredited has the fingerprints of the results that a pull request's confirmations have found too low, even if they were cut short.
func Discredited(sweeps []*sweep.Sweep) (map[string]bool, error) {
	all, err := collect(sweeps, func(*sweep.Sweep, Curve) bool { return true })
	return results.Discredited(all), err
}

func collect(sweeps []*sweep.Sweep, keep func(*sweep.Sweep, Curve) bool) ([]results.Confirmation, error) {
	var all []results.Confirmation
	for _, s := range lists.Filter(sweeps, func(s *sweep.Sweep) bool { return s.Purpose == sweep.Confirm }) {
		state, err := Of(&s.Plan)
		if err != nil {
			return nil, err
		}
		for _, curve := range state.Confirm.Curves {
			curve.Sweep = s.Number
			if keep(s, curve) {
				all = append(all, curve.Confirmation)
			}
		}
	}
	return all, nil
}
