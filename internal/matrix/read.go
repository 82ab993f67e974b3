package matrix

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"sweepbot/internal/words"
	"sweepbot/internal/yamldoc"
)

// Limits on one config, far above real use.
const (
	maxNumber   = 1 << 30
	maxParallel = 1 << 14
	maxConcList = 1000
	maxRows     = 1000
	// maxSettingsSize bounds a row, and each mapping around it, whose settings count again for every row.
	maxSettingsSize = 16 << 10
)

// reader reads one config in any schema. It is lenient: what a generator would
// refuse although its meaning is clear is left to ValidationErrors.
type reader struct {
	catalog *Catalog
	config  *Config
	// err is the first error in the config.
	err *yamldoc.Error
	// newShape means that the error is only a missing field in a row of an unknown shape.
	newShape bool
}

func (c *Catalog) readConfig(path string, entry yamldoc.Field) (*Config, *yamldoc.Error) {
	config := &Config{Key: entry.Name, Path: path, Line: entry.Line, node: entry.Value}
	r := reader{catalog: c, config: config}
	r.entry(entry.Value)
	if r.err != nil {
		config.Rows, config.Opaque = nil, nil
		config.Unreadable = entry.Value.Canonical() + "\n"
		config.Err = r.err
		for _, scenario := range entry.Value.Get("scenarios").Entries() {
			config.unreadRecipes = append(config.unreadRecipes, r.recipesIn(scenario.Name, scenario.Value)...)
		}
	}
	return config, r.err
}

func (r *reader) failf(line int, format string, args ...any) {
	if r.err == nil {
		r.err = yamldoc.Errorf(r.config.Path, line, "%s: "+format, append([]any{r.config.Key}, args...)...)
	}
}

func (r *reader) entry(node *yamldoc.Node) {
	c := r.config
	if !node.Is(yamldoc.Map) {
		r.failf(c.Line, "a config must be a mapping with image, model and so on, but this is %s", node.Kind)
		return
	}
	r.limitSize(node, node.Get("scenarios"), node.Get("seq-len-configs"))
	c.Image = r.text(node, "image")
	c.Model = r.text(node, "model")
	c.ModelPrefix = r.text(node, "model-prefix")
	c.Precision = r.text(node, "precision")
	c.Framework = r.text(node, "framework")
	c.Runner = r.text(node, "runner")
	c.Multinode = r.flag(node, "multinode")
	c.Disagg = r.flag(node, "disagg")

	if scenarios := node.Get("scenarios"); !scenarios.Is(yamldoc.Null) {
		if !scenarios.Is(yamldoc.Map) {
			r.failf(scenarios.Line, "scenarios must be a mapping with %s or %s, but is %s", FixedLength, Agentic, scenarios.Kind)
		}
		known := Scenarios
		if !valueOr(r.catalog.overrides.Video, true) {
			known = DefaultScenarios
		}
		for _, scenario := range known {
			r.groups(scenario, r.list(scenarios, scenario))
		}
		for _, scenario := range scenarios.Entries() {
			if !slices.Contains(known, scenario.Name) && !scenario.Value.Is(yamldoc.Null) {
				r.addOpaque(Opaque{Scenario: scenario.Name, Line: scenario.Line}, "scenarios."+scenario.Name, scenario.Value)
			}
		}
		return
	}
	if node.Get("seq-len-configs").Is(yamldoc.Null) {
		r.failf(c.Line, "there is nothing to run; add scenarios or seq-len-configs")
	}
	r.groups(FixedLength, r.list(node, "seq-len-configs"))
}

func (r *reader) groups(scenario string, groups []*yamldoc.Node) {
	for _, group := range groups {
		if !group.Is(yamldoc.Map) || group.Get("search-space").Is(yamldoc.Null) {
			r.addRow(scenario, group, nil)
			continue
		}
		r.limitSize(group, group.Get("search-space"))
		for _, node := range r.list(group, "search-space") {
			r.limitSize(node)
			if len(r.config.Rows)+len(r.config.Opaque) == maxRows {
				r.failf(node.Line, "there are more than %d rows; split the config", maxRows)
				return
			}
			r.addRow(scenario, group, node)
		}
	}
}

