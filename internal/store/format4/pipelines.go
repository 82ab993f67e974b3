package format4

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// A pipeline and its chains keep their JSON form. These are the parts from which its tasks follow.

type oldPipeline struct {
	Project, Ref string
	Variables    map[string]string
	GPUs         []string
	Tests        []oldTest
	Foreign      bool
}

type oldTest struct {
	ID     string
	Chains []string
	GPUs   int
}

type oldChain struct {
	GPU, Commit string
	Stages      []struct {
		Name, Status string
		Job          int64
	}
	From    int64
	Partial bool
	Tests   []struct{ ID, Outcome string }
}

func gpuKey(gpu string) string { return strings.ToUpper(strings.ReplaceAll(gpu, "_", "")) }

func (c converter) convertPipelines(ctx context.Context) ([]newRun, error) {
	pipelines := make([]oldPipeline, len(c.runs))
	for i := range pipelines {
		if err := json.Unmarshal(c.plan.Orders[i].Pipeline, &pipelines[i]); err != nil {
			return nil, err
		}
	}
	var runs []newRun
	var earlier []json.RawMessage
	for i, run := range c.runs {
		var chains []oldChain
		r := c.runRow(i)
		r["spec_detail"] = document{map[string]any{"pipeline": c.plan.Orders[i].Pipeline, "repository": c.repository, "earlier": earlier}}
		r["cancelled_groups"] = document{c.cancelledGroups(run)}
		r["auto_retries"] = countRuns(pipelines[:i], pipelines[i].GPUs[0])
		if run.Chains != nil {
			if err := json.Unmarshal(run.Chains, &chains); err != nil {
				return nil, err
			}
			r["detail"] = string(run.Chains)
			earlier = append(earlier, run.Chains)
		}
		if run.state == "running" {
			r["observed_at"] = 0 // So that its tasks are brought up to date at once.
		}
		runs = append(runs, newRun{r, pipelineTasks(pipelines, i, run, chains)})
		if err := c.linkChains(ctx, i, pipelines[i], chains); err != nil {
			return nil, err
		}
	}
	return runs, nil
}

// cancelledGroups leaves out, for an active run, the GPUs that were cancelled earlier in the sweep: the run may be their retry.
func (c converter) cancelledGroups(run oldRun) []string {
	if run.active() {
		return run.StopChains
	}
	return slices.Concat(run.StopChains, c.course.CancelledGPUs)
}

func countRuns(pipelines []oldPipeline, gpu string) int {
	return len(slices.DeleteFunc(slices.Clone(pipelines), func(p oldPipeline) bool { return !slices.Contains(p.GPUs, gpu) }))
}

// runs reports whether the pipeline runs a test on a GPU. The test "" is the whole chain.
func (p oldPipeline) runs(gpu, test string) bool {
	listed := test == "" || p.Tests == nil || slices.ContainsFunc(p.Tests, func(t oldTest) bool { return t.ID == test && slices.Contains(t.Chains, gpu) })
	return listed && slices.Contains(p.GPUs, gpu)
}

// pipelineTasks are those of the first pipeline that the one at index i runs.
func pipelineTasks(pipelines []oldPipeline, i int, run oldRun, chains []oldChain) []task {
	const testGPUs, testsInList = 32, 10
	first := pipelines[0]
	tests := first.Tests
	if tests == nil {
		tests = []oldTest{{GPUs: testsInList * testGPUs}}
	}
	var tasks []task
	for _, gpu := range pipelines[i].GPUs {
		var chain oldChain
		if at := slices.IndexFunc(chains, func(c oldChain) bool { return gpuKey(c.GPU) == gpuKey(gpu) }); at >= 0 {
			chain = chains[at]
		}
		for _, test := range tests {
			if !first.runs(gpu, test.ID) || !pipelines[i].runs(gpu, test.ID) {
				continue
			}
			t := task{
				id: strings.TrimSpace(gpuKey(gpu) + " " + test.ID), kind: "test", label: test.ID, runner: gpu, group: gpu, job: len(tasks),
				gpuHours: float64(cmp.Or(test.GPUs, testGPUs)), fallback: first.fingerprint(), status: chain.taskStatus(test.ID, run, first),
			}
			if !first.Foreign {
				t.whole = t.fallback
			}
			if slices.ContainsFunc(pipelines[i+1:], func(later oldPipeline) bool { return later.runs(gpu, test.ID) }) {
				t.status = "retried"
			}
			tasks = append(tasks, t)
		}
	}
	return tasks
}

func (p oldPipeline) fingerprint() string {
	defaults := map[string]string{"FAILED_RERUN": "0", "DOCKER_IMAGE": "", "WHEEL_URL": "", "FORK_GITHUB": "true"}
	variables := maps.Clone(p.Variables)
	maps.DeleteFunc(variables, func(name, value string) bool {
		usual, hasDefault := defaults[name]
		return strings.HasPrefix(name, "RUN_") || name == "DISAGG_MULTI_NODE_TEST_LIST" && p.Tests != nil || hasDefault && value == usual
	})
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q", p.Project, p.Ref, variables)))
}

var fullSHA = regexp.MustCompile(`^[0-9a-f]{40,64}$`)

// strayed reports whether a chain checked out another commit than the pinned one.
func (p oldPipeline) strayed(c oldChain) bool {
	pinned := p.Variables["TRT_LLM_BRANCH"]
	return fullSHA.MatchString(pinned) && !strings.HasPrefix(pinned, c.Commit)
}

func (c oldChain) taskStatus(test string, run oldRun, pipeline oldPipeline) string {
	outcomes := map[string]bool{}
	var own string
	for _, result := range c.Tests {
		outcomes[result.Outcome] = true
		if result.ID == test {
			own = result.Outcome
		}
	}
	var jobPassed, read, cancelled bool
	for _, stage := range c.Stages {
		jobPassed = jobPassed || stage.Name == "test" && stage.Status == "success"
		read = read || stage.Name == "artifacts" && stage.Job == c.From
		cancelled = cancelled || stage.Status == "cancelled"
	}
	counts := read && !c.Partial && !pipeline.strayed(c)
	switch {
	case counts && jobPassed && !outcomes["failed"] && (outcomes["passed"] || outcomes["flaky"]):
		return "passed"
	case counts && outcomes["failed"] && own != "" && own != "failed":
		return "passed"
	case run.active():
		return "waiting"
	case run.neverRan(), cancelled:
		return "cancelled"
	case outcomes["failed"]:
		return "failed"
	}
	return "no-result"
}

func (c converter) linkChains(ctx context.Context, i int, pipeline oldPipeline, chains []oldChain) error {
	for _, chain := range chains {
		if pipeline.strayed(chain) {
			continue
		}
		_, err := c.tx.ExecContext(ctx, `UPDATE measurements SET sweep_id = $3, run_number = $4, task_id = trim($5 || config_key) WHERE repository = $1 AND source = $2`,
			c.resultsKey(), fmt.Sprintf("gitlab/%d/%s", c.runs[i].id, chain.GPU), c.id, i+1, gpuKey(chain.GPU)+" ")
		if err != nil {
			return err
		}
	}
	return nil
}
