package bench_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"sweepbot/examples"
	"sweepbot/internal/fake"
	"sweepbot/internal/fake/bench"
	"sweepbot/internal/repo"
	"sweepbot/internal/testkit"
)

type row = map[string]any

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func plan(snapshot string, files map[string]string, command string) bench.Plan {
	workflow := must(bench.ParseWorkflow("e2e-tests.yml", []byte(fake.Workflow(snapshot))))
	inputs := must(workflow.Accept(map[string]string{"generate-cli-command": command}))
	return workflow.Plan(inputs, "head", func(ref string) (*repo.Snapshot, error) { return repo.FromFiles(ref, files), nil })
}

// uploads runs a plan, and returns its files as ARTIFACT/FILE.
func uploads(p bench.Plan) map[string]string {
	files := map[string]string{}
	for _, task := range slices.Concat(p.Benchmarks, p.Closing) {
		for _, artifact := range must(task.Uploads(slices.Values(p.Benchmarks))) {
			for name, text := range artifact.Files {
				files[artifact.Name+"/"+name] = text
			}
		}
	}
	return files
}

func decode(t *testing.T, text string) (rows []row) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &rows); err != nil {
		t.Fatal(err)
	}
	return rows
}

// shape lists a row's fields and their types.
func shape(r row) (fields []string) {
	for _, name := range slices.Sorted(maps.Keys(r)) {
		if name != "warnings" {
			fields = append(fields, fmt.Sprintf("%s %T", name, r[name]))
		}
	}
	return fields
}

// Each reference row must have a simulated twin with the same identity and fields.
func TestRowsHaveTheRealShapes(t *testing.T) {
	const old, current = " --config-files .github/configs/nvidia-master.yaml", " --config-files configs/nvidia-master.yaml"
	const bmk, evals = "results_bmk/agg_bmk.json", "eval_results_all/agg_eval_all.json"
	for _, c := range []struct {
		snapshot, file string
		commands       []string
	}{
		{"2025-11", "results_all/agg_all.json", []string{"full-sweep --model-prefix dsr1-fp4-b200-sglang" + old}},
		{"2026-01", bmk, []string{"full-sweep --single-node --model-prefix dsr1-fp4-b200" + old, "full-sweep --multi-node" + old}},
		{"2026-01", evals, []string{"full-sweep --single-node --evals-only --config-files .github/configs/amd-master.yaml"}},
		{"2026-08", bmk, []string{"full-sweep --model-prefix dsr1-fp4-b200 dsr1-fp8-b200 dsv4-fp4-b200 glm5.2-fp8-h200" + current}},
		{"2026-08", evals, []string{"full-sweep --model-prefix dsr1-fp4-b200 --all-evals" + current}},
	} {
		t.Run(c.snapshot+" "+c.file, func(t *testing.T) {
			var rows []row
			for _, command := range c.commands {
				p := plan(c.snapshot, testkit.InferenceX(t, c.snapshot), command)
				if p.Failure != "" {
					t.Fatal(p.Failure)
				}
				rows = append(rows, decode(t, uploads(p)[c.file])...)
			}
			_, file, _ := strings.Cut(c.file, "/")
			reference := must(os.ReadFile(testkit.Shared(t, "inferencex", "results", "made-up-"+c.snapshot+"-"+file)))
			for _, want := range decode(t, string(reference)) {
				i := slices.IndexFunc(rows, func(r row) bool { return cmp.Equal(identity(r), identity(want)) })
				if i < 0 {
					t.Errorf("no row has the identity %v", identity(want))
				} else if diff := cmp.Diff(shape(want), shape(rows[i])); diff != "" {
					t.Errorf("fields of %v (-want +got):\n%s", identity(want), diff)
				}
			}
		})
	}
}

// identity leaves out the model, since real rows have the name that the client reports.
func identity(r row) row {
	const fields = " hw conc image framework precision spec_decoding disagg isl osl tp ep pp dcp_size pcp_size dp_attention is_multinode" +
		" num_workers num_prefill_gpu num_decode_gpu kv_offloading kv_offload_backend allocated_cpu_dram_gb router kv_p2p_transfer "
	kept := maps.Clone(r)
	maps.DeleteFunc(kept, func(name string, _ any) bool {
		return !strings.Contains(fields, " "+strings.TrimPrefix(strings.TrimPrefix(name, "prefill_"), "decode_")+" ")
	})
	return kept
}

