package recipe_test

import (
	"strings"
	"testing"

	"sweepbot/internal/recipe"
	"sweepbot/internal/yamldoc"
)

func parse(t *testing.T, text string) *yamldoc.Node {
	t.Helper()
	node, fault := yamldoc.Parse("recipe.yaml", []byte(text))
	if fault != nil {
		t.Fatal(fault)
	}
	return node
}

func TestVariants(t *testing.T) {
	const shared = "{client: {command: run, type: custom}}"
	const client = "client: {command: run, type: custom}"
	for name, c := range map[string]struct{ file, selector, want string }{
		"a plain recipe lies over the block":  {"{a: 1}", "", " {a: 1, " + client + "}"},
		"its null wins over the block":        {"{client: {type: null}}", "", " {client: {command: run, type: null}}"},
		"an override merges mappings":         {"{base: {m: {a: 1, b: 2}}, override_x: {m: {b: 3}}}", "override_x", "override_x {" + client + ", m: {a: 1, b: 3}}"},
		"an override replaces a list":         {"{base: {l: [1, 2]}, override_x: {l: [3]}}", "", "override_x {" + client + ", l: [3]}"},
		"its null deletes, the block's too":   {"{base: {a: 1}, override_x: {a: null, client: {type: ~}}}", "", "override_x {client: {command: run}}"},
		"the base only when it is named":      {"{base: {a: 1}, override_x: {a: 2}}", "base", "base {a: 1, " + client + "}"},
		"the schema is inherited":             {"{schema: 2, base: {}, override_x: {client: ~}}", "", "override_x {schema: 2}"},
		"a zip group has a variant an item":   {"{base: {client: ~}, zip_override_z: {a: [1, 2], m: {b: [7], c: 9}}}", "", "zip_override_z[0] {a: 1, m: {b: 7, c: 9}}|zip_override_z[1] {a: 2, m: {b: 7, c: 9}}"},
		"a null item deletes":                 {"{base: {a: 5, client: ~}, zip_override_z: {a: [1, null]}}", "zip_override_z[1]", "zip_override_z[1] {}"},
		"an item can be a list":               {"{base: {client: ~}, zip_override_z: {a: [[1, 2], [3]]}}", "zip_override_z[0]", "zip_override_z[0] {a: [1, 2]}"},
		"a broken block stops no other":       {"{base: {}, override_x: {client: ~}, zip_override_z: {a: []}}", "override_x", "override_x {}"},
		"columns of different lengths":        {"{base: {}, zip_override_z: {a: [1, 2], b: [1, 2, 3]}}", "", "error: zip_override_z has lists of 2 and 3 items"},
		"no column":                           {"{base: {}, zip_override_z: {a: 1}}", "", "error: zip_override_z needs at least one list"},
		"an index past the end":               {"{base: {}, zip_override_z: {a: [1, 2]}}", "zip_override_z[2]", "error: zip_override_z has only 2 variants"},
		"an index past any number":            {"{base: {}, zip_override_z: {a: [1]}}", "zip_override_z[99999999999999999999]", "error: zip_override_z has only 1 variant"},
		"a zip group with no index":           {"{base: {}, zip_override_z: {a: [1]}}", "zip_override_z", `error: "zip_override_z" is not a selector`},
		"a misspelt selector":                 {"{base: {}, override_fast: {}}", "override_fsat", `error: it has no override_fsat; did you mean "override_fast"?`},
		"a selector for a plain recipe":       {"{a: 1}", "base", "error: it has no base"},
		"only a base":                         {"{base: {}}", "", "error: it has only a base"},
		"an empty file":                       {"", "", "error: a recipe must be a mapping"},
		"a field that is written twice":       {"m:\n  a: 1\n  a: 2\n", "", "error: a is written twice, the second time on line 3"},
		"more variants than anybody can mean": {"{base: {b: [" + strings.Repeat("1, ", 2000) + "]}, zip_override_z: {a: [" + strings.Repeat("1, ", 999) + "]}}", "", "error: it resolves to more than 16 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			variants, err := recipe.Variants(parse(t, c.file), c.selector, parse(t, shared))
			if err != nil {
				if got := "error: " + err.Error(); !strings.HasPrefix(got, c.want) || !strings.HasPrefix(c.want, "error") {
					t.Errorf("got %s\nwant %s", got, c.want)
				}
				return
			}
			var got []string
			for _, variant := range variants {
				got = append(got, variant.Name+" "+variant.Root.Canonical())
			}
			if strings.Join(got, "|") != c.want {
				t.Errorf("got %s\nwant %s", strings.Join(got, "|"), c.want)
			}
		})
	}
}

