// Package matrix turns master configs into points and jobs, as a repository's
// own generator does, and finds the generator commands that run given jobs.
//
// A key names one Config. A Row is one line of its search space, a Point is a
// row at one concurrency, and a Job is one entry of the generator's output.
// There is one model and one expansion; Dialect states how generators differ.
package matrix

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"sweepbot/internal/words"
	"sweepbot/internal/yamldoc"
)

// The scenarios.
const (
	FixedLength = "fixed-seq-len"
	Agentic     = "agentic-coding"
	Video       = "video-generation"
)

// Scenarios lists the scenarios in the order that they are expanded.
var Scenarios = []string{FixedLength, Agentic, Video}

// DefaultScenarios are those that a generator's command or a changelog entry means when it names none.
var DefaultScenarios = []string{FixedLength, Agentic}

// none is the value of spec-decoding and kv-offloading when they are off.
const none = "none"

// Config is one entry of a master file.
type Config struct {
	Key  string
	Path string
	Line int

	Image, Model, ModelPrefix, Precision, Framework string
	// Runner is a label of the runners file.
	Runner            string
	Multinode, Disagg bool
	Rows              []*Row
	// Opaque are the parts that cannot be expanded into points.
	Opaque []Opaque

	// Unreadable is set, to the entry's text or value, when an error keeps the config
	// from being read. It then has no rows and is compared as a whole.
	Unreadable string
	// Err is why it cannot be planned: it is unreadable, its file does not parse, or its key is not unique.
	Err *yamldoc.Error
	// unreadRecipes are the recipe files of an unreadable config.
	unreadRecipes []string

	node *yamldoc.Node
}

// Row is one item of a search space.
type Row struct {
	Shape
	Config *Config
	Line   int
	// Recipe is what its jobs run, and EvalRecipe what its evals run instead.
	Recipe, EvalRecipe RecipeRef

	// A row has either a list of concurrencies or a range.
	concList           []int
	concStart, concEnd int

	node *yamldoc.Node
	// group is the mapping that contains the search space.
	group *yamldoc.Node
}

// Shape is what distinguishes the rows of one config.
type Shape struct {
	Workload Workload `json:"workload"`
	// Server is set for a single-node row, Prefill and Decode otherwise. A video
	// row's GPUs are its server's TP, and a row with one worker has no Decode.Count.
	Server  Worker `json:"server,omitzero"`
	Prefill Worker `json:"prefill,omitzero"`
	Decode  Worker `json:"decode,omitzero"`

	SpecDecoding string `json:"spec_decoding"`
	KVOffloading string `json:"kv_offloading"`
	KVBackend    string `json:"kv_backend,omitempty"`
}

// Workload is the traffic that a benchmark serves.
type Workload struct {
	Scenario string `json:"scenario"`
	ISL      int    `json:"isl,omitempty"`
	OSL      int    `json:"osl,omitempty"`
	// Spec is the file of a video workload, and Set a part of that.
	Spec string `json:"spec,omitempty"`
	Set  string `json:"set,omitempty"`
}

// Worker is a pool of identical servers and how each is parallelised.
type Worker struct {
	Count  int  `json:"count"`
	TP     int  `json:"tp"`
	PP     int  `json:"pp"`
	DCP    int  `json:"dcp"`
	PCP    int  `json:"pcp"`
	EP     int  `json:"ep"`
	DPAttn bool `json:"dp_attn"`
	// DWDP is 0 unless it is above 1.
	DWDP int `json:"dwdp,omitempty"`
}

// Point is one row at one concurrency.
type Point struct {
	*Row
	Conc int
}

// Lengths maps the names of sequence lengths to their workloads.
var Lengths = map[string]Workload{
	"1k1k": {Scenario: FixedLength, ISL: 1024, OSL: 1024},
	"1k8k": {Scenario: FixedLength, ISL: 1024, OSL: 8192},
	"8k1k": {Scenario: FixedLength, ISL: 8192, OSL: 1024},
}

// String is "1k1k", "2000_1024", "agentic" or "video SPEC SET".
func (w Workload) String() string {
	if w.Scenario == Agentic {
		return "agentic"
	}
	if w.Scenario == Video {
		return "video " + w.specName() + " " + w.Set
	}
	for name, workload := range Lengths {
		if workload == w {
			return name
		}
	}
	return fmt.Sprintf("%d_%d", w.ISL, w.OSL)
}

