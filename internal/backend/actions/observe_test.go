package actions

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"sweepbot/internal/github"
	"sweepbot/internal/plan"
	"sweepbot/internal/sweep"
)

// observed is the report on a run whose jobs are each "NAME=CONCLUSION".
func observed(t *testing.T, run *sweep.Run, conclusion string, jobs ...string) sweep.Report {
	t.Helper()
	var listed []github.Job
	for i, job := range jobs {
		name, ended, _ := strings.Cut(job, "=")
		listed = append(listed, github.Job{ID: int64(i + 1), Name: name, Conclusion: ended, Runner: fmt.Sprint("node", i+1), Duration: time.Minute})
	}
	s := mustSpec(t, run)
	report, err := observeJobs(run, s, newAttempt(s, github.Run{Attempt: 1, Conclusion: conclusion}, listed))
	must(t, err)
	return report
}

func statuses(run *sweep.Run, report sweep.Report) string {
	var all []string
	for _, task := range run.Tasks {
		all = append(all, string(report.Tasks[task.ID].Status))
	}
	return strings.Join(all, " ")
}

func TestATaskFollowsItsJob(t *testing.T) {
	run, _ := firstRun(t, "/sweep alpha")
	for name, c := range map[string]struct {
		conclusion string
		jobs       []string
		want       string
	}{
		"no job is listed yet":          {"", []string{"get-jobs="}, "waiting waiting"},
		"one passed":                    {"", []string{alphaAt4 + "=success", alphaAt8 + "="}, "job-passed waiting"},
		"one failed":                    {"", []string{alphaAt4 + "=", alphaAt8 + "=failure"}, "waiting job-failed"},
		"a green job is not a result":   {"failure", []string{alphaAt4 + "=success", alphaAt8 + "=timed_out"}, "no-result failed"},
		"a job was cancelled":           {"failure", []string{alphaAt4 + "=failure", alphaAt8 + "=cancelled"}, "failed cancelled"},
		"the run was cancelled":         {"cancelled", []string{alphaAt4 + "=failure", alphaAt8 + "=cancelled"}, "cancelled cancelled"},
		"it failed before its jobs":     {"failure", []string{"get-jobs=failure", alphaAt4 + "=skipped"}, "failed failed"},
		"it passed with unknown jobs":   {"success", []string{"benchmark=success"}, "no-result no-result"},
		"a name that fits either point": {"", []string{"alpha h200=success", "alpha h200="}, "waiting waiting"},
	} {
		expect(t, name, statuses(run, observed(t, run, c.conclusion, c.jobs...)), c.want)
	}
}

func TestAPassedTaskStaysPassedInARerun(t *testing.T) {
	run, _ := firstRun(t, "/sweep alpha")
	run.Tasks[0].TaskState = sweep.TaskState{Status: sweep.TaskPassed, Node: "first"}
	report := observed(t, run, "failure", alphaAt8+"=failure")
	expect(t, "statuses", statuses(run, report), "passed failed")
	expect(t, "node", report.Tasks[run.Tasks[0].ID].Node, "first")
}

func TestARunOfAnotherCommitIsVoid(t *testing.T) {
	run := planFor(t, newTarget(t, files{workflowPath: workflow("", plan.InputCommand)}), "/sweep alpha").Runs[0]
	for commit, want := range map[string]string{"c0de": "waiting waiting", "1a7e": "cancelled cancelled"} {
		s := mustSpec(t, run)
		report, err := observeJobs(run, s, newAttempt(s, github.Run{Commit: commit}, nil))
		must(t, err)
		expect(t, commit, statuses(run, report), want)
		expect(t, commit+" is void", report.WrongCode != "", commit != "c0de")
	}
}

func TestAJobIsFlakyOnceItPassesAfterFailing(t *testing.T) {
	run, _ := firstRun(t, "/sweep alpha")
	for _, attempt := range []struct {
		conclusion string
		flaky      int
	}{{"failure", 0}, {"", 0}, {"failure", 0}, {"success", 1}} {
		report := observed(t, run, attempt.conclusion, alphaAt4+"=success", alphaAt8+"="+attempt.conclusion)
		expect(t, "flaky jobs after "+attempt.conclusion, len(report.FlakyJobs), attempt.flaky)
		run.Observation = report.Observation
	}
}

func TestOnlyJobsThatPassedAreTimed(t *testing.T) {
	for comment, class := range map[string]string{"/sweep beta": "agentic", "/sweep beta --agentx-fast": "agentic-fast"} {
		run, s := firstRun(t, comment)
		jobType := sweep.JobType{Class: class, Runner: "cluster:b200", Key: "beta", Workload: s.Jobs[0].Workload.String()}
		expect(t, comment, observed(t, run, "success", betaAt1+"=success").Timings, []sweep.Timing{{JobID: 1, JobType: jobType, Duration: time.Minute}})
		expect(t, comment+", failed", observed(t, run, "failure", betaAt1+"=failure").Timings, nil)
	}
}

func TestResultsAreReadAgainOnlyWhereThatCanAddSome(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*sweep.Run)
		again  bool
	}{
		"all are read":         {func(*sweep.Run) {}, false},
		"a task failed":        {func(r *sweep.Run) { r.Tasks[0].Status = sweep.TaskFailed }, false},
		"a task has no result": {func(r *sweep.Run) { r.Tasks[0].Status = sweep.TaskNoResult }, true},
		"there was a gap":      {func(r *sweep.Run) { r.Gap = sweep.ResultsMissing }, true},
		"it has just ended":    {func(r *sweep.Run) { r.Status = sweep.RunRunning }, true},
		"it ran again":         {func(r *sweep.Run) { r.Attempt = 1 }, true},
	} {
		run := &sweep.Run{Status: sweep.RunFinished, Tasks: []sweep.Task{{TaskState: sweep.TaskState{Status: sweep.TaskPassed}}}}
		run.Attempt = 2
		c.change(run)
		expect(t, name, !hasAllResults(run, github.Run{Attempt: 2}), c.again)
	}
}