// addRow reads one item of a search space, or records it as opaque if its shape is
// unknown. node is nil for a group that has no search space.
func (r *reader) addRow(scenario string, group, node *yamldoc.Node) {
	trial := reader{catalog: r.catalog, config: r.config}
	workload := trial.workload(scenario, group)
	var row *Row
	if trial.require(group, "search-space") != nil {
		row = trial.row(workload, group, node)
	}
	switch {
	case trial.err == nil:
		r.config.Rows = append(r.config.Rows, row)
	case trial.newShape:
		r.addOpaqueRow(scenario, group, node)
	default:
		r.err = cmp.Or(r.err, trial.err)
	}
}

func (r *reader) workload(scenario string, group *yamldoc.Node) Workload {
	workload := Workload{Scenario: scenario}
	switch scenario {
	case FixedLength:
		workload.ISL = r.number(group, "isl", maxNumber)
		workload.OSL = r.number(group, "osl", maxNumber)
	case Video:
		workload.Spec = r.text(group, "spec")
		workload.Set = r.text(group, "set")
	}
	return workload
}

// limitSize checks the size of a mapping, not counting the nested values that contain rows.
func (r *reader) limitSize(node *yamldoc.Node, nested ...*yamldoc.Node) {
	size := node.Size
	for _, inner := range nested {
		if inner != nil {
			size -= inner.Size
		}
	}
	if size > maxSettingsSize {
		r.failf(node.Line, "these settings take more than %d KiB; move long values to a file", maxSettingsSize>>10)
	}
}

func (r *reader) row(workload Workload, group, node *yamldoc.Node) *Row {
	row := &Row{Config: r.config, Line: node.Line, node: node, group: group}
	row.Workload = workload
	row.SpecDecoding = cmp.Or(node.Get("spec-decoding").Scalar(), none)
	row.KVOffloading = cmp.Or(node.Get("kv-offloading").Scalar(), none)
	backend := node.Get("kv-offload-backend")
	row.KVBackend = cmp.Or(backend.Get("name").Scalar(), backend.Scalar())

	row.Recipe = r.recipeRef(node.Get("srt-recipe"))
	row.EvalRecipe = r.recipeRef(node.Get("eval-srt-recipe"))

	switch {
	case workload.Scenario == Video:
		row.Server = Worker{Count: 1, TP: r.number(node, "gpus", maxParallel), PP: 1, DCP: 1, PCP: 1, EP: 1}
	case !r.config.Multinode:
		row.Server = r.worker(node)
	case isSet(node, "worker") && !isSet(node, "prefill"):
		row.Prefill = r.worker(node.Get("worker"))
		row.Prefill.Count = r.size(node.Get("worker"), "num-worker", 1)
		row.Decode = row.Prefill
		row.Decode.Count = 0
	default:
		row.Prefill = r.pool(node, "prefill")
		row.Decode = r.pool(node, "decode")
	}

	list := r.list(node, "conc-list")
	if len(list) == 0 {
		row.concStart = r.positive(node, "conc-start")
		row.concEnd = r.positive(node, "conc-end")
	}
	if len(list) > maxConcList {
		r.failf(node.Line, "conc-list has %d values; the most is %d", len(list), maxConcList)
	}
	for _, item := range list {
		row.concList = append(row.concList, r.bounded("conc-list", item, 1, maxNumber))
	}
	return row
}

