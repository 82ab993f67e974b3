package plan_test

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"sweepbot/internal/backend/actions"
	"sweepbot/internal/checks"
	"sweepbot/internal/fake/bench"
	"sweepbot/internal/matrix"
	"sweepbot/internal/plan"
	"sweepbot/internal/sweep"
	"sweepbot/internal/testkit"
)

// adoptedJobs lists the jobs that the repository's own run is taken to have.
func adoptedJobs(t *testing.T, target *plan.Target, own plan.OwnRun) []matrix.Job {
	t.Helper()
	p, err := actions.New(nil).Adopt(target, own)
	if err != nil {
		t.Fatal(err)
	}
	if p == nil {
		return nil
	}
	var stored packedRun
	if err := json.Unmarshal(p.Runs[0].Spec.Detail, &stored); err != nil {
		t.Fatal(err)
	}
	return stored.Jobs
}

func benchmarkIDs(jobs []matrix.Job) []sweep.TaskID {
	var ids []sweep.TaskID
	for _, task := range plan.BareTasks(jobs) {
		if task.Kind != sweep.Eval {
			ids = append(ids, task.ID)
		}
	}
	slices.Sort(ids)
	return ids
}

// The simulator names jobs as InferenceX's workflows do, and has no code in common with the reader of names.
func TestOwnRunOfAnyKeyIsRecognisedByItsJobsNames(t *testing.T) {
	onEachSnapshot(t, []string{"2026-01", "2026-08"}, func(t *testing.T, target *plan.Target, _ *rand.Rand) {
		all, err := target.AllJobs()
		if err != nil {
			t.Fatal(err)
		}
		for _, key := range target.Impact.Head.Keys() {
			run, err := bench.Sweep{Keys: []string{key}}.Plan(target.Tree)
			if err != nil {
				t.Fatal(err)
			}
			own := plan.OwnRun{Ended: true}
			for _, task := range slices.Concat(run.Setup, run.Benchmarks, run.Closing) {
				own.Jobs = append(own.Jobs, sweep.Job{Name: task.Name, Conclusion: sweep.ConclusionSuccess})
			}
			target.Entries = []checks.Entry{{Keys: []string{key}}}
			got := benchmarkIDs(adoptedJobs(t, target, own))
			want := benchmarkIDs(slices.DeleteFunc(slices.Clone(all), func(j matrix.Job) bool { return j.Key != key }))
			if !slices.Equal(got, want) {
				t.Errorf("%s: recognised %q, want %q", key, got, want)
			}
		}
	})
}

func TestOwnRunsJobNames(t *testing.T) {
	target := recipesTarget(t, []testkit.Edit{testkit.Append(testkit.NvidiaMaster, testkit.SpeechKey)})
	for name, want := range map[string]string{
		"single-node 8k1k / / wren fp8 h200 sgl TP4    c64":                                         wrenKey + " 8k1k TP4 conc 64",
		"single-node 8k1k / / klaud | p1.5 | wren fp8 h200 sgl TP8    c4":                           wrenKey + " 8k1k TP8 conc 4",
		"video / / lark bf16 cluster:h200-north sgl 2 GPU    c1x2":                                  videoKey + " video lark short-v1 2 GPUs conc 1, 2",
		"multi-node canary / / heron fp4 cluster:gb300-west dynamo-vllm (TP8)     c1":               aggKey + " agentic 1P (TP8) conc 1",
		"multi-node al-gate / / heron fp4 cluster:gb300-west dynamo-vllm (TP8)     c1":              "",
		"speech / / robin bf16 cluster:h200-north sgl 2 GPU    c1":                                  "",
		"single-node 8k1k / / finch fp8 h200 sgl TP4    c64":                                        "",
		"multi-node agentic eval / / heron fp4 cluster:gb300-west dynamo-vllm (TP8) c4 | eval-only": aggKey + " agentic 1P (TP8) conc 4",
	} {
		var got []string
		for _, job := range adoptedJobs(t, target, plan.OwnRun{Ended: true, Jobs: []sweep.Job{{Name: name}}}) {
			got = append(got, job.Key+" "+job.String())
		}
		if strings.Join(got, "|") != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
