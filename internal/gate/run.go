package gate

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sweepbot/internal/lists"
	"sweepbot/internal/sweep"
)

// Order is what a pull request has to have results for.
type Order struct {
	// Tasks have the fingerprints of the code that would be merged.
	Tasks []sweep.Task
	// Evals come with the benchmarks. Which of them run is the repository's choice, so only those that a run has tried count.
	Evals []sweep.Task
	// Unknown says why there may be more, or is "".
	Unknown string
	// Invalid says why the repository would refuse the entries, or is "".
	Invalid string
}

// All lists the tasks and the evals.
func (o Order) All() []sweep.Task { return slices.Concat(o.Tasks, o.Evals) }

// Origin is what a run has to do with the pull request.
type Origin int

// The origins. Only a run OfThisPull is looked into.
const (
	Nonexistent Origin = iota
	// Unpublishable is of a workflow or an event that the gate does not take.
	Unpublishable
	OfOtherPull
	OfThisPull
)

// Source is how a run came about.
type Source struct {
	Workflow, Event, Title string
	OnDefaultBranch        bool
	// OnPullBranch means that it ran for this pull request's branch, during its life.
	OnPullBranch bool
}

var forkTitle = regexp.MustCompile(`^e2e Test - External PR #(\d+) @ [0-9a-f]{12}$`)

// OriginOf says whether the gate would take a run, and whether it is of the pull request with this number.
func (r Rules) OriginOf(run Source, pull int) Origin {
	ofThisPull := run.OnPullBranch
	switch match := forkTitle.FindStringSubmatch(run.Title); {
	case run.Event == "pull_request" && run.Workflow == r.Workflow:
	case run.Event == "workflow_dispatch" && run.Workflow == r.DispatchWorkflow && run.OnDefaultBranch && match != nil && !r.strict():
		ofThisPull = match[1] == strconv.Itoa(pull)
	default:
		return Unpublishable
	}
	if ofThisPull {
		return OfThisPull
	}
	return OfOtherPull
}

// Run is a run that a merge might publish.
type Run struct {
	ID         int64
	Origin     Origin
	Conclusion sweep.Conclusion
	// Dispatched means that it ran on a fork's behalf. The gate takes such a run only by its id.
	Dispatched bool
	// InPull means that its commit is still one of the pull request's.
	InPull bool
	// Artifacts names those that have not expired, and Expired means that others have.
	Artifacts []string
	Expired   bool

	// Tasks are as its artifacts stand now. There are none if it ran no benchmark.
	Tasks []sweep.Task
	// Present has the fingerprints that they have in the code that would be merged.
	Present map[sweep.TaskID]sweep.Fingerprint
	// Later have been ordered since it started, so it does not have them.
	Later []sweep.Task
	// Shortened means that it was started with a label that cuts agentic jobs short.
	Shortened bool
	// BaseUnknown means that it was not seen to start, so that its tasks are taken for those of its bare head.
	BaseUnknown bool
	// Unmatched are its rows that are no task's result. They are published all the same.
	Unmatched []sweep.UnmatchedResult
	// Regressed is its verdict, and Accepted means that all of that has been accepted.
	Regressed, Accepted bool
}

// OutdatedTasks lists the tasks that would be published, or are ordered, and that ran other code than would be merged.
func (r Run) OutdatedTasks(order Order) []sweep.Task {
	ordered := idsOf(order.Tasks)
	hasRowsOfFailedJobs := slices.ContainsFunc(r.Unmatched, func(row sweep.UnmatchedResult) bool { return row.OfFailedJob })
	return lists.Filter(r.Tasks, func(t sweep.Task) bool {
		leftNothing := (t.Status == sweep.TaskFailed || t.Status == sweep.TaskCancelled) && !hasRowsOfFailedJobs
		counts := ordered[t.ID] || !leftNothing
		return counts && t.Fingerprint.Whole != r.Present[t.ID].Whole
	})
}

// lacking lists what is ordered and has no result in the run.
func (r Run) lacking(order Order) []sweep.Task {
	triedEvals := sweep.Without(order.Evals, sweep.Without(order.Evals, r.Tasks))
	passed := lists.Filter(r.Tasks, func(t sweep.Task) bool { return t.Status == sweep.TaskPassed })
	return sweep.Without(slices.Concat(order.Tasks, triedEvals), passed)
}

func (r Run) has(match func(sweep.Task) bool) bool { return slices.ContainsFunc(r.Tasks, match) }

func (r Run) hasStatus(status sweep.TaskStatus) bool {
	return r.has(func(t sweep.Task) bool { return t.Status == status })
}

// hasIngestibleArtifact is the gate's own test of a run's results. Each video job has a bundle in the place of a row.
func (r Run) hasIngestibleArtifact() bool {
	videoJobs := map[int]bool{}
	for _, task := range r.Tasks {
		if task.Kind == sweep.Video && task.Status == sweep.TaskPassed {
			videoJobs[task.Job] = true
		}
	}
	bundles := map[string]bool{}
	hasRows := false
	for _, name := range r.Artifacts {
		if bundle := videoBundle.FindStringSubmatch(name); bundle != nil {
			bundles[bundle[1]] = true
		}
		hasRows = hasRows || name == "results_bmk" || name == "eval_results_all" || strings.HasPrefix(name, "bmk_agentic_")
	}
	if len(videoJobs) == 0 {
		return hasRows
	}
	return slices.Contains(r.Artifacts, "video-sweep-manifest") && len(bundles) >= len(videoJobs)
}

// videoBundle captures what follows the run and the attempt, which tells one job's bundle from another's.
var videoBundle = regexp.MustCompile(`^h3-results-\d+-\d+-(.+)$`)

func (r Run) hasAmbiguousRows() bool {
	return slices.ContainsFunc(r.Unmatched, func(row sweep.UnmatchedResult) bool { return row.Ambiguous })
}

func idsOf(tasks []sweep.Task) map[sweep.TaskID]bool {
	ids := map[sweep.TaskID]bool{}
	for _, task := range tasks {
		ids[task.ID] = true
	}
	return ids
}

func isBenchmark(t sweep.Task) bool { return t.Kind != sweep.Eval }
