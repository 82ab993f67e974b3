package disagg

import (
	"maps"
	"slices"
	"strings"
	"time"

	"sweepbot/internal/lists"
	"sweepbot/internal/results"
)

// The two stages on which a verdict rests.
const (
	TestStage      = "test"
	ArtifactsStage = "artifacts"
)

// Stages are those of every chain, in order.
var Stages = []string{"validate", "init", "scm", "sync", "build", "setup", TestStage, ArtifactsStage, "analyze", "report"}

// Status is how far a job has come.
type Status string

// The statuses. A stage that has no job in the pipeline is Absent.
const (
	Absent    Status = ""
	Waiting   Status = "waiting"
	Running   Status = "running"
	Succeeded Status = "success"
	Failed    Status = "failure"
	Cancelled Status = "cancelled"
	Skipped   Status = "skipped"
)

// Ended reports whether the job will do no more, unless somebody retries it.
func (s Status) Ended() bool { return s != Waiting && s != Running }

// RanToEnd reports whether the job ended by itself, well or badly.
func (s Status) RanToEnd() bool { return s == Succeeded || s == Failed }

// Stage is the latest job of one stage of a chain.
type Stage struct {
	Name   string `json:"name"`
	Status Status `json:"status,omitempty"`
	Job    int64  `json:"job,omitempty"`
	URL    string `json:"url,omitempty"`
}

// Chain is the part of a pipeline that tests one GPU. Its JSON form is stored.
type Chain struct {
	GPU string `json:"gpu"`
	// Stages has one entry for each of the package's Stages.
	Stages []Stage `json:"stages"`
	Results
}

// Results is what a chain's archive holds.
type Results struct {
	// From is the job whose archive it was, and 0 until then.
	From int64 `json:"from,omitempty"`
	// Unread means that the archive could not be had or opened.
	Unread bool `json:"unread,omitempty"`
	// Branch is what the chain was told to fetch, and Commit the short hash that it checked out.
	Branch string `json:"branch,omitempty"`
	Commit string `json:"commit,omitempty"`
	// CommitTime is the committer's clock read as UTC, since the pipeline drops its zone.
	CommitTime time.Time `json:"commit_time,omitzero"`
	Image      string    `json:"image,omitempty"`
	Wheel      string    `json:"wheel,omitempty"`
	Mode       string    `json:"mode,omitempty"`
	// NoBaseline means that the pipeline itself rules its results out as baselines.
	NoBaseline bool     `json:"no_baseline,omitempty"`
	Tests      []Result `json:"tests,omitempty"`
	// Partial means that more tests may have been due than Tests holds.
	Partial bool `json:"partial,omitempty"`
	// Logs is the address of the Slurm logs.
	Logs     string        `json:"logs,omitempty"`
	Problems []string      `json:"problems,omitempty"`
	Rows     []results.Row `json:"rows,omitempty"`
}

// Outcome is how a test ended.
type Outcome string

// The outcomes. A flaky test failed, and passed when it ran again.
const (
	Pass  Outcome = "passed"
	Fail  Outcome = "failed"
	Flaky Outcome = "flaky"
	Skip  Outcome = "skipped"
)

// Result is the outcome of one test.
type Result struct {
	ID      string  `json:"id"`
	Outcome Outcome `json:"outcome"`
	// Message says why it failed, at last or at first, or why it was skipped.
	Message string `json:"message,omitempty"`
}

// Job is a job of a pipeline, under its name there.
type Job struct {
	ID        int64
	Name, URL string
	Status    Status
}

// Grid sorts a pipeline's jobs into chains: first those asked for, then any
// others. Each keeps the results that are known of it.
func (p Pipeline) Grid(jobs []Job, known []Chain) []Chain {
	var chains []Chain
	add := func(gpu string) {
		chain := Chain{GPU: gpu, Results: ChainOf(known, gpu).Results}
		for _, name := range Stages {
			chain.Stages = append(chain.Stages, Stage{Name: name})
		}
		chains = append(chains, chain)
	}
	for _, gpu := range p.GPUs {
		add(gpu)
	}
	for _, job := range jobs {
		parts := strings.Split(job.Name, ":")
		if len(parts) != 3 || parts[0] != "disagg" || !slices.Contains(Stages, parts[1]) {
			continue
		}
		if indexOf(chains, parts[2]) < 0 {
			add(strings.ToUpper(parts[2]))
		}
		if stage := &chains[indexOf(chains, parts[2])].Stages[slices.Index(Stages, parts[1])]; job.ID > stage.Job {
			*stage = Stage{Name: stage.Name, Status: job.Status, Job: job.ID, URL: job.URL}
		}
	}
	return chains
}

