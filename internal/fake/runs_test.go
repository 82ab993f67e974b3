package fake_test

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-github/v60/github"

	"sweepbot/examples"
	"sweepbot/internal/fake"
	"sweepbot/internal/fake/bench"
)

const workflow = "e2e-tests.yml"

type inputs = map[string]any

func (w *world) dispatch(file, ref string, given inputs) (id int64, status int) {
	body := inputs{"ref": ref, "inputs": given, "return_run_details": true}
	request := must(w.client.NewRequest(http.MethodPost, "repos/acme/benchmarks/actions/workflows/"+file+"/dispatches", body))
	var reply struct {
		ID int64 `json:"workflow_run_id"`
	}
	response, _ := w.client.Do(w.ctx, request, &reply)
	return reply.ID, response.StatusCode
}

// jobList is a jobs input with the concurrencies 1 to n.
func jobList(n int) string {
	var jobs []string
	for conc := range n {
		jobs = append(jobs, fmt.Sprintf(`{"exp-name":"heron_1k1k","runner":"b200","framework":"vllm","precision":"fp8","tp":4,"ep":1,"dp-attn":false,"conc":%d}`, conc+1))
	}
	return "[" + strings.Join(jobs, ",") + "]"
}

func (w *world) jobs(run int64) []*github.WorkflowJob {
	return got(w.client.Actions.ListWorkflowJobs(w.ctx, owner, name, run, nil)).Jobs
}

func (w *world) conclusions(run int64) []string {
	return pluck(w.jobs(run), (*github.WorkflowJob).GetConclusion)
}

func (w *world) artifacts(run int64) []*github.Artifact {
	return got(w.client.Actions.ListWorkflowRunArtifacts(w.ctx, owner, name, run, nil)).Artifacts
}

func (w *world) fetch(client *http.Client, link string) (int, []byte) {
	response, err := client.Do(must(http.NewRequestWithContext(w.ctx, http.MethodGet, link, nil)))
	w.check(err)
	defer response.Body.Close()
	return response.StatusCode, must(io.ReadAll(response.Body))
}

func (w *world) download(run int64, artifact, file string) []byte {
	all := w.artifacts(run)
	id := all[slices.IndexFunc(all, func(a *github.Artifact) bool { return a.GetName() == artifact })].GetID()
	_, archive := w.fetch(http.DefaultClient, got(w.client.Actions.DownloadArtifact(w.ctx, owner, name, id, 0)).String())
	return must(fs.ReadFile(must(zip.NewReader(bytes.NewReader(archive), int64(len(archive)))), file))
}

func (w *world) measuredConcs(run int64) []int {
	type row struct{ Conc int }
	var rows []row
	w.check(json.Unmarshal(w.download(run, "results_bmk", "agg_bmk.json"), &rows))
	return slices.Sorted(slices.Values(pluck(rows, func(r row) int { return r.Conc })))
}

func failing(conc bench.Count) func(fake.Job) bool {
	return func(j fake.Job) bool { return j.Entry.Conc[0] == conc }
}

func TestARunAdvancesOnlyWhenTold(t *testing.T) {
	w := start(t, fake.Options{})
	pull := w.openSample()
	id, _ := w.dispatch(workflow, "main", inputs{"jobs": jobList(3), "ref": pull.MergeSHA, "test-name": "token-1"})
	read := func() *github.WorkflowRun { return got(w.client.Actions.GetWorkflowRunByID(w.ctx, owner, name, id)) }
	run := read()
	equal(t, "run", []string{run.GetStatus(), run.GetDisplayTitle(), run.GetActor().GetLogin(), run.GetHeadSHA()},
		[]string{"queued", "Benchmarks - token-1", fake.BotLogin, pull.BaseSHA})
	equal(t, "checked out", w.State().Run(id).Plan.Commit, pull.MergeSHA)
	equal(t, "jobs while queued", w.conclusions(id), nil)

	w.check(w.FinishJobs(id, 1, nil))
	equal(t, "jobs under way", w.conclusions(id), []string{"success", "", ""})
	equal(t, "name", w.jobs(id)[0].GetName(), "heron_1k1k b200 vllm fp8 tp=4 ep=1 dpa=false conc=1 spec=none")
	w.check(w.FinishRun(id, fake.Outcome{Fails: failing(2)}))
	equal(t, "jobs at the end", w.conclusions(id), []string{"success", "failure", "success", "success"})
	equal(t, "conclusion", read().GetConclusion(), "failure")
	equal(t, "artifacts", pluck(w.artifacts(id), (*github.Artifact).GetName),
		[]string{"bmk_heron_1k1k_fp8_vllm_job0", "bmk_heron_1k1k_fp8_vllm_job2", "results_bmk", "eval_results_all"})
	equal(t, "rows", w.measuredConcs(id), []int{1, 3})

	equal(t, "run events", pluck(events[github.WorkflowRunEvent](w), (*github.WorkflowRunEvent).GetAction), []string{"requested", "in_progress", "completed"})
	equal(t, "completed jobs", count(pluck(events[github.WorkflowJobEvent](w), (*github.WorkflowJobEvent).GetAction), "completed"), 4)
	if w.StartRun(id) == nil {
		t.Error("a completed run started again")
	}
}

