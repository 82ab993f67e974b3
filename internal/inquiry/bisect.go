package inquiry

import (
	"maps"
	"slices"

	"sweepbot/internal/bisect"
	"sweepbot/internal/lists"
	"sweepbot/internal/plan"
	"sweepbot/internal/repo"
	"sweepbot/internal/results"
	"sweepbot/internal/sweep"
)

// clearFactor is how many times the usual jobs a clear step may take.
const clearFactor = 4

// Bisect is the search for the commit at which one point got slower.
type Bisect struct {
	Key string `json:"key"`
	// Point describes the point within its key.
	Point string       `json:"point"`
	Lead  results.Lead `json:"lead"`
	// Node is where its runs are held to, if the workflow allows, or "". It is one of Nodes, which both ends have and which still exist.
	Node    string   `json:"node,omitempty"`
	Nodes   []string `json:"nodes,omitempty"`
	RepoURL string   `json:"repo_url"`

	// Bad is the last commit of the range, which has so many Commits after the good one.
	Bad     string `json:"bad"`
	Commits int    `json:"commits"`
	// OwnCommits means that some are the pull request's, and not the default branch's.
	OwnCommits bool `json:"own_commits,omitempty"`
	// Versions has the good end, and then each candidate.
	Versions []Version `json:"versions"`
	// Unrunnable says why a version cannot be planned.
	Unrunnable map[int]string `json:"unrunnable"`

	// Stored are earlier results that stand in for runs, and Fresh those of its own.
	Stored []Result `json:"stored,omitempty"`
	Fresh  []Result `json:"fresh,omitempty"`
	// Step is where the search stands. Trail has how many candidates were in question after each round.
	Step    bisect.Step `json:"step"`
	Trail   []int       `json:"trail,omitempty"`
	Stopped Stop        `json:"stopped,omitempty"`
	// CulpritPull is the pull request that brought the commit which was found, or 0.
	CulpritPull int `json:"culprit_pull,omitempty"`
}

// Version is a commit with which the point's code changed.
type Version struct {
	plan.Candidate
	// Title is the first line of its message.
	Title string `json:"title,omitempty"`
	Merge bool   `json:"merge,omitempty"`
}

// Result is one measurement of a version.
type Result struct {
	Version int `json:"version"`
	results.Sighting
	Failed bool `json:"failed,omitempty"`
}

// Reader gives a commit by itself, or nil where its settings or workflow cannot be read.
type Reader func(commit string) (*plan.Target, error)

// Candidates counts the commits that can affect the point.
func (b *Bisect) Candidates() int { return len(b.Versions) - 1 }

// Culprit is the commit that was found, or nil.
func (b *Bisect) Culprit() *Version {
	if b.Step.Status != bisect.Found || b.Stopped != "" {
		return nil
	}
	return &b.Versions[b.Step.First]
}

func (b *Bisect) isOpen() bool { return b.Stopped == "" && len(b.Step.Run) > 0 }

// Advance takes in a round, all of whose runs must have ended, and returns those of the next one.
func (b *Bisect) Advance(s *sweep.Sweep, measured RunResults, read Reader) ([]*sweep.Run, error) {
	b.Fresh = b.freshResults(s.Runs, measured)
	// With no node to go by, the first runs have shown one that works.
	for _, result := range slices.Backward(b.Fresh) {
		b.preferNode(result.Node)
	}
	if slices.ContainsFunc(s.Runs, (*sweep.Run).Interrupted) {
		b.Stopped = Interrupted
		return nil, nil
	}
	next, err := b.nextRound(read)
	if err != nil {
		return nil, err
	}
	b.Trail = append(b.Trail, b.Step.Last-b.Step.First+1)
	if b.Culprit() != nil && b.SlowNodes() != nil {
		b.Stopped = OtherNodes
		return nil, nil
	}
	if s.Spent().Jobs+next.Estimate.Jobs > s.Inquiry.Limit.Jobs {
		b.Stopped = OverLimit
		return nil, nil
	}
	for _, run := range next.Runs {
		run.Round = s.Rounds()
	}
	return next.Runs, nil
}