// recipeRef reads FILE or FILE:SELECTOR. The file is relative to the key's srt-recipe-dir, or else to the project.
func (r *reader) recipeRef(value *yamldoc.Node) RecipeRef {
	if !value.IsScalar() || !valueOr(r.catalog.overrides.Recipes, true) {
		return RecipeRef{}
	}
	file, selector, _ := strings.Cut(value.Text, ":")
	if folder := r.config.node.Get("srt-recipe-dir"); folder.IsScalar() {
		tree := r.catalog.layout.SingleNode
		if r.config.Multinode {
			tree = r.catalog.layout.MultiNode
		}
		file = path.Join(string(tree), folder.Text, file)
	}
	return RecipeRef{Path: r.catalog.Project.Path(file), Selector: selector, Line: value.Line}
}

func (r *reader) pool(row *yamldoc.Node, name string) Worker {
	node := r.require(row, name)
	if node == nil {
		return Worker{}
	}
	pool := r.worker(node)
	if count := node.Get("num_worker"); count != nil { // The generator's validator takes either spelling.
		pool.Count = r.bounded("num_worker", count, 0, maxParallel)
	} else {
		pool.Count = r.number(node, "num-worker", maxParallel)
	}
	return pool
}

func (r *reader) worker(node *yamldoc.Node) Worker {
	w := Worker{
		Count: 1, TP: r.number(node, "tp", maxParallel), EP: r.size(node, "ep", 0), DPAttn: r.flag(node, "dp-attn"),
		PP: r.size(node, "pp", 1), DCP: r.size(node, "dcp-size", 1), PCP: r.size(node, "pcp-size", 1),
	}
	if size := r.size(node, "dwdp-size", 1); size > 1 {
		w.DWDP = size
	}
	r.size(node, "gpus-per-worker", 1) // The row keeps it as written.
	return w
}

// size reads a number that is 1 when it is left out.
func (r *reader) size(node *yamldoc.Node, name string, least int) int {
	if value := node.Get(name); !value.Is(yamldoc.Null) {
		return r.bounded(name, value, least, maxParallel)
	}
	return 1
}

// require returns a field's value, or nil after recording that it is missing.
func (r *reader) require(node *yamldoc.Node, name string) *yamldoc.Node {
	value := node.Get(name)
	switch {
	case !node.Is(yamldoc.Map):
		r.failf(node.Line, "expected a mapping with %s, but found %s", name, node.Kind)
	case value.Is(yamldoc.Null):
		if r.err == nil {
			r.newShape = isNewShape(node, name)
		}
		if typo := words.Nearest(name, unknownFields(node)); typo != "" {
			r.failf(node.Get(typo).Line, "%s is missing; is %q a misspelling of it?", name, typo)
		}
		r.failf(node.Line, "%s is missing; add it", name)
	default:
		return value
	}
	return nil
}

func (r *reader) text(node *yamldoc.Node, name string) string {
	value := r.require(node, name)
	if value != nil && !value.IsScalar() {
		r.failf(value.Line, "%s must be text, but is %s", name, value.Kind)
	}
	return value.Scalar()
}

func (r *reader) flag(node *yamldoc.Node, name string) bool {
	value := node.Get(name)
	set, ok := value.Bool()
	if !ok && !value.Is(yamldoc.Null) {
		r.failf(value.Line, "%s must be true or false, but is %s", name, words.Clip(value.Canonical(), 40))
	}
	return set
}

func (r *reader) list(node *yamldoc.Node, name string) []*yamldoc.Node {
	value := node.Get(name)
	if !value.Is(yamldoc.Null) && !value.Is(yamldoc.List) {
		r.failf(value.Line, "%s must be a list, but is %s", name, value.Kind)
	}
	return value.Elements()
}

func (r *reader) number(node *yamldoc.Node, name string, most int) int {
	return r.bounded(name, r.require(node, name), 0, most)
}

func (r *reader) positive(node *yamldoc.Node, name string) int {
	return r.bounded(name, r.require(node, name), 1, maxNumber)
}

func (r *reader) bounded(name string, value *yamldoc.Node, least, most int) int {
	number, ok := value.Int()
	if value != nil && (!ok || number < least || number > most) {
		r.failf(value.Line, "%s must be a whole number from %d to %d, but is %s", name, least, most, words.Clip(value.Canonical(), 40))
	}
	return number
}