func TestFitting(t *testing.T) {
	args := func(text string) string { return "{roles: {agg: {args: {" + text + "}}}}" }
	env := func(text string) string { return "{benchmark: {env: {" + text + "}}}" }
	for name, c := range map[string]struct {
		engine, a, b string
		point        recipe.Point
		want         string
	}{
		"concurrency, as text":      {"sglang", env("CONC: '4'"), env("CONC: 8"), recipe.Point{Conc: 8}, "b"},
		"offloading":                {"vllm", env("KV_OFFLOADING: none"), env("KV_OFFLOADING: dram"), recipe.Point{KVOffloading: "dram"}, "b"},
		"host memory":               {"vllm", env("TOTAL_CPU_DRAM_GB: 9"), env("TOTAL_CPU_DRAM_GB: 7"), recipe.Point{HostMemoryGB: "9"}, "a"},
		"sglang's tp":               {"sglang", args("tensor-parallel-size: 4"), args("tensor-parallel-size: 8"), recipe.Point{TP: 4}, "a"},
		"sglang's ep, either name":  {"sglang", args(""), args("ep-size: 8"), recipe.Point{EP: 8}, "b"},
		"sglang's replicas":         {"sglang", args("data-parallel-size: 4"), args(""), recipe.Point{}, "b"},
		"sglang's dp attention":     {"sglang", args("enable-dp-attention: true"), args(""), recipe.Point{DPAttention: true}, "a"},
		"vllm multiplies its sizes": {"vllm", args("tensor-parallel-size: 8"), args("data-parallel-size: 8"), recipe.Point{TP: 8, DPAttention: true}, "b"},
		"vllm's experts":            {"vllm", args("enable-expert-parallel: true"), args(""), recipe.Point{}, "b"},
		"trtllm":                    {"{type: trtllm}", args("moe_expert_parallel_size: 2"), args("moe_expert_parallel_size: 4"), recipe.Point{Framework: "trt", EP: 4}, "b"},
		"atom's GPUs":               {"atom", "{roles: {agg: {gpus: 4}}}", "{roles: {agg: {gpus: 8}}}", recipe.Point{TP: 8}, "b"},
		"tokenspeed":                {"tokenspeed", args("attn-tp-size: 2"), args("attn-tp-size: 4"), recipe.Point{TP: 4}, "b"},
		"context parallelism":       {"sglang", args(""), args("dcp-size: 2"), recipe.Point{DCP: 2}, "b"},
		"speculation breaks a tie":  {"sglang", args(""), args("speculative-algorithm: EAGLE"), recipe.Point{Speculates: true}, "b"},
		"but rules out no last one": {"sglang", env("CONC: 1"), env("CONC: 2"), recipe.Point{Conc: 2, Speculates: true}, "b"},
		"an unknown engine":         {"novel", args("width: 4"), args("width: 8"), recipe.Point{Framework: "novel", TP: 8}, "ab"},
		"another engine":            {"vllm", "{}", "{}", recipe.Point{Framework: "sglang"}, "override_a has engine vllm, not sglang"},
		"the nearest is named":      {"sglang", "{engine: vllm, benchmark: {env: {CONC: 1}}}", env("CONC: 2"), recipe.Point{Framework: "sglang", Conc: 4}, "override_b has CONC 2, not 4"},
	} {
		t.Run(name, func(t *testing.T) {
			variants, err := recipe.Variants(parse(t, "{base: {engine: "+c.engine+"}, override_a: "+c.a+", override_b: "+c.b+"}"), "")
			if err != nil {
				t.Fatal(err)
			}
			p := c.point
			p.TP, p.EP, p.DCP = max(p.TP, 1), max(p.EP, 1), max(p.DCP, 1)
			fitting, err := recipe.Fitting(variants, p)
			var names []string
			for _, variant := range fitting {
				names = append(names, strings.TrimPrefix(variant.Name, "override_"))
			}
			got := strings.Join(names, "")
			if err == nil && got != c.want || err != nil && (len(c.want) <= 2 || !strings.Contains(err.Error(), c.want)) {
				t.Errorf("got %q, %v; want %q", got, err, c.want)
			}
		})
	}
}

func TestNodeCount(t *testing.T) {
	const roles = "roles: {prefill: {}, decode: {}}"
	for text, want := range map[string]int{
		roles: 5,
		"roles: {prefill: {nodes: 7}, decode: {nodes: colocate}}":                                                                                   7,
		roles + ", services: [{nodes: 2}, {nodes: 4, enabled: false}]":                                                                              7,
		roles + ", frontend: {dedicated_node: true}, infra: {etcd_nats_dedicated_node: true}":                                                       6,
		roles + ", services: [{type: etcd, placement: {node: dedicated}}], benchmark: {client_dedicated_node: true, colocate_with_frontend: false}": 7,
	} {
		if got := recipe.NodeCount(parse(t, "{"+text+"}"), map[string]int{"prefill": 2, "decode": 3}); got != want {
			t.Errorf("%s: got %d, want %d", text, got, want)
		}
	}
}