// preferNode holds the runs to a node, unless they have one or cannot have this one.
func (b *Bisect) preferNode(node string) {
	if b.Node == "" && slices.Contains(b.Nodes, node) {
		b.Node = node
	}
}

func (b *Bisect) freshResults(runs []*sweep.Run, measured RunResults) []Result {
	var fresh []Result
	for _, run := range runs {
		version := run.Probe.Subject
		task := b.Versions[version].Task
		rows := lists.Filter(measured[run.Number], func(m results.Measurement) bool { return m.TaskID == task })
		sighting, found := b.Lead.Metric.Sight(rows)
		sighting.URL = run.URL
		if found || !run.Interrupted() {
			fresh = append(fresh, Result{Version: version, Sighting: sighting, Failed: !found})
		}
	}
	return fresh
}

// nextRound asks the search what to run, and asks again for as long as that cannot be planned.
func (b *Bisect) nextRound(read Reader) (sweep.Plan, error) {
	for {
		b.Step = b.search().Next()
		unrunnable := len(b.Unrunnable)
		round, err := b.planVersions(b.Step.Run, read)
		if err != nil || len(b.Unrunnable) == unrunnable {
			return round, err
		}
	}
}

// planVersions notes as unrunnable those that cannot be planned.
func (b *Bisect) planVersions(versions []int, read Reader) (round sweep.Plan, err error) {
	for _, version := range versions {
		target, err := read(b.Versions[version].Commit)
		if err != nil {
			return round, err
		}
		if target == nil {
			b.Unrunnable[version] = "its settings cannot be read"
			continue
		}
		planned, err := target.PlanProbe(b.Key, []string{b.Versions[version].Task}, b.Node)
		if repo.IsSourceError(err) {
			return round, err
		}
		if err != nil {
			b.Unrunnable[version] = err.Error()
			continue
		}
		addProbes(&round, planned, version, false)
	}
	return round, nil
}

// jobs are the usual number and the bound. Far fewer are asked for where stored results show the step clearly.
func (b *Bisect) jobs() (usual, most int) {
	usual, most = bisect.Jobs(b.Candidates())
	if b.Lead.IsClear() {
		return usual, min(most, clearFactor*usual)
	}
	return usual, most
}

func (b *Bisect) search() bisect.Search {
	_, most := b.jobs()
	search := bisect.Search{
		Candidates: b.Candidates(), Noise: b.Lead.Noise, LeastStep: b.Lead.LeastStep, MaxJobs: most, Unrunnable: slices.Sorted(maps.Keys(b.Unrunnable)),
	}
	// Most candidates edit shared or unexplained files, and a slowdown more likely comes with the key's own code.
	for i, version := range b.Versions[1:] {
		if own := b.Versions[i].Code.Own; own != "" && version.Code.Known() && version.Code.Own != own {
			search.Suspects = append(search.Suspects, i+1)
		}
	}
	for i, result := range slices.Concat(b.Stored, b.Fresh) {
		search.Observations = append(search.Observations, bisect.Observation{
			Version: result.Version, Value: b.Oriented(result.Value), Failed: result.Failed, Stored: i < len(b.Stored),
		})
	}
	return search
}

// Oriented turns a value of the metric into one of the search, for which higher is better, or back.
func (b *Bisect) Oriented(value float64) float64 {
	if value > 0 && b.Lead.Metric.LowerIsBetter() {
		return 1 / value
	}
	return value
}

// addProbes adds the runs of a probe's plan to a round, with their cost.
func addProbes(round *sweep.Plan, planned *plan.Plan, subject int, onBase bool) {
	for _, run := range planned.Runs {
		run.Probe.Subject = subject
		run.Probe.OnBase = onBase
	}
	addRuns(round, planned.Plan)
}

// addRuns has another plan's runs go beside those of a round.
func addRuns(round *sweep.Plan, other sweep.Plan) {
	round.Runs = append(round.Runs, other.Runs...)
	round.Estimate = round.Estimate.Beside(other.Estimate)
	round.Warnings = lists.Distinct(slices.Concat(round.Warnings, other.Warnings))
}
