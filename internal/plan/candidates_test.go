package plan_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"sweepbot/examples"
	"sweepbot/internal/backend"
	"sweepbot/internal/fake"
	"sweepbot/internal/plan"
	"sweepbot/internal/repo"
	"sweepbot/internal/results"
	"sweepbot/internal/sweep"
	"sweepbot/internal/testkit"
)

const (
	heronTask   = "heron-fp8-h200-vllm 1k1k TP4 c8 @h200"
	heronScript = "benchmarks/single_node/fixed_seq_len/heron_fp8_h200.sh"
	wrenScript  = "benchmarks/single_node/fixed_seq_len/wren_fp8_b200.sh"
	heronMaster = "configs/nvidia-master.yaml"
	heronLib    = "benchmarks/benchmark_lib.sh"
)

// commitEdit changes a project's files as one commit does.
type commitEdit func(t *testing.T, files map[string]string)

func replacing(name, old, replacement string) commitEdit {
	return func(t *testing.T, files map[string]string) {
		t.Helper()
		files[name] = testkit.Replace(t, files[name], "", old, replacement)
	}
}

func appending(name, text string) commitEdit {
	return func(_ *testing.T, files map[string]string) { files[name] += text }
}

func removing(name string) commitEdit {
	return func(_ *testing.T, files map[string]string) { delete(files, name) }
}

func allOf(edits ...commitEdit) commitEdit {
	return func(t *testing.T, files map[string]string) {
		t.Helper()
		for _, edit := range edits {
			edit(t, files)
		}
	}
}

func moveProject(_ *testing.T, files map[string]string) {
	for _, name := range slices.Collect(maps.Keys(files)) {
		if name != fake.WorkflowPath {
			files["bench/"+name] = files[name]
			delete(files, name)
		}
	}
}

// exampleHistory is the example project and its later commits, each named by its index.
type exampleHistory struct {
	commits []string
	trees   map[string]*repo.Snapshot
	reads   []string
}

func newExampleHistory(t *testing.T, edits ...commitEdit) *exampleHistory {
	t.Helper()
	files := examples.Base()
	h := &exampleHistory{trees: map[string]*repo.Snapshot{}}
	for i, edit := range append([]commitEdit{allOf()}, edits...) {
		edit(t, files)
		commit := strconv.Itoa(i)
		h.commits = append(h.commits, commit)
		h.trees[commit] = repo.FromFiles(commit, files)
	}
	return h
}

func (h *exampleHistory) read(commit string) (*plan.Target, error) {
	h.reads = append(h.reads, commit)
	tree := h.trees[commit]
	if tree.Has("unreadable") {
		return nil, nil
	}
	return plan.NewTarget(plan.Pull{Default: h.trees["0"], MergeBase: tree, Head: tree}, backend.Offline())
}

