package matrix

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"sweepbot/internal/repo"
	"sweepbot/internal/yamldoc"
)

// EncodeJobs writes jobs as the generator prints them: one line of JSON in the
// style of Python's json.dumps.
func EncodeJobs(jobs []Job) []byte {
	out := []byte{'['}
	for i, job := range jobs {
		out = appendJSON(appendComma(out, i), job.Fields())
	}
	return append(out, ']')
}

// inherited is a field of the row or else of its config, or nil.
func (r *Row) inherited(name string) *yamldoc.Node {
	for _, node := range []*yamldoc.Node{r.node, r.Config.node} {
		if isSet(node, name) {
			return node.Get(name)
		}
	}
	return nil
}

// object builds a mapping field by field.
type object struct{ yamldoc.Node }

func (o *object) put(name string, value *yamldoc.Node) {
	if value != nil {
		o.Fields = append(o.Fields, yamldoc.Field{Name: name, Value: value})
	}
}

func text(value string) *yamldoc.Node { return &yamldoc.Node{Kind: yamldoc.String, Text: value} }

func number[N int | int64](value N) *yamldoc.Node {
	return &yamldoc.Node{Kind: yamldoc.Int, Text: strconv.FormatInt(int64(value), 10)}
}

func truth(value bool) *yamldoc.Node {
	return &yamldoc.Node{Kind: yamldoc.Bool, Text: strconv.FormatBool(value)}
}

// Fields lays the job out as the generator of its schema does, and so as the workflow's matrix holds it.
func (j Job) Fields() *yamldoc.Node {
	o := &object{yamldoc.Node{Kind: yamldoc.Map, Fields: make([]yamldoc.Field, 0, 24)}}
	later, agentic := j.dialect().Schema > SchemaOriginal, j.Workload.Scenario == Agentic
	o.put("image", text(j.Image))
	o.put("model", text(j.Model))
	if later {
		o.put("model-prefix", text(j.ModelPrefix))
	}
	o.put("precision", text(j.Precision))
	o.put("framework", text(j.Framework))
	o.put("runner", text(j.Runner))
	if j.Workload.Scenario == Video {
		j.putVideo(o)
		return &o.Node
	}
	if !agentic {
		o.put("isl", number(j.Workload.ISL))
		o.put("osl", number(j.Workload.OSL))
	}
	if j.IsMultinode() {
		j.putPools(o)
	} else {
		j.putServer(o)
	}
	j.putRecipes(o)
	if agentic {
		o.put("kv-offloading", text(j.KVOffloading))
		if j.row != nil && j.dialect().hasHostMemory(j.row) {
			o.put("total-cpu-dram-gb", number(j.dramGB))
		}
		o.put("duration", number(agenticSeconds))
	}
	o.put("exp-name", text(j.ExpName))
	if later && (!agentic || j.IsMultinode()) {
		o.put("disagg", truth(j.row != nil && j.row.Config.Disagg))
	}
	if agentic {
		o.put("scenario-type", text(Agentic))
	} else if later {
		o.put("run-eval", truth(j.RunEval))
	}
	if j.row != nil && j.dialect().Schema == SchemaScenarios {
		for _, name := range []string{"kv-offload-backend", "router", "kv-p2p-transfer"} {
			o.put(name, j.row.inherited(name))
		}
	}
	if j.nodeCount > 0 {
		o.put("node-count", number(j.nodeCount))
	}
	j.putEvals(o)
	return &o.Node
}

// dialect is the zero value for a stored job.
func (j *Job) dialect() *Dialect {
	if j.generator == nil {
		return &Dialect{}
	}
	return &j.generator.Dialect
}

func numbers(values []int) *yamldoc.Node {
	list := &yamldoc.Node{Kind: yamldoc.List}
	for _, value := range values {
		list.Items = append(list.Items, number(value))
	}
	return list
}

func (j *Job) putVideo(o *object) {
	o.put("gpus", number(j.Server.TP))
	o.put("conc-list", numbers(j.Concs))
	o.put("spec", text(j.Workload.Spec))
	o.put("set", text(j.Workload.Set))
	j.putRecipes(o)
	o.put("exp-name", text(j.ExpName))
	o.put("scenario-type", text(Video))
}

// putRecipes adds the recipes, as paths from the project, and the switches that choose their telemetry.
func (j *Job) putRecipes(o *object) {
	if j.row == nil {
		return
	}
	put := func(name string, ref RecipeRef) {
		if ref.Path != "" {
			o.put(name, text(strings.TrimSuffix(j.generator.Project.Relative(ref.Path)+":"+ref.Selector, ":")))
		}
	}
	put("srt-recipe", j.row.Recipe)
	put("eval-srt-recipe", j.row.EvalRecipe)
	for _, name := range []string{"power", "cpu-power"} {
		if j.row.node.Get(name).IsTrue() {
			o.put(name, truth(true))
		}
	}
	if !j.EvalOnly && (j.row.node.Get("require-power").IsTrue() || j.row.group.Get("require-power").IsTrue()) {
		o.put("require-power", truth(true))
	}
}

