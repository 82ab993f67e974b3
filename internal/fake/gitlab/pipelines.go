package gitlab

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Stages are those of every chain, in order.
var Stages = []string{"validate", "init", "scm", "sync", "build", "setup", "test", "artifacts", "analyze", "report"}

// From this stage on, a job runs however the one before it ended.
const firstAlways = "test"

// The statuses of jobs and pipelines.
const (
	Created  = "created"
	Running  = "running"
	Success  = "success"
	Failed   = "failed"
	Canceled = "canceled"
	Skipped  = "skipped"
)

func ended(status string) bool { return status != Created && status != Running }

// defaults are the pipeline's own variables. One that is sent outranks them, even if it is empty.
var defaults = map[string]string{
	"TRT_LLM_REPO": "acme/fork", "TRT_LLM_BRANCH": "main", "INSTALL_MODE": "wheel", "FAILED_RERUN": "0",
	"TEST_MODEL": "kimi-k2 and 1k1k", "DISAGG_MULTI_NODE_TEST_LIST": "testlist/wideep.txt",
}

// Pipeline is one pipeline of the project.
type Pipeline struct {
	ID int64
	// Source is "api", "trigger" or "schedule".
	Source           string
	Variables        map[string]string
	Created, Updated time.Time
	// GPUs are the chains that its rules chose.
	GPUs []string
	// Jobs are the latest of each name, chain by chain and stage by stage.
	Jobs []Job
}

// Job is one stage of one chain.
type Job struct {
	ID                 int64
	GPU, Stage, Status string

	// archive is nil where none was uploaded, and size is what the API says of it.
	archive []byte
	size    int
	expired bool
}

// Name is the job's name in the pipeline.
func (j Job) Name() string { return "disagg:" + j.Stage + ":" + strings.ToLower(bare(j.GPU)) }

func bare(gpu string) string { return strings.ReplaceAll(gpu, "_", "") }

// Job returns the latest job of a stage, or the zero value.
func (p Pipeline) Job(gpu, stage string) Job {
	if at := slices.Index(Stages, stage); at >= 0 && p.chain(gpu) != nil {
		return p.chain(gpu)[at]
	}
	return Job{}
}

// chain returns a GPU's jobs, in place.
func (p Pipeline) chain(gpu string) []Job {
	if i := slices.Index(p.GPUs, gpu); i >= 0 {
		return p.Jobs[i*len(Stages):][:len(Stages)]
	}
	return nil
}

// Status follows from those of the jobs.
func (p Pipeline) Status() string {
	for _, status := range []string{Running, Canceled, Failed} {
		if slices.ContainsFunc(p.Jobs, func(j Job) bool { return j.Status == status }) {
			return status
		}
	}
	return Success
}

func (p Pipeline) variable(name string) string {
	if value, sent := p.Variables[name]; sent {
		return value
	}
	return defaults[name]
}

// create applies the pipeline's rules, and returns nil where they give no jobs.
func (g *GitLab) create(source string, variables map[string]string) *Pipeline {
	if variables["TEST_TYPE"] != "disagg" || source == "trigger" && g.options.RefuseTriggers {
		return nil
	}
	p := &Pipeline{ID: g.newID(), Source: source, Variables: maps.Clone(variables), Created: g.now()}
	p.GPUs = slices.DeleteFunc(slices.Clone(g.options.GPUs), func(gpu string) bool { return variables["RUN_"+bare(gpu)] != "true" })
	if len(p.GPUs) == 0 {
		p.GPUs = g.options.GPUs
	}
	for _, gpu := range p.GPUs {
		for _, stage := range Stages {
			p.Jobs = append(p.Jobs, Job{ID: g.newID(), GPU: gpu, Stage: stage, Status: Created})
		}
	}
	g.pipelines = append(g.pipelines, p)
	g.proceed(p)
	return p
}

// proceed starts or skips each job whose turn has come, and announces the change.
func (g *GitLab) proceed(p *Pipeline) {
	for _, gpu := range p.GPUs {
		chain := p.chain(gpu)
		for i := range chain {
			switch {
			case chain[i].Status != Created || i > 0 && !ended(chain[i-1].Status):
			case i == 0 || chain[i-1].Status == Success || i >= slices.Index(Stages, firstAlways):
				chain[i].Status = Running
			default:
				chain[i].Status = Skipped
			}
		}
	}
	p.Updated = g.now()
	g.announce(p)
}