func (w Workload) specName() string { return strings.TrimSuffix(w.Spec, path.Ext(w.Spec)) }

// gpusEach is the size of one server. EP and DCP share its GPUs.
func (w Worker) gpusEach() int { return w.TP * w.PP * w.PCP * max(w.DWDP, 1) }

// String is the parallelism of one server, such as "TP8/EP8/DPA".
func (w Worker) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "TP%d", w.TP)
	names := []string{"PP", "DCP", "PCP", "EP", "DWDP"}
	for i, size := range []int{w.PP, w.DCP, w.PCP, w.EP, w.DWDP} {
		if size > 1 {
			fmt.Fprintf(&text, "/%s%d", names[i], size)
		}
	}
	if w.DPAttn {
		text.WriteString("/DPA")
	}
	return text.String()
}

// IsMultinode reports whether the shape has prefill and decode workers.
func (s Shape) IsMultinode() bool { return s.Prefill != Worker{} }

// GPUs is how many GPUs a job of this shape uses. For multi-node jobs it is an
// estimate, since the launcher decides.
func (s Shape) GPUs() int {
	return s.Server.gpusEach() + s.Prefill.Count*s.Prefill.gpusEach() + s.Decode.Count*s.Decode.gpusEach()
}

// Layout describes everything but the workload, such as "TP8/EP8 mtp".
func (s Shape) Layout() string {
	if s.Workload.Scenario == Video {
		return words.Count(s.Server.TP, "GPU")
	}
	parts := []string{s.Server.String()}
	if s.IsMultinode() {
		parts[0] = fmt.Sprintf("%dP (%s)", s.Prefill.Count, s.Prefill)
	}
	if s.Decode.Count > 0 {
		parts = append(parts, fmt.Sprintf("+ %dD (%s)", s.Decode.Count, s.Decode))
	}
	if s.SpecDecoding != none {
		parts = append(parts, s.SpecDecoding)
	}
	if s.KVOffloading != none {
		parts = append(parts, "KV→"+cmp.Or(s.KVBackend, s.KVOffloading))
	}
	return strings.Join(parts, " ")
}

// pool is the mapping of a row's prefill or decode workers. A "worker" field serves as both.
func (r *Row) pool(role string) *yamldoc.Node { return cmp.Or(r.node.Get(role), r.node.Get("worker")) }

// mappings lists the YAML mappings whose fields apply to the row. Some may be nil.
func (r *Row) mappings() []*yamldoc.Node {
	return []*yamldoc.Node{r.Config.node, r.group, r.node, r.node.Get("prefill"), r.node.Get("decode"), r.node.Get("worker")}
}

// GPUs is how many GPUs a job of the row uses. It prefers gpus-per-worker where the row sets that.
func (r *Row) GPUs() int {
	if !r.IsMultinode() {
		return gpusOfWorker(r.Server, r.node)
	}
	return r.Prefill.Count*gpusOfWorker(r.Prefill, r.pool("prefill")) + r.Decode.Count*gpusOfWorker(r.Decode, r.pool("decode"))
}

func gpusOfWorker(w Worker, node *yamldoc.Node) int {
	if stated, ok := node.Get("gpus-per-worker").Int(); ok {
		return stated
	}
	return w.gpusEach()
}

// Concs lists the row's concurrencies. The caller must not change it.
func (r *Row) Concs() []int {
	if r.concList != nil {
		return r.concList
	}
	return steps(r.concStart, r.concEnd, defaultStep)
}

// steps lists start, start*step and so on. The last value is always end.
func steps(start, end, step int) []int {
	var values []int
	for value := start; value <= end; value = min(value*max(step, defaultStep), end) {
		values = append(values, value)
		if value == end {
			break
		}
	}
	return values
}

// Points lists every point of the config, each once, in the generator's order.
func (c *Config) Points() []Point {
	var points []Point
	for _, row := range c.Rows {
		concs := row.Concs()
		for i, conc := range concs {
			if !slices.Contains(concs[:i], conc) {
				points = append(points, Point{row, conc})
			}
		}
	}
	return points
}
