package matrix

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"sweepbot/internal/lists"
	"sweepbot/internal/repo"
	"sweepbot/internal/yamldoc"
)

// features are the ways in which generators of one schema differ. Each is
// detected by itself, and repo.Features describes and overrides it.
type features struct {
	recipes, workerRows, gpusPerWorker, clusters, video bool

	hostMemory   repo.HostMemory
	agenticEvals repo.AgenticEvals
	vendorEvals  map[string]string
	agenticBatch int

	lengths                    []string
	lengthMargin               int
	keyPatterns, keyNodeFilter bool
}

// vendorEvals are the suites that InferenceX runs at every agentic point of two models.
var vendorEvals = map[string]string{
	"kimik3":    "kimi-vendor/kimi_tool_call_schema_full",
	"minimaxm3": "minimax-vendor/minimax_m3_full",
}

// detectFromConfigs sets the features that the fields in use show.
func (d *Dialect) detectFromConfigs(c *Catalog) {
	if d.Schema < SchemaScenarios {
		return
	}
	var rows []*Row
	for _, config := range c.Configs {
		rows = append(rows, lists.Filter(config.Rows, func(row *Row) bool { return row.Workload.Scenario != Video })...)
		d.video = d.video || config.node.Get("scenarios").Get(Video) != nil
	}
	// A single field may be a mistake, so a field that every row must have is detected by majority.
	d.recipes = majority(c.Configs, func(config *Config) bool { return isSet(config.node, "srt-recipe-dir") })
	d.gpusPerWorker = majority(rows, func(row *Row) bool { return row.uses("gpus-per-worker") })
	d.workerRows = d.recipes || slices.ContainsFunc(rows, func(row *Row) bool { return row.uses("worker") })
	d.clusters = c.Runners.root.Get("clusters") != nil
	offloading := lists.Filter(rows, func(row *Row) bool { return row.KVOffloading == "dram" })
	if d.gpusPerWorker && !majority(offloading, func(row *Row) bool { return row.uses("dram-utilization") }) {
		d.hostMemory = repo.NoHostMemory
	}
	if d.recipes {
		d.applyRecipeDefaults()
	}
}

func majority[T any](items []T, matches func(T) bool) bool {
	return 2*len(lists.Filter(items, matches)) > len(items)
}

// uses reports whether a field is set for a row, at any level.
func (r *Row) uses(field string) bool {
	return slices.ContainsFunc(r.mappings(), func(node *yamldoc.Node) bool { return isSet(node, field) })
}

// applyRecipeDefaults assumes what every generator with recipes has had, until its own flags are read.
func (d *Dialect) applyRecipeDefaults() {
	d.usage = dialects["2026-10"].usage
	d.markAgenticByDefault()
}

func (d *Dialect) markAgenticByDefault() {
	d.agenticEvals = repo.AgenticEvalsByDefault
	d.vendorEvals = vendorEvals
}

// detectFromFlags sets the features that the generator's command line shows.
func (d *Dialect) detectFromFlags(declared commandLine) {
	d.usage, d.oneNodeKind = declared.usage, declared.oneNodeKind
	if declared.lengths != nil {
		d.lengths = declared.lengths
	}
	switch {
	case d.HasFlag("--no-evals"):
		d.evals = evalsByDefault
	case d.HasFlag("--run-evals"):
		d.evals = evalsOnRequest
	default:
		d.evals = evalsAbsent
	}
	d.lengthMargin = cmp.Or(declared.lengthMargin, d.lengthMargin)
	d.video = d.video || declared.video
	if d.HasFlag("--smoke") {
		d.markAgenticByDefault()
	}
	if d.Schema == SchemaOriginal {
		return
	}
	// The remaining features have no flag, but each was introduced together with one.
	d.keyPatterns = !d.oneNodeKind
	d.keyNodeFilter = d.HasFlag("--scenario-type")
	d.crashesOnConcList = !d.HasFlag("--all-evals")
	if d.oneNodeKind && !d.takes(TestConfig, "--conc") {
		// This --max-tp lowers tp where later ones drop the row, so it is not the flag that we know.
		d.usage[FullSweep] = slices.DeleteFunc(d.usage[FullSweep], func(o option) bool { return o.Name == "--max-tp" })
	}
}

// detectFromWorkflow sets the features that the dispatched workflow shows, if it
// runs the generator and has a matrix for each kind of job.
func (d *Dialect) detectFromWorkflow(tree repo.Tree, path string) error {
	workflow, err := readWorkflow(tree, path)
	if err != nil {
		return err
	}
	d.video = d.video || matrixJob(workflow, "video") != nil
	inputs := workflow.Get("on").Get("workflow_dispatch").Get("inputs")
	if inputs.Get("eval-framework") != nil {
		d.markAgenticByDefault()
	}
	if d.agenticEvals == repo.AgenticEvalsByDefault || inputs.Get("generate-cli-command") == nil || matrixJob(workflow, "eval") == nil {
		return nil
	}
	if matrixJob(workflow, "agentic", "eval") == nil {
		d.agenticEvals = repo.NoAgenticEvals
	}
	multiNode := matrixJob(workflow, "multi-node", "agentic")
	if multiNode == nil || matrixJob(workflow, "multi-node", "agentic", "eval") != nil {
		return nil
	}
	passed, err := passesHostMemory(tree, multiNode.Get("uses").Scalar())
	if passed || err != nil {
		return err
	}
	d.hostMemory = repo.SingleNodeHostMemory
	if strings.Contains(strings.ToLower(multiNode.Get("with").Get("conc-list").Scalar()), "tojson") {
		d.agenticBatch = earlyAgenticBatch
	}
	return nil
}