// asWritten is the row's own text for a field, which the generator copies
// (tp: "8" stays a string), or else the value that was understood.
func (j *Job) asWritten(name string, understood *yamldoc.Node) *yamldoc.Node {
	if j.row != nil && j.Server == j.row.Server && isSet(j.row.node, name) {
		return j.row.node.Get(name)
	}
	return understood
}

func (j *Job) putServer(o *object) {
	if j.row != nil {
		o.put("gpus-per-worker", j.row.node.Get("gpus-per-worker"))
	}
	o.put("tp", j.asWritten("tp", number(j.Server.TP)))
	if j.dialect().Schema == SchemaScenarios {
		o.put("pp", number(j.Server.PP))
		o.put("dcp-size", number(j.Server.DCP))
		o.put("pcp-size", number(j.Server.PCP))
	}
	if j.Workload.Scenario == FixedLength {
		o.put("conc", number(j.Concs[0]))
		o.put("max-model-len", number(j.maxModelLen))
	}
	o.put("ep", j.asWritten("ep", number(j.Server.EP)))
	o.put("dp-attn", j.asWritten("dp-attn", truth(j.Server.DPAttn)))
	if j.dialect().Schema > SchemaOriginal {
		o.put("spec-decoding", text(j.SpecDecoding))
	}
	if j.Workload.Scenario == Agentic {
		o.put("conc", number(j.Concs[0]))
	}
}

func (j *Job) putPools(o *object) {
	o.put("spec-decoding", text(j.SpecDecoding))
	for _, role := range []string{"prefill", "decode"} {
		pool := j.row.poolFields(role)
		for _, name := range []string{"pp", "dcp-size", "pcp-size"} {
			if j.dialect().Schema == SchemaScenarios && pool.Get(name) == nil {
				pool.put(name, number(1))
			}
		}
		o.put(role, &pool.Node)
	}
	o.put("conc", numbers(j.Concs))
	if j.Workload.Scenario == FixedLength {
		o.put("max-model-len", number(j.maxModelLen))
	}
}

// poolFields copies a row's prefill or decode workers. One worker is a prefill pool, beside an empty decode pool.
func (r *Row) poolFields(role string) *object {
	if written := r.node.Get(role); written != nil {
		return &object{yamldoc.Node{Kind: yamldoc.Map, Fields: slices.Clip(written.Fields)}}
	}
	pool := &object{yamldoc.Node{Kind: yamldoc.Map}}
	if role == "prefill" {
		pool.put("num-worker", number(r.Prefill.Count))
	} else {
		pool.put("num-worker", number(0))
	}
	for _, field := range r.pool(role).Entries() {
		if field.Name != "num-worker" && (role == "prefill" || field.Name != "additional-settings") {
			pool.put(field.Name, field.Value)
		}
	}
	return pool
}

func (j *Job) putEvals(o *object) {
	if j.evalsMarked && j.Workload.Scenario == Agentic {
		o.put("run-eval", truth(j.RunEval))
	}
	if j.RunEval && j.dialect().agenticEvals == repo.AgenticEvalsByDefault {
		framework, suite, _ := strings.Cut(cmp.Or(j.EvalSuite, usualEvalFramework), "/")
		o.put("eval-framework", text(framework))
		o.put("eval-suite", text(suite))
	}
	if j.EvalConc > 0 {
		o.put("eval-conc", number(j.EvalConc))
	}
	if j.evalAllConcs {
		o.put("eval-all-concs", truth(true))
	}
	if j.EvalOnly {
		o.put("eval-only", truth(true))
	}
}

func appendJSON(out []byte, node *yamldoc.Node) []byte {
	switch node.Kind {
	case yamldoc.Null:
		return append(out, "null"...)
	case yamldoc.Bool, yamldoc.Int:
		return append(out, node.Text...)
	case yamldoc.Float:
		value, _ := strconv.ParseFloat(node.Text, 64) // Out of range gives an infinity, which JSON lacks.
		return strconv.AppendFloat(out, max(-math.MaxFloat64, min(value, math.MaxFloat64)), 'g', -1, 64)
	case yamldoc.List:
		out = append(out, '[')
		for i, item := range node.Items {
			out = appendJSON(appendComma(out, i), item)
		}
		return append(out, ']')
	case yamldoc.Map:
		out = append(out, '{')
		for i, field := range node.Fields {
			out = appendJSON(append(appendString(appendComma(out, i), field.Name), ": "...), field.Value)
		}
		return append(out, '}')
	}
	return appendString(out, node.Text)
}

func appendComma(out []byte, index int) []byte {
	if index > 0 {
		return append(out, ", "...)
	}
	return out
}

// appendString writes ASCII alone, so that the length in bytes is the length
// in characters that GitHub limits.
func appendString(out []byte, value string) []byte {
	out = append(out, '"')
	for _, r := range value {
		switch {
		case r == '"' || r == '\\':
			out = append(out, '\\', byte(r))
		case r >= ' ' && r <= '~':
			out = append(out, byte(r))
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				out = fmt.Appendf(out, `\u%04x`, unit)
			}
		}
	}
	return append(out, '"')
}
