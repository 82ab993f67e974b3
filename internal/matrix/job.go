package matrix

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sweepbot/internal/words"
)

// Job is one entry of the generator's output. Its JSON form is the one that is
// stored; EncodeJobs writes the generator's.
type Job struct {
	// Key is "" for a custom job.
	Key         string `json:"key"`
	Image       string `json:"image"`
	Model       string `json:"model"`
	ModelPrefix string `json:"model_prefix"`
	Precision   string `json:"precision"`
	Framework   string `json:"framework"`
	// Runner is the config's label, or one of its nodes.
	Runner string `json:"runner"`
	Shape
	// Concs has one value, except in a multi-node job.
	Concs    []int  `json:"concs"`
	ExpName  string `json:"exp_name"`
	RunEval  bool   `json:"run_eval,omitempty"`
	EvalOnly bool   `json:"eval_only,omitempty"`
	// EvalConc is the one concurrency at which a multi-node job evaluates, or 0 for all.
	EvalConc int `json:"eval_conc,omitempty"`
	// EvalSuite is FRAMEWORK/SUITE for a vendor's eval, and "" for the usual one.
	EvalSuite string `json:"eval_suite,omitempty"`
	// StatedGPUs is set where the row states another number than its shape gives.
	StatedGPUs int `json:"stated_gpus,omitempty"`

	// The rest is needed only to write the generator's form.
	row          *Row
	generator    *Generator
	maxModelLen  int
	dramGB       int64
	nodeCount    int
	evalsMarked  bool
	evalAllConcs bool
}

// What the generator fills in by itself.
const (
	agenticSeconds   = 3600
	smokeMaxModelLen = 2048
)

// Row is the row that the job comes from. Custom and stored jobs have none.
func (j Job) Row() *Row { return j.row }

// GPUs is how many GPUs the job uses.
func (j Job) GPUs() int { return cmp.Or(j.StatedGPUs, j.Shape.GPUs()) }

// Points lists the points that the job measures.
func (j Job) Points() []Point {
	points := make([]Point, len(j.Concs))
	for i, conc := range j.Concs {
		points[i] = Point{j.row, conc}
	}
	return points
}

// EvalConcs lists the concurrencies at which the job runs an eval.
func (j Job) EvalConcs() []int {
	switch {
	case !j.RunEval:
		return nil
	case j.EvalConc > 0:
		return []int{j.EvalConc}
	}
	return j.Concs
}

// String describes the job within its key, such as "8k1k TP8 conc 64".
func (j Job) String() string {
	return fmt.Sprintf("%s %s conc %s", j.Workload, j.Layout(), words.Join(j.Concs, ", "))
}

// Expand lists the jobs that the generator prints for a command. The command
// need not be one that the dialect can write.
func (g Generator) Expand(c Command) ([]Job, error) {
	jobs, err := g.benchmarks(c)
	if err != nil {
		return nil, err
	}
	if c.Smoke {
		return smokeJobs(g.Dialect.markEvals(jobs, c)), nil
	}
	if c.TrimConc {
		return trimConcs(g.Dialect.markEvals(jobs, c)), nil
	}
	return g.Dialect.markEvals(jobs, c), nil
}

// benchmarks is Expand before any eval is marked.
func (g Generator) benchmarks(c Command) ([]Job, error) {
	if c.Sub == Custom {
		return g.custom(c)
	}
	if err := g.Dialect.checkChoices(c); err != nil {
		return nil, err
	}
	configs, err := g.configs(c)
	if err != nil {
		return nil, err
	}
	if err := g.checkNode(c, configs); err != nil {
		return nil, err
	}
	var jobs []Job
	for _, config := range configs {
		rows, err := g.rows(c, config)
		if err != nil {
			return nil, err
		}
		nodes := g.nodes(c, config)
		for _, row := range rows {
			concs := c.concs(row)
			if len(jobs)+len(concs)*len(nodes) > MaxJobs {
				return nil, fmt.Errorf("the command selects more than %d jobs; narrow it", MaxJobs)
			}
			jobs, err = g.appendRow(jobs, c, row, concs, nodes)
			if err != nil {
				return nil, err
			}
		}
	}
	return withNames(jobs, c.ExpNames)
}

func (g Generator) appendRow(jobs []Job, c Command, row *Row, concs []int, nodes []string) ([]Job, error) {
	if nodes == nil {
		return jobs, nil
	}
	template, err := g.template(c, row)
	if err != nil || concs == nil {
		return jobs, err
	}
	if !row.IsMultinode() && row.Workload.Scenario != Video {
		for conc := range slices.Chunk(concs, 1) {
			for _, node := range nodes {
				jobs = append(jobs, template.instantiate(node, conc))
			}
		}
		return jobs, nil
	}
	batch := len(concs)
	if row.Workload.Scenario == Agentic {
		batch = g.Dialect.agenticBatch
	}
	for _, node := range nodes {
		for some := range slices.Chunk(concs, batch) {
			jobs = append(jobs, template.instantiate(node, some))
		}
	}
	return jobs, nil
}