// Schedule starts a pipeline as a schedule does, with TEST_TYPE=disagg and these
// variables, which the API then does not show. It returns 0 if the rules give no jobs.
func (g *GitLab) Schedule(variables map[string]string) int64 {
	defer g.edit()()
	all := map[string]string{"TEST_TYPE": "disagg"}
	maps.Copy(all, variables)
	if p := g.create("schedule", all); p != nil {
		return p.ID
	}
	return 0
}

// change lets act change a pipeline's chain.
func (g *GitLab) change(id int64, gpu, stage string, act func(p *Pipeline, chain []Job, at int)) error {
	defer g.edit()()
	p, at := g.pipeline(id), slices.Index(Stages, stage)
	if p == nil || p.chain(gpu) == nil || at < 0 {
		return fmt.Errorf("pipeline %d has no %s job for %s", id, stage, gpu)
	}
	act(p, p.chain(gpu), at)
	return nil
}

func (g *GitLab) pipeline(id int64) *Pipeline {
	if i := slices.IndexFunc(g.pipelines, func(p *Pipeline) bool { return p.ID == id }); i >= 0 {
		return g.pipelines[i]
	}
	return nil
}

// Advance ends a chain's jobs up to and including a stage, so that the next one runs.
func (g *GitLab) Advance(id int64, gpu, through string, outcome Outcome) error {
	return g.change(id, gpu, through, func(p *Pipeline, chain []Job, last int) {
		for i := range chain[:last+1] {
			if chain[i].Status == Running {
				g.end(p, &chain[i], outcome)
				g.proceed(p)
			}
		}
	})
}

// Finish runs the chains of some GPUs to their end, or all where none is named.
func (g *GitLab) Finish(id int64, outcome Outcome, gpus ...string) error {
	if len(gpus) == 0 {
		gpus = g.State().Pipeline(id).GPUs
		if gpus == nil {
			return fmt.Errorf("there is no pipeline %d", id)
		}
	}
	for _, gpu := range gpus {
		if err := g.Advance(id, gpu, Stages[len(Stages)-1], outcome); err != nil {
			return err
		}
	}
	return nil
}

func (g *GitLab) end(p *Pipeline, job *Job, outcome Outcome) {
	run := testRun{*p, job.GPU, outcome, g.options.Files, cmp.Or(outcome.CommitTime, p.Created)}
	// Without the config file of the earlier stages, these two stop at once.
	prepared := p.Job(job.GPU, "setup").Status == Success
	passed := job.Stage != outcome.FailAt
	switch job.Stage {
	case "test":
		passed = passed && prepared && run.succeeds()
	case "artifacts":
		passed = passed && prepared
		if passed {
			job.archive, job.size = run.archive()
			job.expired = outcome.Archive == Expired
		}
	}
	job.Status = Failed
	if passed {
		job.Status = Success
	}
}

// Replay ends a chain as a real one ended: each stage has its status, or is skipped, and the artifacts job has this zip.
func (g *GitLab) Replay(id int64, gpu string, statuses map[string]string, archive []byte) error {
	return g.change(id, gpu, "artifacts", func(p *Pipeline, chain []Job, at int) {
		for i := range chain {
			chain[i].Status = cmp.Or(statuses[chain[i].Stage], Skipped)
		}
		chain[at].archive = archive
		chain[at].size = len(archive)
		g.proceed(p)
	})
}

// Retry presses Retry on the jobs of some stages of a chain. Each gets a new id,
// and of the later jobs only the skipped ones run again by themselves.
func (g *GitLab) Retry(id int64, gpu string, stages ...string) error {
	for _, stage := range stages {
		err := g.change(id, gpu, stage, func(p *Pipeline, chain []Job, at int) {
			chain[at] = Job{ID: g.newID(), GPU: gpu, Stage: stage, Status: Created}
			for i := at + 1; i < len(chain) && chain[i].Status == Skipped; i++ {
				chain[i].Status = Created
			}
			g.proceed(p)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