func TestNamesFollowTheTemplates(t *testing.T) {
	const old = " --config-files .github/configs/nvidia-master.yaml --runner-config .github/configs/runners.yaml"
	const example = "test-config --config-files configs/nvidia-master.yaml configs/amd-master.yaml --no-evals --config-keys "
	for _, c := range []struct{ snapshot, command, name, file string }{
		{
			"2025-11", "test-config --key dsr1-fp4-b200-sglang" + old,
			"COMMAND / dsr1_1k1k b200 fp4 tp=4 ep=1 dpa=false conc=4",
			"dsr1_1k1k_fp4_sglang_tp4_ep1_dpa_false_conc4_b200-sim_00/agg_dsr1_1k1k_fp4_sglang_tp4_ep1_dpa_false_conc4_b200-sim_00.json",
		},
		{
			"2026-01", "test-config --config-keys dsr1-fp4-b200-sglang" + old,
			"COMMAND single-node / dsr1_1k1k b200 sglang fp4 tp=4 ep=4 dpa=false conc=4 spec=none",
			"bmk_dsr1_1k1k_fp4_sglang_tp4_ep4_dpa_false_conc4_specdecode_none_b200-sim_00/agg_",
		},
		{
			"2026-08", example + "wren-fp8-b200-sglang",
			"single-node / / p0 | wren fp8 b200 sgl TP2/EP2    c8",
			"bmk_wren_1k1k_fp8_sglang_tp2-pp1-dcp1-pcp1-ep2-dpafalse_disagg-false_spec-none_conc8_b200-sim_00/agg_",
		},
		{
			"2026-08", example + "heron-fp4-gb200-dynamo-sglang",
			"multi-node / / p0 | heron fp4 gb200 dyn-sgl 1P (TP4) x 2D (TP4)    c16x64",
			"-nw2_disagg-true_spec-none_conc16x64_gb200-sim_00_conc64.json",
		},
		{
			"2026-08", example + "wren-fp8-mi355x-vllm-agentic --conc 16",
			"agentic / / p0 | wren fp8 cluster:mi355x-west vllm TP4  dram KV offload native c16",
			"bmk_agentic_wren_tp4_conc16_kvdram-native_fp8_vllm_",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			files := examples.Base()
			if c.snapshot != "2026-08" {
				files = testkit.InferenceX(t, c.snapshot)
			}
			p := plan(c.snapshot, files, c.command)
			if p.Failure != "" {
				t.Fatal(p.Failure)
			}
			if name := strings.Replace(p.Benchmarks[0].Name, c.command, "COMMAND", 1); name != c.name {
				t.Errorf("the first job is %q", name)
			}
			if names := strings.Join(slices.Sorted(maps.Keys(uploads(p))), "\n"); !strings.Contains(names, c.file) {
				t.Errorf("no %s in:\n%s", c.file, names)
			}
		})
	}
}

func TestASharedListMisroutesMixedJobs(t *testing.T) {
	const command = "test-config --config-files configs/nvidia-master.yaml --no-evals --config-keys heron-fp4-b200-sglang heron-fp4-gb200-dynamo-sglang"
	for snapshot, want := range map[string][]bool{
		"2026-01": {false, false, false, false, true, true},
		"2026-08": {false, false, false, false, false, false},
	} {
		var doomed []bool
		for _, task := range plan(snapshot, examples.Base(), command).Benchmarks {
			doomed = append(doomed, task.Doomed)
		}
		if !slices.Equal(doomed, want) {
			t.Errorf("%s: doomed %v, want %v", snapshot, doomed, want)
		}
	}
}

func TestMeasurementsArePlausibleAndRepeatable(t *testing.T) {
	const command = "test-config --config-files configs/nvidia-master.yaml --no-evals --config-keys wren-fp8-b200-sglang"
	measure := func() string { return uploads(plan("2026-08", examples.Base(), command))["results_bmk/agg_bmk.json"] }
	first := measure()
	if measure() != first {
		t.Error("two runs differ")
	}
	rows := decode(t, first)
	if len(rows) != 5 {
		t.Fatalf("got %d rows", len(rows))
	}
	for i, a := range rows {
		for _, b := range rows[:i] {
			more := func(field string) bool { return a[field].(float64) > b[field].(float64) }
			if more("tput_per_gpu") != more("conc") || more("median_intvty") == more("conc") {
				t.Errorf("concurrency must raise throughput and lower interactivity:\n%v\n%v", a, b)
			}
		}
	}
}