// earlyAgenticBatch is how many concurrencies a multi-node agentic job ran
// while it took a list of them and had no budget of host memory.
const earlyAgenticBatch = 4

// readWorkflow returns nil for a file that is absent or invalid.
func readWorkflow(tree repo.Tree, path string) (*yamldoc.Node, error) {
	workflow, err := tree.YAML(path)
	if repo.IsSourceError(err) {
		return nil, err
	}
	return workflow, nil
}

// matrixJob finds the first job of a workflow whose matrix is fed by a list with all these words in its name.
func matrixJob(workflow *yamldoc.Node, words ...string) *yamldoc.Node {
	for _, job := range workflow.Get("jobs").Entries() {
		source := job.Value.Get("strategy").Get("matrix").Canonical()
		if !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(source, word) }) {
			return job.Value
		}
	}
	return nil
}

// passesHostMemory reports whether any workflow gives a template its job's budget of host memory.
func passesHostMemory(tree repo.Tree, template string) (bool, error) {
	for _, path := range tree.Find(repo.WorkflowFiles) {
		workflow, err := readWorkflow(tree, path)
		if err != nil {
			return false, err
		}
		for _, job := range workflow.Get("jobs").Entries() {
			if job.Value.Get("uses").Scalar() == template && job.Value.Get("with").Get("total-cpu-dram-gb") != nil {
				return true, nil
			}
		}
	}
	return false, nil
}

// override applies the features that the settings set explicitly.
func (f *features) override(overrides repo.Features) {
	f.recipes = valueOr(overrides.Recipes, f.recipes)
	f.workerRows = valueOr(overrides.WorkerRows, f.workerRows)
	f.gpusPerWorker = valueOr(overrides.GPUsPerWorker, f.gpusPerWorker)
	f.clusters = valueOr(overrides.Clusters, f.clusters)
	f.video = valueOr(overrides.Video, f.video)
	f.hostMemory = cmp.Or(overrides.HostMemory, f.hostMemory)
	f.agenticEvals = cmp.Or(overrides.AgenticEvals, f.agenticEvals)
	f.agenticBatch = valueOr(overrides.AgenticBatch, f.agenticBatch)
	f.lengthMargin = valueOr(overrides.LengthMargin, f.lengthMargin)
	f.keyPatterns = valueOr(overrides.KeyPatterns, f.keyPatterns)
	f.keyNodeFilter = valueOr(overrides.KeyNodeFilter, f.keyNodeFilter)
	if overrides.VendorEvals != nil {
		f.vendorEvals = overrides.VendorEvals
	}
	if overrides.Lengths != nil {
		f.lengths = overrides.Lengths
	}
}

// Features lists each feature in the syntax of the settings, such as "recipes: true".
func (d Dialect) Features() []string {
	var vendors []string
	for _, prefix := range slices.Sorted(maps.Keys(d.vendorEvals)) {
		vendors = append(vendors, prefix+": "+d.vendorEvals[prefix])
	}
	return []string{
		"recipes: " + strconv.FormatBool(d.recipes),
		"worker-rows: " + strconv.FormatBool(d.workerRows),
		"gpus-per-worker: " + strconv.FormatBool(d.gpusPerWorker),
		"clusters: " + strconv.FormatBool(d.clusters),
		"video: " + strconv.FormatBool(d.video),
		"host-memory: " + string(d.hostMemory),
		"agentic-evals: " + string(d.agenticEvals),
		"vendor-evals: {" + strings.Join(vendors, ", ") + "}",
		"agentic-batch: " + strconv.Itoa(d.agenticBatch),
		"lengths: [" + strings.Join(d.lengths, ", ") + "]",
		"length-margin: " + strconv.Itoa(d.lengthMargin),
		"key-patterns: " + strconv.FormatBool(d.keyPatterns),
		"key-node-filter: " + strconv.FormatBool(d.keyNodeFilter),
	}
}

// HasRecipes reports whether rows name recipes.
func (d Dialect) HasRecipes() bool { return d.recipes }

// HasVideo reports whether the generator has the video scenario.
func (d Dialect) HasVideo() bool { return d.video }

// Scenarios lists the scenarios that the generator has.
func (d Dialect) Scenarios() []string {
	if d.video {
		return Scenarios
	}
	return DefaultScenarios
}
