package inquiry

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"sweepbot/internal/commands"
	"sweepbot/internal/lists"
	"sweepbot/internal/matrix"
	"sweepbot/internal/plan"
	"sweepbot/internal/results"
	"sweepbot/internal/sweep"
	"sweepbot/internal/words"
)

const maxTitle = 100

// Commit is one of a range.
type Commit struct {
	SHA, Message string
	Time         time.Time
	Merge        bool
}

// Range is what a bisect starts from.
type Range struct {
	Command *commands.Command
	// Commits go from the good end to the bad one, whose targets are Good and Bad. Tip is the default branch's.
	Commits        []Commit
	Good, Bad, Tip *plan.Target
	// OwnCommits means that the bad end is the pull request's, which has this number.
	OwnCommits bool
	Pull       int
	RepoURL    string
	// History has the default branch's results by the bad end's points, and Others those that are no baselines, newest first.
	History results.KeyResults
	Others  []results.Measurement
	// Regressed are the metrics that the pull request's verdict on the key has found worse.
	Regressed []results.Metric
	// Suspects are the tasks that the loss shows in, where the history gave the ends.
	Suspects []string
}

// NewBisect chooses the point, and finds the commits that can affect it.
func NewBisect(r Range, read Reader) (*Bisect, error) {
	point, lead, err := r.choosePoint()
	if err != nil {
		return nil, err
	}
	candidates, err := plan.Candidates(lists.Map(r.Commits, func(c Commit) string { return c.SHA }), point.Task, read)
	if err != nil {
		return nil, err
	}
	b := &Bisect{
		Key: point.Job.Key, Point: describePoint(point), Lead: lead, RepoURL: r.RepoURL, Bad: r.bad().SHA, Commits: len(r.Commits) - 1,
		OwnCommits: r.OwnCommits, Nodes: r.nodesOf(point.Job.Key), Unrunnable: map[int]string{},
	}
	if asked := r.Command.Select.Node; asked != "" && !slices.Contains(b.Nodes, asked) {
		return nil, commands.Explain(r.Command.Line, &words.UnknownError{What: "node of both ends", Name: asked, Valid: b.Nodes})
	}
	// A loss may show only where it was seen, as when a launcher causes it.
	for _, node := range []string{r.Command.Select.Node, lead.After.Node, lead.Before.Node} {
		b.preferNode(node)
	}
	for version, candidate := range candidates {
		commit := r.Commits[candidate.Index]
		title, _, _ := strings.Cut(commit.Message, "\n")
		b.Versions = append(b.Versions, Version{Candidate: candidate, Title: words.Clip(title, maxTitle), Merge: commit.Merge})
		if candidate.Task == "" {
			b.Unrunnable[version] = "it lacks the point, or its configs cannot be read"
		}
	}
	others := lists.Filter(r.Others, func(m results.Measurement) bool { return m.TaskID == point.Task })
	b.addStored(r.Commits, slices.Concat(r.History.Of(point.Task), others))
	return b, nil
}

func (r Range) bad() Commit { return r.Commits[len(r.Commits)-1] }

// nodesOf lists those of a key that both ends have, and that the default branch still does.
// On any other, some commits would run and others not, and a slow node would pass for a step.
func (r Range) nodesOf(key string) []string {
	has := func(t *plan.Target, node string) bool {
		return slices.ContainsFunc(t.Impact.Head.Runners.Labels, func(label string) bool { return slices.Contains(t.Impact.Head.Runners.Nodes(label), node) })
	}
	ofKey := r.Bad.Impact.Head.Runners.Nodes(r.Bad.Impact.Head.Config(key).Runner)
	return lists.Filter(ofKey, func(node string) bool { return has(r.Good, node) && has(r.Tip, node) })
}

// addStored takes in the results of the range's commits that are of their version's code.
func (b *Bisect) addStored(commits []Commit, stored []results.Measurement) {
	type source struct{ commit, url string }
	for _, rows := range matrix.GroupBy(stored, func(m results.Measurement) source { return source{m.Commit, m.URL} }) {
		first := rows[0]
		index := slices.IndexFunc(commits, func(c Commit) bool { return first.Commit != "" && strings.HasPrefix(c.SHA, first.Commit) })
		sighting, found := b.Lead.Metric.Sight(rows)
		if index < 0 || !found {
			continue
		}
		version := len(lists.Filter(b.Versions, func(v Version) bool { return v.Index <= index })) - 1
		// A merge uploads its pull request's result once more.
		isCopy := slices.ContainsFunc(b.Stored, func(r Result) bool { return r.Value == sighting.Value && r.Version == version })
		if !isCopy && (!first.Code.Known() || first.Code == b.Versions[version].Code) {
			b.Stored = append(b.Stored, Result{Version: version, Sighting: sighting})
		}
	}
}

// Plan has the first round, which verifies the ends. There must be a candidate.
func (b *Bisect) Plan(read Reader) (*plan.Plan, error) {
	round, err := b.nextRound(read)
	if err != nil {
		return nil, err
	}
	if round.Runs == nil {
		why := cmp.Or(b.Unrunnable[0], b.Unrunnable[b.Candidates()])
		return nil, &commands.Mistake{Cause: errors.New("an end of the range cannot run: " + why + ". Name other ends with --good and --bad")}
	}
	usual, most := b.jobs()
	dearest := slices.MaxFunc(round.Runs, func(a, b *sweep.Run) int { return cmp.Compare(a.Cost.GPUHours, b.Cost.GPUHours) }).Cost
	// Runs that are held to a node take turns, and so do the rounds.
	round.Estimate.Duration *= time.Duration(usual)
	round.Estimate.LearntJobs = round.Estimate.LearntJobs * dearest.Jobs * usual / round.Estimate.Jobs
	round.Estimate.Cost = dearest.Times(usual)
	round.Purpose = sweep.Bisect
	round.Commit = b.Bad
	round.Base = b.Versions[0].Commit
	return newPlan(round, dearest.Times(most), State{Bisect: b})
}

// newPlan makes an inquiry of its first round.
func newPlan(round sweep.Plan, limit sweep.Cost, state State) (*plan.Plan, error) {
	round.Backend = commands.DefaultBackend
	round.Forced = true
	round.Inquiry = &sweep.Inquiry{Limit: limit}
	return &plan.Plan{Plan: round}, state.Store(round.Inquiry)
}

// Asks reports whether another bisect follows the same point over the same candidates.
func (b *Bisect) Asks(other *Bisect) bool {
	sameCommit := func(a, b Version) bool { return a.Commit == b.Commit }
	return b.Lead.Task == other.Lead.Task && slices.EqualFunc(b.Versions, other.Versions, sameCommit)
}