func TestOtherEndings(t *testing.T) {
	w := start(t, fake.Options{})
	begin := func(given inputs) int64 {
		id, _ := w.dispatch(workflow, "main", given)
		return id
	}
	id := begin(inputs{"jobs": jobList(3)})
	w.check(w.FinishJobs(id, 1, nil))
	for _, want := range []int{202, 409} {
		response, _ := w.client.Actions.CancelWorkflowRunByID(w.ctx, owner, name, id)
		equal(t, "cancel", response.StatusCode, want)
	}
	equal(t, "cancelled", w.conclusions(id), []string{"success", "cancelled", "cancelled", "success"})
	equal(t, "rows of a cancelled run", w.measuredConcs(id), []int{1})

	id = begin(inputs{"jobs": jobList(3), "fail-fast": true})
	w.check(w.FinishRun(id, fake.Outcome{Fails: failing(2)}))
	equal(t, "fail-fast", w.conclusions(id), []string{"success", "failure", "cancelled", "success"})

	id = begin(inputs{"jobs": jobList(1)})
	w.check(w.FinishRun(id, fake.Outcome{NoAggregate: true}))
	equal(t, "no aggregate", pluck(w.artifacts(id), (*github.Artifact).GetName), []string{"bmk_heron_1k1k_fp8_vllm_job0"})

	id = begin(inputs{"jobs": jobList(1)})
	w.check(w.FinishRun(id, fake.Outcome{Artifacts: []bench.Artifact{{Name: "results_bmk", Files: map[string]string{"agg_bmk.json": `[{"conc":9}]`}}}}))
	equal(t, "given rows", w.measuredConcs(id), []int{9})

	w.DropWebhooks(true)
	for jobs, want := range map[int]string{0: "failure", 256: "success", 257: "failure"} {
		id = begin(inputs{"jobs": jobList(jobs)})
		w.check(w.FinishRun(id, fake.Outcome{}))
		equal(t, fmt.Sprint("a matrix of ", jobs), w.State().Run(id).Conclusion, want)
	}
}

func TestArtifactLinks(t *testing.T) {
	w := start(t, fake.Options{})
	run, _ := w.dispatch(workflow, "main", inputs{"jobs": jobList(1)})
	w.check(w.FinishRun(run, fake.Outcome{}))
	id := w.artifacts(run)[0].GetID()
	link := got(w.client.Actions.DownloadArtifact(w.ctx, owner, name, id, 0)).String()
	code, _ := w.fetch(w.client.Client(), link)
	equal(t, "with the token", code, 400)
	code, _ = w.fetch(http.DefaultClient, link+"0")
	equal(t, "with another signature", code, 403)
	w.check(w.ExpireArtifacts(run))
	equal(t, "listed as expired", w.artifacts(run)[0].GetExpired(), true)
	equal(t, "expired", status(w.client.Actions.DownloadArtifact(w.ctx, owner, name, id, 0)), 410)
}

