package recipe

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"sweepbot/internal/words"
	"sweepbot/internal/yamldoc"
)

// Point is what a single-node job asks of its recipe.
type Point struct {
	Framework    string
	TP, EP, DCP  int
	DPAttention  bool
	Speculates   bool
	Conc         int
	KVOffloading string
	// HostMemoryGB is "" where jobs get no budget of host memory.
	HostMemoryGB string
}

// Fitting keeps the variants that a point may run. It only applies the checks that
// are certain, so several can remain where the launcher would find one.
// If none remains, the error explains why the closest variant does not fit.
func Fitting(variants []Variant, point Point) ([]Variant, error) {
	var fitting []Variant
	var nearest Variant
	var fewest []string
	for _, variant := range variants {
		mismatches := point.mismatches(variant.Root)
		if mismatches == nil {
			fitting = append(fitting, variant)
		} else if fewest == nil || len(mismatches) < len(fewest) {
			nearest, fewest = variant, mismatches
		}
	}
	if fitting == nil {
		return nil, fmt.Errorf("no variant fits concurrency %d: %s has %s; add one, or change the row",
			point.Conc, cmp.Or(nearest.Name, "the recipe"), words.Join(fewest, " and "))
	}
	// Which arguments turn speculation on is not certain, so it only breaks a tie.
	agreeing := slices.DeleteFunc(slices.Clone(fitting), func(v Variant) bool { return Speculates(v.Root) != point.Speculates })
	if len(agreeing) > 0 {
		return agreeing, nil
	}
	return fitting, nil
}

// check pairs a recipe's value with the value that the point needs.
type check struct{ name, got, want string }

func (p Point) mismatches(recipe *yamldoc.Node) []string {
	env := recipe.Get("benchmark").Get("env")
	engine := cmp.Or(recipe.Get("engine").Get("type").Scalar(), recipe.Get("engine").Scalar())
	checks := []check{
		{"CONC", env.Get("CONC").Scalar(), strconv.Itoa(p.Conc)},
		{"KV_OFFLOADING", env.Get("KV_OFFLOADING").Scalar(), p.KVOffloading},
		{"TOTAL_CPU_DRAM_GB", env.Get("TOTAL_CPU_DRAM_GB").Scalar(), p.HostMemoryGB},
		{"engine", engine, engines[p.Framework]},
	}
	var mismatches []string
	for _, c := range append(checks, p.parallelismChecks(engine, recipe.Get("roles").Get("agg"))...) {
		if c.got != "" && c.want != "" && c.got != c.want {
			mismatches = append(mismatches, fmt.Sprintf("%s %s, not %s", c.name, words.Clip(c.got, 40), c.want))
		}
	}
	return mismatches
}

// engines maps the frameworks whose recipes are known to their engines.
var engines = map[string]string{"sglang": "sglang", "vllm": "vllm", "trt": "trtllm", "atom": "atom", "tokenspeed": "tokenspeed"}

func (p Point) parallelismChecks(engine string, role *yamldoc.Node) []check {
	a := arguments{role.Get("args")}
	replicas := a.size("data-parallel-size")
	switch engine {
	case "sglang":
		needed := 1
		if p.DPAttention {
			needed = p.TP
		}
		return []check{
			a.checkIfSet("data-parallel-size", needed),
			a.checkIfSet("tensor-parallel-size", p.TP),
			intCheck("expert-parallel-size", a.size("expert-parallel-size", "ep-size"), p.EP),
			intCheck("decode-context-parallel-size", a.size("decode-context-parallel-size", "dcp-size"), p.DCP),
			a.checkFlag("enable-dp-attention", p.DPAttention),
		}
	case "vllm":
		return []check{
			intCheck("tensor × data parallel size", a.size("tensor-parallel-size")*replicas, p.TP),
			intCheck("decode-context-parallel-size", a.size("decode-context-parallel-size"), p.DCP),
			boolCheck("data parallelism", replicas > 1, p.DPAttention),
			a.checkFlag("enable-expert-parallel", p.EP > 1),
		}
	case "trtllm":
		return []check{
			a.checkIfSet("tensor_parallel_size", p.TP),
			a.checkIfSet("moe_expert_parallel_size", p.EP),
			a.checkFlag("enable_attention_dp", p.DPAttention),
		}
	case "atom":
		return []check{
			arguments{role}.checkIfSet("gpus", p.TP),
			intCheck("decode-context-parallel-size", a.size("decode-context-parallel-size"), p.DCP),
			a.checkFlag("enable-expert-parallel", p.EP > 1),
			a.checkFlag("enable-dp-attention", p.DPAttention),
		}
	case "tokenspeed":
		checks := []check{boolCheck("data parallelism", replicas > 1, p.DPAttention), a.checkIfSet("ep-size", p.EP)}
		if a.Get("attn-tp-size") != nil {
			checks = append(checks, intCheck("attention × data parallel size", a.size("attn-tp-size")*replicas, p.TP))
		}
		return checks
	}
	return nil
}

// arguments are those of a server.
type arguments struct{ *yamldoc.Node }

// size is the first of some arguments that is a number, or else 1.
func (a arguments) size(names ...string) int {
	for _, name := range names {
		if value, ok := a.Get(name).Int(); ok {
			return value
		}
	}
	return 1
}

// checkIfSet compares an argument only if the recipe sets it.
func (a arguments) checkIfSet(name string, want int) check {
	return check{name, a.Get(name).Scalar(), strconv.Itoa(want)}
}

func (a arguments) checkFlag(name string, want bool) check {
	return boolCheck(name, a.Get(name).IsTrue(), want)
}

func intCheck(name string, got, want int) check {
	return check{name, strconv.Itoa(got), strconv.Itoa(want)}
}

func boolCheck(name string, got, want bool) check {
	return check{name, strconv.FormatBool(got), strconv.FormatBool(want)}
}

// Speculates reports whether a single-node recipe seems to use speculative decoding.
func Speculates(recipe *yamldoc.Node) bool {
	// A variant that no longer speculates may keep the label of its row.
	if label := recipe.Get("benchmark").Get("env").Get("SPEC_DECODING").Scalar(); label != "" && label != "none" {
		return true
	}
	args := recipe.Get("roles").Get("agg").Get("args")
	return slices.ContainsFunc([]string{"speculative-algorithm", "speculative-config", "speculative_config", "method"},
		func(name string) bool { return !args.Get(name).Is(yamldoc.Null) })
}
