package matrix

import (
	"cmp"
	"slices"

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

// reader understands one config in any schema. It is lenient: what a generator
// would refuse although its meaning is clear is left to Objections.
type reader struct {
	config *Config
	// fault is the first thing that could not be understood.
	fault *yamldoc.Error
}

func readConfig(path string, entry yamldoc.Field) (*Config, *yamldoc.Error) {
	c := &Config{Key: entry.Name, Path: path, Line: entry.Line, node: entry.Value}
	r := reader{config: c}
	r.entry(entry.Value)
	if r.fault != nil {
		c.Rows, c.Unreadable = nil, entry.Value.Canonical()+"\n"
	}
	return c, r.fault
}

func (r *reader) failf(line int, format string, args ...any) {
	if r.fault == nil {
		r.fault = yamldoc.Errorf(r.config.Path, line, "%s: "+format, append([]any{r.config.Key}, args...)...)
	}
}

func (r *reader) entry(node *yamldoc.Node) {
	c := r.config
	if !node.Is(yamldoc.Map) {
		r.failf(c.Line, "a config must be a mapping with image, model and so on, but this is %s", node.Kind)
		return
	}
	r.limitSize(node, node.Get("scenarios"), node.Get("seq-len-configs"))
	c.Image, c.Model, c.ModelPrefix = r.text(node, "image"), r.text(node, "model"), r.text(node, "model-prefix")
	c.Precision, c.Framework, c.Runner = r.text(node, "precision"), r.text(node, "framework"), r.text(node, "runner")
	c.Multinode, c.Disagg = r.flag(node, "multinode"), r.flag(node, "disagg")

	if scenarios := node.Get("scenarios"); !scenarios.Is(yamldoc.Null) {
		if !scenarios.Is(yamldoc.Map) {
			r.failf(scenarios.Line, "scenarios must be a mapping with %s or %s, but is %s", FixedLength, Agentic, scenarios.Kind)
		}
		for _, scenario := range Scenarios {
			r.groups(scenario, r.list(scenarios, scenario))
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
		workload := Workload{Scenario: scenario}
		if scenario == FixedLength {
			workload.ISL, workload.OSL = r.number(group, "isl", maxNumber), r.number(group, "osl", maxNumber)
		}
		r.limitSize(group, r.require(group, "search-space"))
		for _, node := range r.list(group, "search-space") {
			if r.limitSize(node); len(r.config.Rows) == maxRows {
				r.failf(node.Line, "there are more than %d rows; split the config", maxRows)
				return
			}
			r.config.Rows = append(r.config.Rows, r.row(workload, group, node))
		}
	}
}

// limitSize checks a mapping, less those of its values that hold rows.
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

	if r.config.Multinode {
		row.Prefill, row.Decode = r.pool(node, "prefill"), r.pool(node, "decode")
	} else {
		row.Server = r.worker(node)
	}

	list := r.list(node, "conc-list")
	if len(list) == 0 {
		row.concStart, row.concEnd = r.positive(node, "conc-start"), r.positive(node, "conc-end")
	}
	if len(list) > maxConcList {
		r.failf(node.Line, "conc-list has %d values; the most is %d", len(list), maxConcList)
	}
	for _, item := range list {
		row.concList = append(row.concList, r.bounded("conc-list", item, 1, maxNumber))
	}
	return row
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
	size := func(name string, least int) int {
		if value := node.Get(name); !value.Is(yamldoc.Null) {
			return r.bounded(name, value, least, maxParallel)
		}
		return 1
	}
	return Worker{
		Count: 1, TP: r.number(node, "tp", maxParallel), EP: size("ep", 0), DPAttn: r.flag(node, "dp-attn"),
		PP: size("pp", 1), DCP: size("dcp-size", 1), PCP: size("pcp-size", 1),
	}
}

// require returns a field's value, or nil after recording that it is missing.
func (r *reader) require(node *yamldoc.Node, name string) *yamldoc.Node {
	value := node.Get(name)
	switch {
	case !node.Is(yamldoc.Map):
		r.failf(node.Line, "expected a mapping with %s, but found %s", name, node.Kind)
	case value.Is(yamldoc.Null):
		var strays []string
		for _, field := range node.Fields {
			if !slices.Contains(knownFields, field.Name) {
				strays = append(strays, field.Name)
			}
		}
		if stray := words.Nearest(name, strays); stray != "" {
			r.failf(node.Get(stray).Line, "%s is missing; is %q a misspelling of it?", name, stray)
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
