package fake_test

import (
	"strings"
	"testing"

	"github.com/google/go-github/v60/github"

	"sweepbot/examples"
	"sweepbot/internal/fake"
	"sweepbot/internal/testkit"
)

func TestRunsTellTheirCommitAndNodes(t *testing.T) {
	const sweep = "full-sweep --config-files configs/nvidia-master.yaml --single-node --runner-type h200 --seq-lens 8k1k --max-conc 4 --no-evals"
	generator := fake.Workflow("2026-08")
	jobsMode := examples.Base()[fake.WorkflowPath]
	for name, c := range map[string]struct {
		workflow, input, value, want string
	}{
		"a job that asks for a label":     {jobsMode, "jobs", jobList(1), "chosen_07"},
		"a job that asks for a node":      {jobsMode, "jobs", strings.Replace(jobList(1), `"b200"`, `"b200-east_01"`, 1), "b200-east_01"},
		"a command that asks for a label": {generator, "generate-cli-command", sweep, "chosen_07"},
		"a command that filters nodes":    {generator, "generate-cli-command", sweep + " --runner-node-filter east_01", "h200-east_01"},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, fake.Options{Files: testkit.With(examples.Base(), map[string]string{fake.WorkflowPath: c.workflow})})
			earlier := w.State().Branches["main"]
			must(w.MoveBranch("main", files("README.md", "Later")))
			id, _ := w.dispatch(workflow, "main", inputs{c.input: c.value, "ref": earlier})
			var seen []string
			w.check(w.FinishRun(id, fake.Outcome{
				Node: func(fake.Job) string { return "chosen_07" },
				Speed: func(job fake.Job) float64 {
					seen = append(seen, job.Node)
					return 1
				},
			}))
			equal(t, "failure", w.State().Run(id).Plan.Failure, "")
			equal(t, "commit", w.State().Run(id).Plan.Commit, earlier)
			equal(t, "nodes that the outcome sees", seen, []string{c.want})
			equal(t, "jobs listed on that node", count(pluck(w.jobs(id), (*github.WorkflowJob).GetRunnerName), c.want), 1)
		})
	}
}