func indexOf(chains []Chain, gpu string) int {
	return slices.IndexFunc(chains, func(c Chain) bool { return SameGPU(c.GPU, gpu) })
}

// ChainOf returns a GPU's chain, which has no jobs where there is none.
func ChainOf(chains []Chain, gpu string) Chain {
	if i := indexOf(chains, gpu); i >= 0 {
		return chains[i]
	}
	return Chain{GPU: gpu}
}

// Stage returns the stage of this name.
func (c Chain) Stage(name string) Stage {
	if i := slices.IndexFunc(c.Stages, func(s Stage) bool { return s.Name == name }); i >= 0 {
		return c.Stages[i]
	}
	return Stage{Name: name}
}

// Exists reports whether the pipeline has any job for the GPU.
func (c Chain) Exists() bool {
	return slices.ContainsFunc(c.Stages, func(s Stage) bool { return s.Status != Absent })
}

// Cancelled reports whether any of its jobs was cancelled.
func (c Chain) Cancelled() bool {
	return slices.ContainsFunc(c.Stages, func(s Stage) bool { return s.Status == Cancelled })
}

// Due reports whether the chain has left an archive that is yet to be read.
func (c Chain) Due() bool {
	artifacts := c.Stage(ArtifactsStage)
	return artifacts.Status.Ended() && artifacts.Job != c.From
}

// Ended reports whether every job has ended and the archive has been read.
func (c Chain) Ended() bool {
	return !c.Due() && !slices.ContainsFunc(c.Stages, func(s Stage) bool { return !s.Status.Ended() })
}

// Passed reports whether the test job succeeded, and JUnit shows tests that
// passed and none that failed. The later jobs run whatever happened, and prove nothing.
func (c Chain) Passed() bool {
	return c.Stage(TestStage).Status == Succeeded && c.From == c.Stage(ArtifactsStage).Job &&
		!c.Partial && c.With(Fail) == nil && c.With(Pass, Flaky) != nil
}

// With lists the tests that had one of these outcomes.
func (h Results) With(outcomes ...Outcome) []Result {
	var tests []Result
	for _, test := range h.Tests {
		if slices.Contains(outcomes, test.Outcome) {
			tests = append(tests, test)
		}
	}
	return tests
}

// Counted keeps the rows of the tests that passed, and marks those of a library that was not built.
func (h Results) Counted(rows []results.Row) []results.Row {
	passed := h.PassedIDs()
	rows = lists.Filter(rows, func(row results.Row) bool { return passed[row.Labels["test"]] })
	mode := h.Mode
	if h.Wheel != "" {
		mode = "wheel" // The public pipeline installs it whatever the mode.
	}
	for _, row := range rows {
		if mode != "" && mode != "source" {
			row.Labels[results.Prebuilt] = mode
		}
	}
	return rows
}

// PassedIDs is the set of the tests that passed, at once or when rerun.
func (h Results) PassedIDs() map[string]bool {
	passed := map[string]bool{}
	for _, test := range h.With(Pass, Flaky) {
		passed[test.ID] = true
	}
	return passed
}

// Unmeasured lists the tests that passed but left no row, and should have.
func (h Results) Unmeasured() []string {
	unmeasured := h.PassedIDs()
	for _, row := range h.Rows {
		delete(unmeasured, row.Labels["test"])
	}
	return lists.Filter(slices.Sorted(maps.Keys(unmeasured)), func(id string) bool { return category(id) != "accuracy" })
}

// IsBaseline reports whether the chain measured a known commit of the default
// branch. The pipeline does not report of which repository, so the caller must
// find that commit in its own.
func (h Results) IsBaseline(defaultBranch string) bool {
	return h.Branch == defaultBranch && h.Commit != "" && len(h.Rows) > 0 && !h.NoBaseline
}