// template is what all jobs of a row have in common.
func (g Generator) template(c Command, row *Row) (Job, error) {
	config, workload := row.Config, row.Workload
	job := Job{
		Key: config.Key, Image: config.Image, Model: config.Model, ModelPrefix: config.ModelPrefix,
		Precision: config.Precision, Framework: config.Framework, Shape: row.Shape, row: row, generator: &g,
	}
	if row.GPUs() != row.Shape.GPUs() {
		job.StatedGPUs = row.GPUs()
	}
	if row.IsMultinode() && g.Dialect.workerRows {
		prefill, decode := g.roleNodes(row)
		stated, _ := row.node.Get("num-nodes").Int()
		job.nodeCount = cmp.Or(stated, prefill+decode)
	}
	switch workload.Scenario {
	case Video:
		job.ExpName = fmt.Sprintf("%s_video_%s_%s_g%d", config.ModelPrefix, workload.specName(), workload.Set, row.Server.TP)
		return job, nil
	case Agentic:
		gb, fileErr := g.hostMemoryGB(row)
		if fileErr != nil && !g.Dialect.ignoresHostMemoryErrors {
			return job, fileErr
		}
		job.dramGB = gb
		return job, nil
	}
	if g.Dialect.crashesOnConcList && c.Sub == FullSweep && row.concList != nil && !row.IsMultinode() {
		return job, fmt.Errorf("%s:%d: this generator's full-sweep fails on a single-node conc-list; use test-config", config.Path, row.Line)
	}
	if !row.IsMultinode() {
		job.Server.EP = min(job.Server.EP, valueOr(c.MaxEP, maxNumber))
	}
	length := workload.String()
	if !slices.Contains(g.Dialect.lengths, length) {
		length = fmt.Sprintf("%d_%d", workload.ISL, workload.OSL)
	}
	job.maxModelLen = workload.ISL + workload.OSL + g.Dialect.marginOf(c.Sub)
	if c.sweepsRunners() {
		job.maxModelLen = smokeMaxModelLen
	}
	if c.sweepsRunners() || c.Sub == TestConfig && c.TestMode {
		length = "test"
	}
	job.ExpName = config.ModelPrefix + "_" + length
	return job, nil
}

// instantiate completes a template with a runner and concurrencies.
func (j Job) instantiate(runner string, concs []int) Job {
	j.Runner, j.Concs = runner, concs
	if j.Workload.Scenario == Agentic {
		j.ExpName = j.agenticName()
	}
	return j
}

func (j Job) agenticName() string {
	pool := func(role string, w Worker) string {
		tag := fmt.Sprintf("%s%dx%d", role, w.Count, w.TP)
		if w.EP != 1 {
			tag += fmt.Sprintf("ep%d", w.EP)
		}
		if w.DPAttn {
			tag += "dpa"
		}
		if w.DWDP > 1 {
			tag += fmt.Sprintf("dwdp%d", w.DWDP)
		}
		return tag
	}
	parts := []string{j.ModelPrefix, fmt.Sprintf("tp%d", j.Server.TP)}
	if j.IsMultinode() {
		parts = []string{j.ModelPrefix, pool("p", j.Prefill), pool("d", j.Decode)}
	}
	parts = append(parts, "conc"+words.Join(j.Concs, "x"))
	switch {
	case j.KVOffloading != none:
		parts = append(parts, "kv"+j.KVOffloading+"-"+j.KVBackend)
	case !j.IsMultinode():
		parts = append(parts, "kvnone")
	}
	if j.SpecDecoding != none && !j.IsMultinode() {
		parts = append(parts, "spec-"+j.SpecDecoding)
	}
	return strings.Join(parts, "_")
}

// custom is the one 1k1k job of a setup that no config describes.
func (g Generator) custom(c Command) ([]Job, error) {
	if err := checkKnown("runner label", []string{c.RunnerLabel}, g.Runners.names()); err != nil {
		return nil, err
	}
	prefix, _, _ := strings.Cut(c.ExpName, "_")
	return []Job{{
		Image: c.Image, Model: c.Model, ModelPrefix: prefix, Precision: first(c.Precisions), Framework: first(c.Frameworks),
		Runner: c.RunnerLabel, Concs: []int{4}, ExpName: c.ExpName, generator: &g, maxModelLen: smokeMaxModelLen,
		Shape: Shape{
			Workload: Lengths["1k1k"], Server: Worker{Count: 1, TP: 8, PP: 1, DCP: 1, PCP: 1, EP: 1},
			SpecDecoding: none, KVOffloading: none,
		},
	}}, nil
}
