package matrix

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"unicode/utf16"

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
	later, agentic := j.schema > SchemaOriginal, j.Workload.Scenario == Agentic
	o.put("image", text(j.Image))
	o.put("model", text(j.Model))
	if later {
		o.put("model-prefix", text(j.ModelPrefix))
	}
	o.put("precision", text(j.Precision))
	o.put("framework", text(j.Framework))
	o.put("runner", text(j.Runner))
	if !agentic {
		o.put("isl", number(j.Workload.ISL))
		o.put("osl", number(j.Workload.OSL))
	}
	if j.IsMultinode() {
		j.putPools(o)
	} else {
		j.putServer(o)
	}
	if agentic {
		o.put("kv-offloading", text(j.KVOffloading))
		o.put("total-cpu-dram-gb", number(j.dramGB))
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
	if j.row != nil && j.schema == SchemaScenarios {
		for _, name := range []string{"kv-offload-backend", "router", "kv-p2p-transfer"} {
			o.put(name, j.row.inherited(name))
		}
	}
	j.putEvals(o)
	return &o.Node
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
	o.put("tp", j.asWritten("tp", number(j.Server.TP)))
	if j.schema == SchemaScenarios {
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
	if j.schema > SchemaOriginal {
		o.put("spec-decoding", text(j.SpecDecoding))
	}
	if j.Workload.Scenario == Agentic {
		o.put("conc", number(j.Concs[0]))
	}
}

func (j *Job) putPools(o *object) {
	o.put("spec-decoding", text(j.SpecDecoding))
	for _, role := range []string{"prefill", "decode"} {
		pool := &object{*j.row.node.Get(role)}
		pool.Fields = slices.Clip(pool.Fields)
		for _, name := range []string{"pp", "dcp-size", "pcp-size"} {
			if j.schema == SchemaScenarios && pool.Get(name) == nil {
				pool.put(name, number(1))
			}
		}
		o.put(role, &pool.Node)
	}
	concs := &yamldoc.Node{Kind: yamldoc.List}
	for _, conc := range j.Concs {
		concs.Items = append(concs.Items, number(conc))
	}
	o.put("conc", concs)
	if j.Workload.Scenario == FixedLength {
		o.put("max-model-len", number(j.maxModelLen))
	}
}

func (j *Job) putEvals(o *object) {
	if j.evalsMarked && j.Workload.Scenario == Agentic {
		o.put("run-eval", truth(j.RunEval))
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