func (h *exampleHistory) candidates(t *testing.T, task string) []plan.Candidate {
	t.Helper()
	found, err := plan.Candidates(h.commits, task, h.read)
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func TestCandidates(t *testing.T) {
	docs := appending("README.md", "More.\n")
	ownScript := replacing(heronScript, "0.9", "0.8")
	library := replacing(heronLib, "requests 16", "requests 32")
	image := replacing(heronMaster, "vllm:v1.4.0", "vllm:v1.5.0")
	breakMaster := replacing(heronMaster, "runner: h200", "runner: [h200")
	mendMaster := replacing(heronMaster, "runner: [h200", "runner: h200")
	dropPoint := replacing(heronMaster, "tp: 4, conc-start: 4, conc-end: 64", "tp: 4, conc-start: 16, conc-end: 64")
	addPoint := replacing(heronMaster, "tp: 4, conc-start: 16, conc-end: 64", "tp: 4, conc-start: 4, conc-end: 64")
	relabel := allOf(replacing(heronMaster, "runner: h200", "runner: hopper"), replacing("configs/runners.yaml", "  h200:", "  hopper:"))
	var manyFiles []commitEdit
	for i := range 7 {
		manyFiles = append(manyFiles, appending(fmt.Sprintf("tuning/%d.json", i), "[1]"))
	}
	// Each wanted line is a candidate's index, a letter for its code or - for none, and its changes. The good end's code is A.
	for _, c := range []struct {
		name, task string
		edits      []commitEdit
		want       []string
	}{
		{name: "only the good end"},
		{name: "documents, comments and the changelog", edits: []commitEdit{docs, appending(heronScript, "# Why.\n"), appending(changelog, "\n")}},
		{name: "other keys and other rows", edits: []commitEdit{
			replacing(heronMaster, "sglang:v2.1.0", "sglang:v2.2.0"),
			appending(wrenScript, "sync\n"),
			replacing(heronMaster, "conc-end: 64", "conc-end: 128"),
			appending(heronLib, "unused() { sync; }\n"),
		}},
		{name: "own script", edits: []commitEdit{docs, ownScript, docs}, want: []string{"2 B " + heronScript}},
		{name: "shared library", edits: []commitEdit{library, docs, docs}, want: []string{"1 B " + heronLib}},
		{name: "shared library, for an eval", task: heronTask + " eval", edits: []commitEdit{library, docs}, want: []string{"1 B " + heronLib}},
		{name: "image", edits: []commitEdit{docs, docs, image}, want: []string{"3 B image: v1.4.0 → v1.5.0"}},
		{
			name: "several commits", edits: []commitEdit{ownScript, docs, library, docs, appending(heronScript, "sync\n")},
			want: []string{"1 B " + heronScript, "3 C " + heronLib, "5 D " + heronScript},
		},
		{name: "an unexplained file", edits: []commitEdit{docs, manyFiles[0], docs}, want: []string{"2 A unexplained file: tuning/0.json"}},
		{name: "a script and many unexplained files", edits: []commitEdit{allOf(append(manyFiles, ownScript)...)}, want: []string{
			"1 B " + heronScript + "; unexplained file: tuning/0.json; unexplained file: tuning/1.json; unexplained file: tuning/2.json; " +
				"unexplained file: tuning/3.json; unexplained file: tuning/4.json; and 2 more unexplained files",
		}},
		{
			name: "a file of another key that later stops using it",
			edits: []commitEdit{
				allOf(appending("tuning/wren.json", "[1]"), appending(wrenScript, "tune tuning/wren.json\n")), docs,
				replacing(wrenScript, "tune tuning/wren.json\n", ""),
			},
		},
		{
			name: "a variable of the workflow", edits: []commitEdit{replacing(fake.WorkflowPath, "      ISL:", "      NCCL_ALGO: Ring\n      ISL:")},
			want: []string{"1 B the job's environment: adds NCCL_ALGO=Ring"},
		},
		{
			name: "a name of several lines", edits: []commitEdit{appending("tuning/a\nb.json", "[1]")},
			want: []string{"1 A unexplained file: tuning/a b.json"},
		},
		{name: "a revert", edits: []commitEdit{ownScript, docs, replacing(heronScript, "0.8", "0.9")}},
		{
			name: "a revert after a lasting change", edits: []commitEdit{ownScript, library, replacing(heronScript, "0.8", "0.9")},
			want: []string{"1 B " + heronScript, "2 C " + heronLib, "3 D " + heronScript},
		},
		{name: "configs that break and are mended", edits: []commitEdit{breakMaster, docs, mendMaster}},
		{
			name: "a change while the configs are broken", edits: []commitEdit{breakMaster, docs, library, docs, mendMaster},
			want: []string{"1 - the configs cannot be read", "3 - the configs cannot be read", "5 B the configs can be read again"},
		},
		{
			name: "a commit that cannot be read", edits: []commitEdit{ownScript, appending("unreadable", "")},
			want: []string{"1 B " + heronScript, "2 - the configs cannot be read"},
		},
		{
			name: "a change between two stretches without the point", edits: []commitEdit{dropPoint, addPoint, ownScript, dropPoint, docs, docs, docs, addPoint},
			want: []string{"3 B " + heronScript, "4 - the point is removed", "8 B the point is added"},
		},
		{
			name: "a new runner label", task: "heron-fp8-h200-vllm 1k1k TP4 c8 @hopper", edits: []commitEdit{ownScript, relabel},
			want: []string{"1 B " + heronScript, "2 C runner: h200 → hopper"},
		},
		{name: "the project moves", edits: []commitEdit{docs, moveProject, docs}, want: []string{"2 B the job's environment"}},
		{name: "the project moves with a change", edits: []commitEdit{allOf(ownScript, moveProject)}, want: []string{"1 B " + heronScript + "; the job's environment"}},
		{
			name: "an unexplained file changes before the project moves", edits: []commitEdit{manyFiles[0], docs, moveProject},
			want: []string{"1 A unexplained file: tuning/0.json", "3 B the job's environment"},
		},
		{
			name: "an unexplained file changes only in its layout", edits: []commitEdit{manyFiles[0], replacing("tuning/0.json", "[1]", "[ 1 ]")},
			want: []string{"1 A unexplained file: tuning/0.json"},
		},
		{
			name: "an unexplained file is later renamed", edits: []commitEdit{manyFiles[0], allOf(removing("tuning/0.json"), appending("tuning/new.json", "[2]"))},
			want: []string{"1 A unexplained file: tuning/0.json", "2 A unexplained file: tuning/0.json; unexplained file: tuning/new.json"},
		},
		{
			name: "the point is only later seen to reach a file", edits: []commitEdit{manyFiles[0], appending(heronScript, "tune tuning/0.json\n")},
			want: []string{"1 A unexplained file: tuning/0.json", "2 B " + heronScript + "; tuning/0.json"},
		},
		{
			name: "an unexplained file, and a bad end that cannot be read", edits: []commitEdit{manyFiles[0], appending("unreadable", "")},
			want: []string{"1 A unexplained file: tuning/0.json", "2 - the configs cannot be read"},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			if c.task == "" {
				c.task = heronTask
			}
			found := newExampleHistory(t, c.edits...).candidates(t, c.task)
			if diff := cmp.Diff(append([]string{"0 A "}, c.want...), candidateLines(found)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func candidateLines(found []plan.Candidate) (lines []string) {
	letters := map[results.Code]byte{{}: '-'}
	for _, c := range found {
		if letters[c.Code] == 0 {
			letters[c.Code] = "ABCDEFGH"[len(letters)-1]
		}
		lines = append(lines, fmt.Sprintf("%d %c %s", c.Index, letters[c.Code], strings.Join(c.Changes, "; ")))
	}
	return lines
}

func TestCandidatesHaveWhatTheirCommitWouldRecord(t *testing.T) {
	h := newExampleHistory(t, allOf(replacing(heronMaster, "vllm:v1.4.0", "vllm:v1.5.0"), replacing(heronMaster, "runner: h200", "runner: b200")))
	for i, got := range h.candidates(t, heronTask) {
		target, err := h.read(h.commits[i])
		if err != nil {
			t.Fatal(err)
		}
		target.History = &plan.History{}
		jobs, err := target.AllJobs()
		if err != nil {
			t.Fatal(err)
		}
		tasks, err := target.Tasks(jobs, nil)
		if err != nil {
			t.Fatal(err)
		}
		id := []string{heronTask, "heron-fp8-h200-vllm 1k1k TP4 c8 @b200"}[i]
		task := tasks[slices.IndexFunc(tasks, func(task sweep.Task) bool { return string(task.ID) == id })]
		want := plan.Candidate{Commit: h.commits[i], Index: i, Code: plan.CodeOf(task), Image: jobs[task.Job].Image, Task: id, Changes: got.Changes}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
}

func TestCandidatesSkipStretchesThatRunTheSame(t *testing.T) {
	edits := slices.Repeat([]commitEdit{appending("README.md", "More.\n")}, 64)
	edits[40] = replacing(heronScript, "0.9", "0.8")
	h := newExampleHistory(t, edits...)
	if got := candidateLines(h.candidates(t, heronTask)); !slices.Equal(got, []string{"0 A ", "41 B " + heronScript}) {
		t.Errorf("got %q", got)
	}
	if want := []string{"0", "64", "32", "48", "40", "44", "42", "41"}; !slices.Equal(h.reads, want) {
		t.Errorf("read %v, want %v", h.reads, want)
	}
}

func TestCandidatesFailWhereACommitCannotBeFetched(t *testing.T) {
	h := newExampleHistory(t, allOf(), replacing(heronScript, "0.9", "0.8"))
	outage := errors.New("outage")
	for _, failing := range h.commits {
		found, err := plan.Candidates(h.commits, heronTask, func(commit string) (*plan.Target, error) {
			if commit == failing {
				return nil, outage
			}
			return h.read(commit)
		})
		if found != nil || !errors.Is(err, outage) {
			t.Errorf("failing at %s: got %v, %v", failing, found, err)
		}
	}
}
