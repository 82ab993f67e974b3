package matrix_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
)

const multinode = `pools:
  {image: "serve:v1", model: org/demo, model-prefix: demo, precision: fp4, framework: dynamo, runner: "cluster:rack", multinode: true, scenarios: {
    agentic-coding: [{dram-utilization: 0.5, search-space: [{conc-list: [16, 32], kv-offloading: none,
      prefill: &pool {num-worker: 1, tp: 4, ep: 1, dp-attn: false, additional-settings: [A=1]}, decode: *pool}]}]}}
`

// FuzzArguments checks that arguments which are understood mean the same when they are written anew.
func FuzzArguments(f *testing.F) {
	for _, args := range []string{
		"full-sweep --single-node --seq-lens 1k8k --max-conc=8 --min-c 4 --step-size 3", "full-sweep --multi-node --all-evals --model-prefix de",
		"test-config --config-keys demo p* --conc 3 16 --evals-only", "runner-model-sweep --runner-type h200 --runner-node-filter a",
		"custom --runner-label h200 --image i --model m --framework f --precision p --exp-name e", "test-config --key demo --test-mode",
	} {
		for dialect := range matrix.DialectNames() {
			f.Add(uint8(dialect), args)
		}
	}
	catalog, err := matrix.LoadGenerator(tree(master+multinode, ""), repo.DefaultSettings())
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, which uint8, line string) {
		names := matrix.DialectNames()
		dialect, _ := matrix.DialectNamed(names[int(which)%len(names)])
		command, err := dialect.Parse(strings.Fields(line + " --config-files " + masterPath))
		if err != nil {
			return
		}
		generator := matrix.Generator{Catalog: catalog.Catalog, Dialect: dialect}
		jobs, errJobs := generator.Expand(command)
		args, err := dialect.Args(command)
		if errJobs != nil || err != nil {
			return
		}
		command, err = dialect.Parse(args)
		if err != nil {
			t.Fatalf("%q is written as %q: %v", line, args, err)
		}
		if again, err := generator.Expand(command); err != nil || !reflect.DeepEqual(jobs, again) {
			t.Errorf("%q gives %v, but %q gives %v and %v", line, jobs, args, again, err)
		}
	})
}

// FuzzConfigs checks that any master file gives JSON or an error, and that every point that is read has a job.
func FuzzConfigs(f *testing.F) {
	for _, seed := range []string{master, multinode, master + "\t" + multinode, strings.Replace(master, "scenarios:\n    fixed-seq-len", "seq-len-configs", 1)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		files := tree(text, "")
		for _, args := range []string{"full-sweep", "full-sweep --all-evals", "full-sweep --single-node", "full-sweep --multi-node"} {
			if jobs, err := generate(files, args); err == nil && !json.Valid(matrix.EncodeJobs(jobs)) {
				t.Errorf("%s prints %s", args, matrix.EncodeJobs(jobs))
			}
		}
		generator, err := matrix.LoadGenerator(files, repo.DefaultSettings())
		if err != nil {
			t.Fatal(err)
		}
		for _, config := range generator.Configs {
			for _, point := range config.Points() {
				if generator.JobAt(point).Fields().Get("conc") == nil {
					t.Errorf("%s has no job at concurrency %d", config.Key, point.Conc)
				}
			}
		}
	})
}
