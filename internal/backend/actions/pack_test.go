package actions

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"sweepbot/internal/commands"
	"sweepbot/internal/plan"
	"sweepbot/internal/sweep"
)

func TestRunsAreSplitWhereTheWorkflowNeedsIt(t *testing.T) {
	const twoMatrices = "jobs: {a: {strategy: {matrix: '${{ needs.get.outputs.single }}'}}, b: {strategy: {matrix: '${{ needs.get.outputs.multi }}'}}}"
	byCommand, byJobs := workflow("", plan.InputCommand, plan.InputRef), workflow("", plan.InputJobs, plan.InputRef)
	var concs []string
	for conc := range MaxJobsPerRun {
		concs = append(concs, strconv.Itoa(conc+1))
	}
	many := strings.Replace(configs, "4, 8", strings.Join(concs, ", "), 1)
	// Four of its five jobs fit in one run.
	large := strings.NewReplacer("serve:v1", strings.Repeat("x", 14_000), "4, 8", "1, 2, 3, 4, 5").Replace(configs)
	for name, c := range map[string]struct {
		workflow, configs, keys string
		runs, jobs              int
	}{
		"one matrix, by command":   {byCommand, configs, "alpha gamma", 2, 3},
		"one matrix, by jobs":      {byJobs, configs, "alpha gamma", 2, 3},
		"two matrices, by command": {byCommand + twoMatrices, configs, "alpha gamma", 1, 3},
		"two matrices, by jobs":    {byJobs + twoMatrices, configs, "alpha gamma", 1, 3},
		"a full run":               {byCommand, many, "alpha", 1, MaxJobsPerRun},
		"one job too many":         {byCommand, many, "alpha beta", 2, MaxJobsPerRun + 1},
		"jobs too large for one":   {byJobs, large, "alpha", 2, 5},
		"a small job fills a gap":  {byJobs, large, "alpha beta", 2, 6},
		"a command stays small":    {byCommand, large, "alpha", 1, 5},
	} {
		t.Run(name, func(t *testing.T) {
			planned := planFor(t, newTarget(t, files{workflowPath: c.workflow, masterPath: c.configs}), "/sweep "+c.keys)
			expect(t, "runs", len(planned.Runs), c.runs)
			expect(t, "tasks", len(planned.Tasks()), c.jobs)
		})
	}
}

func TestAJobThatFitsNoRunIsRefused(t *testing.T) {
	target := newTarget(t, files{workflowPath: workflow("", plan.InputJobs, plan.InputRef, "note")})
	target.Settings.Inputs = map[string]string{"note": strings.Repeat("x", MaxInputsSize-300)}
	command, err := commands.Parse("/sweep alpha")
	must(t, err)
	if _, err := target.Plan(command); err == nil || !strings.Contains(err.Error(), "the inputs for alpha would pass GitHub's limit") {
		t.Errorf("got %v", err)
	}
}

func TestARunsSpecSaysWhereItStartsAndHowItIsFound(t *testing.T) {
	type found struct {
		Branch, Ref, Head, TokenInput string
		ByTitle                       bool
	}
	const showsName, showsCommand = "${{ inputs.test-name }}", "${{ inputs.generate-cli-command }}"
	for name, c := range map[string]struct {
		workflow string
		want     found
	}{
		"the title shows the name":    {workflow(showsName, plan.InputCommand, plan.InputRef, plan.InputName), found{Branch: "main", Ref: "c0de", TokenInput: plan.InputName}},
		"the title shows the command": {workflow(showsCommand, plan.InputCommand, plan.InputRef, plan.InputName), found{Branch: "main", Ref: "c0de", ByTitle: true}},
		"the title shows neither":     {workflow("Sweep", plan.InputCommand, plan.InputRef, plan.InputName), found{Branch: "main", Ref: "c0de"}},
		"no input names the commit":   {workflow("Sweep", plan.InputCommand), found{Branch: "topic", Head: "c0de"}},
	} {
		run := planFor(t, newTarget(t, files{workflowPath: c.workflow}), "/sweep alpha").Runs[0]
		s := mustSpec(t, run)
		byTitle := s.Title != "" && strings.HasPrefix(run.Spec.Inputs[plan.InputCommand], s.Title)
		expect(t, name, found{run.Spec.Branch, run.Spec.Inputs[plan.InputRef], s.Head, run.Spec.TokenInput, byTitle}, c.want)
	}
}

func TestTheRestOfAKeyWaitsForItsOwnCanary(t *testing.T) {
	runs := planFor(t, newTarget(t, nil), "/sweep alpha beta --canary").Runs
	var got []string
	for _, run := range runs {
		got = append(got, fmt.Sprint(run.Tasks[0].Key, " c", run.Tasks[0].Concurrency, " ", mustSpec(t, run).Canary))
	}
	expect(t, "runs", got, []string{"alpha c4 true", "beta c1 true", "alpha c8 false"})
	expect(t, "after", runs[2].Spec.After, []sweep.TaskID{runs[0].Tasks[0].ID})
}

func TestRepackRerunsOnlyARunThatEndedBadly(t *testing.T) {
	for name, c := range map[string]struct {
		status     sweep.RunStatus
		conclusion sweep.Conclusion
		reruns     bool
	}{
		"failed":                 {sweep.RunFinished, sweep.ConclusionFailure, true},
		"cancelled":              {sweep.RunFinished, sweep.ConclusionCancelled, true},
		"timed out":              {sweep.RunFinished, sweep.ConclusionTimedOut, true},
		"succeeded":              {sweep.RunFinished, sweep.ConclusionSuccess, false},
		"running":                {sweep.RunRunning, "", false},
		"its results are unread": {sweep.RunCollecting, sweep.ConclusionFailure, false},
	} {
		run, _ := firstRun(t, "/sweep alpha")
		run.Status = c.status
		run.Conclusion = c.conclusion
		run.Attempt = 2
		var want []sweep.Pack
		if c.reruns {
			want = []sweep.Pack{{Spec: run.Spec}}
			want[0].Spec.RerunAfter = 2
		}
		got, err := Backend{}.Repack(run, run.Tasks)
		must(t, err)
		expect(t, name, got, want)
	}
}