func TestDispatchRefusals(t *testing.T) {
	w := start(t, fake.Options{Wrap: unchecked})
	many, declared := inputs{}, "on:\n  workflow_dispatch:\n    inputs:\n"
	for i := range 26 {
		many[fmt.Sprint("i", i)] = "x"
		declared += fmt.Sprintf("      i%d: {}\n", i)
	}
	must(w.MoveBranch("main", files(".github/workflows/wide.yml", declared, ".github/workflows/push.yml", "on: push")))
	sha := must(w.MoveBranch("topic", files(".github/workflows/new.yml", fake.Workflow("2026-08"))))
	for _, c := range []struct {
		what, file, ref string
		inputs          inputs
		want            int
	}{
		{"a SHA as ref", workflow, sha, inputs{"jobs": "[]"}, 422},
		{"a workflow that main lacks", "new.yml", "topic", nil, 404},
		{"no trigger", "push.yml", "main", nil, 422},
		{"a missing input", workflow, "main", inputs{"ref": sha}, 422},
		{"an undeclared input", workflow, "main", inputs{"jobs": "[]", "other": "x"}, 422},
		{"a bad truth value", workflow, "main", inputs{"jobs": "[]", "fail-fast": "yes"}, 422},
		{"too much text", workflow, "main", inputs{"jobs": strings.Repeat("x", 65_536)}, 422},
		{"too many inputs", "wide.yml", "main", many, 422},
	} {
		_, code := w.dispatch(c.file, c.ref, c.inputs)
		equal(t, c.what, code, c.want)
	}
	equal(t, "runs", len(w.State().Runs), 0)
}

func TestFindingARunWithoutItsID(t *testing.T) {
	w := start(t, fake.Options{NoRunDetails: true})
	must(w.MoveBranch("topic", files("a", "1")))
	for _, branch := range []string{"main", "topic"} {
		_, code := w.dispatch(workflow, branch, inputs{"jobs": jobList(1), "test-name": branch})
		equal(t, "status", code, 204)
	}
	type filter = github.ListWorkflowRunsOptions
	list := func(f filter) []string {
		runs := got(w.client.Actions.ListWorkflowRunsByFileName(w.ctx, owner, name, workflow, &f)).WorkflowRuns
		return pluck(runs, (*github.WorkflowRun).GetHeadBranch)
	}
	since := func(offset time.Duration) string { return ">=" + time.Now().Add(offset).Format(time.RFC3339) }
	equal(t, "ours", list(filter{Event: "workflow_dispatch", Actor: fake.BotLogin, Created: since(-time.Hour)}), []string{"topic", "main"})
	equal(t, "by branch", list(filter{Branch: "main"}), []string{"main"})
	equal(t, "none", slices.Concat(list(filter{Event: "push"}), list(filter{Actor: "lead"}), list(filter{Created: since(time.Hour)})), nil)
}

func TestGeneratorReadsTheRefInput(t *testing.T) {
	base := examples.Base()
	base[fake.WorkflowPath] = fake.Workflow("2026-08")
	w := start(t, fake.Options{Files: base})
	const command = "test-config --config-files configs/nvidia-master.yaml --config-keys heron-fp8-h200-vllm --seq-lens 1k1k --no-evals"
	for ref, want := range map[string][]int{"": {4, 8, 16, 32, 64}, w.openSample().MergeSHA: {4, 8, 16, 32, 64, 128}} {
		id, _ := w.dispatch(workflow, "main", inputs{"generate-cli-command": command, "ref": ref})
		w.check(w.FinishRun(id, fake.Outcome{}))
		equal(t, "concurrencies", w.measuredConcs(id), want)
		equal(t, "title", w.State().Run(id).Title, "e2e Test - "+command)
		equal(t, "skipped matrices, and collect-evals", count(w.conclusions(id), "skipped"), 8)
	}
	for want, given := range map[string]inputs{
		"a shell could":    {"generate-cli-command": strings.Replace(command, "h200-vllm", "*", 1)},
		"generator failed": {"generate-cli-command": strings.Replace(command, "heron", "crow", 1)},
		"check out":        {"generate-cli-command": command, "ref": "absent"},
	} {
		id, _ := w.dispatch(workflow, "main", given)
		w.check(w.FinishRun(id, fake.Outcome{}))
		run := w.State().Run(id)
		equal(t, want, []string{run.Jobs[0].Name, run.Jobs[0].Conclusion, run.Conclusion}, []string{"get-jobs", "failure", "failure"})
		if !strings.Contains(run.Plan.Failure, want) {
			t.Errorf("failure %q, want %q", run.Plan.Failure, want)
		}
	}
}
