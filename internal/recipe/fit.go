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

// Fitting keeps the variants that a point may take. It applies only the tests
// that are certain, so several can remain where the launcher would find one.
// If none does, the error tells why the nearest fails.
func Fitting(variants []Variant, point Point) ([]Variant, error) {
	var fitting []Variant
	var nearest Variant
	var fewest []string
	for _, variant := range variants {
		misfits := point.misfits(variant.Root)
		if misfits == nil {
			fitting = append(fitting, variant)
		} else if fewest == nil || len(misfits) < len(fewest) {
			nearest, fewest = variant, misfits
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

// test is one value of a recipe, and what the point needs it to be.
type test struct{ name, has, needs string }

func (p Point) misfits(recipe *yamldoc.Node) []string {
	env := recipe.Get("benchmark").Get("env")
	engine := cmp.Or(recipe.Get("engine").Get("type").Scalar(), recipe.Get("engine").Scalar())
	tests := []test{
		{"CONC", env.Get("CONC").Scalar(), strconv.Itoa(p.Conc)},
		{"KV_OFFLOADING", env.Get("KV_OFFLOADING").Scalar(), p.KVOffloading},
		{"TOTAL_CPU_DRAM_GB", env.Get("TOTAL_CPU_DRAM_GB").Scalar(), p.HostMemoryGB},
		{"engine", engine, engines[p.Framework]},
	}
	var misfits []string
	for _, t := range append(tests, p.parallelismTests(engine, recipe.Get("roles").Get("agg"))...) {
		if t.has != "" && t.needs != "" && t.has != t.needs {
			misfits = append(misfits, fmt.Sprintf("%s %s, not %s", t.name, words.Clip(t.has, 40), t.needs))
		}
	}
	return misfits
}

// engines maps the frameworks whose recipes are known to their engines.
var engines = map[string]string{"sglang": "sglang", "vllm": "vllm", "trt": "trtllm", "atom": "atom", "tokenspeed": "tokenspeed"}

func (p Point) parallelismTests(engine string, role *yamldoc.Node) []test {
	a := arguments{role.Get("args")}
	replicas := a.size("data-parallel-size")
	switch engine {
	case "sglang":
		needed := 1
		if p.DPAttention {
			needed = p.TP
		}
		return []test{
			a.given("data-parallel-size", needed),
			a.given("tensor-parallel-size", p.TP),
			number("expert-parallel-size", a.size("expert-parallel-size", "ep-size"), p.EP),
			number("decode-context-parallel-size", a.size("decode-context-parallel-size", "dcp-size"), p.DCP),
			a.flag("enable-dp-attention", p.DPAttention),
		}
	case "vllm":
		return []test{
			number("tensor × data parallel size", a.size("tensor-parallel-size")*replicas, p.TP),
			number("decode-context-parallel-size", a.size("decode-context-parallel-size"), p.DCP),
			truth("data parallelism", replicas > 1, p.DPAttention),
			a.flag("enable-expert-parallel", p.EP > 1),
		}
	case "trtllm":
		return []test{
			a.given("tensor_parallel_size", p.TP),
			a.given("moe_expert_parallel_size", p.EP),
			a.flag("enable_attention_dp", p.DPAttention),
		}
	case "atom":
		return []test{
			arguments{role}.given("gpus", p.TP),
			number("decode-context-parallel-size", a.size("decode-context-parallel-size"), p.DCP),
			a.flag("enable-expert-parallel", p.EP > 1),
			a.flag("enable-dp-attention", p.DPAttention),
		}
	case "tokenspeed":
		tests := []test{truth("data parallelism", replicas > 1, p.DPAttention), a.given("ep-size", p.EP)}
		if a.Get("attn-tp-size") != nil {
			tests = append(tests, number("attention × data parallel size", a.size("attn-tp-size")*replicas, p.TP))
		}
		return tests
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

// given tests an argument only where the recipe has it.
func (a arguments) given(name string, needs int) test {
	return test{name, a.Get(name).Scalar(), strconv.Itoa(needs)}
}

func (a arguments) flag(name string, needs bool) test {
	return truth(name, a.Get(name).IsTrue(), needs)
}

func number(name string, has, needs int) test {
	return test{name, strconv.Itoa(has), strconv.Itoa(needs)}
}

func truth(name string, has, needs bool) test {
	return test{name, strconv.FormatBool(has), strconv.FormatBool(needs)}
}

// Speculates reports whether a single-node recipe seems to draft tokens.
func Speculates(recipe *yamldoc.Node) bool {
	// A variant that no longer drafts may keep the label of its row.
	if label := recipe.Get("benchmark").Get("env").Get("SPEC_DECODING").Scalar(); label != "" && label != "none" {
		return true
	}
	args := recipe.Get("roles").Get("agg").Get("args")
	return slices.ContainsFunc([]string{"speculative-algorithm", "speculative-config", "speculative_config", "method"},
		func(name string) bool { return !args.Get(name).Is(yamldoc.Null) })
}
