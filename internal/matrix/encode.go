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

func stringNode(value string) *yamldoc.Node { return &yamldoc.Node{Kind: yamldoc.String, Text: value} }

func intNode[N int | int64](value N) *yamldoc.Node {
	return &yamldoc.Node{Kind: yamldoc.Int, Text: strconv.FormatInt(int64(value), 10)}
}

func boolNode(value bool) *yamldoc.Node {
	return &yamldoc.Node{Kind: yamldoc.Bool, Text: strconv.FormatBool(value)}
}

// Fields is the job as its generator prints it, which is also how the workflow's matrix sees it.
func (j Job) Fields() *yamldoc.Node {
	o := &object{yamldoc.Node{Kind: yamldoc.Map, Fields: make([]yamldoc.Field, 0, 24)}}
	afterOriginal, agentic := j.dialect().Schema > SchemaOriginal, j.Workload.Scenario == Agentic
	o.put("image", stringNode(j.Image))
	o.put("model", stringNode(j.Model))
	if afterOriginal {
		o.put("model-prefix", stringNode(j.ModelPrefix))
	}
	o.put("precision", stringNode(j.Precision))
	o.put("framework", stringNode(j.Framework))
	o.put("runner", stringNode(j.Runner))
	if j.Workload.Scenario == Video {
		j.putVideo(o)
		return &o.Node
	}
	if !agentic {
		o.put("isl", intNode(j.Workload.ISL))
		o.put("osl", intNode(j.Workload.OSL))
	}
	if j.IsMultinode() {
		j.putPools(o)
	} else {
		j.putServer(o)
	}
	j.putRecipes(o)
	if agentic {
		o.put("kv-offloading", stringNode(j.KVOffloading))
		if j.row != nil && j.dialect().hasHostMemory(j.row) {
			o.put("total-cpu-dram-gb", intNode(j.dramGB))
		}
		o.put("duration", intNode(agenticSeconds))
	}
	o.put("exp-name", stringNode(j.ExpName))
	if afterOriginal && (!agentic || j.IsMultinode()) {
		o.put("disagg", boolNode(j.row != nil && j.row.Config.Disagg))
	}
	if agentic {
		o.put("scenario-type", stringNode(Agentic))
	} else if afterOriginal {
		o.put("run-eval", boolNode(j.RunEval))
	}
	if j.row != nil && j.dialect().Schema == SchemaScenarios {
		for _, name := range []string{"kv-offload-backend", "router", "kv-p2p-transfer"} {
			o.put(name, j.row.inherited(name))
		}
	}
	if j.nodeCount > 0 {
		o.put("node-count", intNode(j.nodeCount))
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

func intListNode(values []int) *yamldoc.Node {
	list := &yamldoc.Node{Kind: yamldoc.List}
	for _, value := range values {
		list.Items = append(list.Items, intNode(value))
	}
	return list
}

func (j *Job) putVideo(o *object) {
	o.put("gpus", intNode(j.Server.TP))
	o.put("conc-list", intListNode(j.Concs))
	o.put("spec", stringNode(j.Workload.Spec))
	o.put("set", stringNode(j.Workload.Set))
	j.putRecipes(o)
	o.put("exp-name", stringNode(j.ExpName))
	o.put("scenario-type", stringNode(Video))
}

// putRecipes adds the recipes, as paths from the project, and the switches that choose their telemetry.
func (j *Job) putRecipes(o *object) {
	if j.row == nil {
		return
	}
	put := func(name string, ref RecipeRef) {
		if ref.Path != "" {
			o.put(name, stringNode(strings.TrimSuffix(j.generator.Project.Relative(ref.Path)+":"+ref.Selector, ":")))
		}
	}
	put("srt-recipe", j.row.Recipe)
	put("eval-srt-recipe", j.row.EvalRecipe)
	for _, name := range []string{"power", "cpu-power"} {
		if j.row.node.Get(name).IsTrue() {
			o.put(name, boolNode(true))
		}
	}
	if !j.EvalOnly && (j.row.node.Get("require-power").IsTrue() || j.row.group.Get("require-power").IsTrue()) {
		o.put("require-power", boolNode(true))
	}
}

// asWritten is a field as the row writes it, because the generator copies it verbatim
// (tp: "8" stays a string). If the row does not set it, it is the parsed value.
func (j *Job) asWritten(name string, parsed *yamldoc.Node) *yamldoc.Node {
	if j.row != nil && j.Server == j.row.Server && isSet(j.row.node, name) {
		return j.row.node.Get(name)
	}
	return parsed
}

func (j *Job) putServer(o *object) {
	if j.row != nil {
		o.put("gpus-per-worker", j.row.node.Get("gpus-per-worker"))
	}
	o.put("tp", j.asWritten("tp", intNode(j.Server.TP)))
	if j.dialect().Schema == SchemaScenarios {
		o.put("pp", intNode(j.Server.PP))
		o.put("dcp-size", intNode(j.Server.DCP))
		o.put("pcp-size", intNode(j.Server.PCP))
	}
	if j.Workload.Scenario == FixedLength {
		o.put("conc", intNode(j.Concs[0]))
		o.put("max-model-len", intNode(j.maxModelLen))
	}
	o.put("ep", j.asWritten("ep", intNode(j.Server.EP)))
	o.put("dp-attn", j.asWritten("dp-attn", boolNode(j.Server.DPAttn)))
	if j.dialect().Schema > SchemaOriginal {
		o.put("spec-decoding", stringNode(j.SpecDecoding))
	}
	if j.Workload.Scenario == Agentic {
		o.put("conc", intNode(j.Concs[0]))
	}
}

func (j *Job) putPools(o *object) {
	o.put("spec-decoding", stringNode(j.SpecDecoding))
	for _, role := range []string{"prefill", "decode"} {
		pool := j.row.poolFields(role)
		for _, name := range []string{"pp", "dcp-size", "pcp-size"} {
			if j.dialect().Schema == SchemaScenarios && pool.Get(name) == nil {
				pool.put(name, intNode(1))
			}
		}
		o.put(role, &pool.Node)
	}
	o.put("conc", intListNode(j.Concs))
	if j.Workload.Scenario == FixedLength {
		o.put("max-model-len", intNode(j.maxModelLen))
	}
}

// poolFields copies a row's prefill or decode workers. One worker is a prefill pool, beside an empty decode pool.
func (r *Row) poolFields(role string) *object {
	if written := r.node.Get(role); written != nil {
		return &object{yamldoc.Node{Kind: yamldoc.Map, Fields: slices.Clip(written.Fields)}}
	}
	pool := &object{yamldoc.Node{Kind: yamldoc.Map}}
	if role == "prefill" {
		pool.put("num-worker", intNode(r.Prefill.Count))
	} else {
		pool.put("num-worker", intNode(0))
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
		o.put("run-eval", boolNode(j.RunEval))
	}
	if j.RunEval && j.dialect().agenticEvals == repo.AgenticEvalsByDefault {
		framework, suite, _ := strings.Cut(cmp.Or(j.EvalSuite, defaultEvalFramework), "/")
		o.put("eval-framework", stringNode(framework))
		o.put("eval-suite", stringNode(suite))
	}
	if j.EvalConc > 0 {
		o.put("eval-conc", intNode(j.EvalConc))
	}
	if j.evalAllConcs {
		o.put("eval-all-concs", boolNode(true))
	}
	if j.EvalOnly {
		o.put("eval-only", boolNode(true))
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
