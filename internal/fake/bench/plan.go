package bench

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"strings"

	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
)

const maxMatrixJobs = 256

// Plan is what a run will do. Nothing changes it once it is made.
type Plan struct {
	// Commit is the one that is checked out, or "" if the ref names none.
	Commit string
	// Entries are the generator's output, or the jobs input.
	Entries []Entry
	// Failure says why the run must fail before or beside its benchmarks, if it must.
	Failure  string
	FailFast bool
	// Setup runs first, then Benchmarks, then Closing. Idle are the skipped matrices.
	Setup, Benchmarks, Idle, Closing []Task
}

// Task is one job of a workflow.
type Task struct {
	Name string
	// Label is the runner that the job asks for, and Node the one that it gets.
	Label, Node string
	// Matrix and Entry are set for a benchmark or eval.
	Matrix              string
	Entry               Entry
	Measures, Evaluates bool
	// Aggregates marks a job that gathers the others' rows.
	Aggregates bool
	// A Skipped job never starts, and a Doomed one always fails.
	Skipped, Doomed bool

	uploads func(succeeded iter.Seq[Task]) ([]Artifact, error)
}

func hosted(name string) Task {
	return Task{Name: name, Label: "ubuntu-latest", Node: "GitHub Actions 1"}
}

// Checkout returns the tree of a branch or commit.
type Checkout func(ref string) (*repo.Snapshot, error)

// Plan works out a run from inputs that Accept has returned. head is the commit
// of the dispatched branch.
func (w Workflow) Plan(inputs map[string]string, head string, checkout Checkout) Plan {
	plan := Plan{FailFast: inputs["fail-fast"] == "true"}
	tree, err := checkout(cmp.Or(inputs["ref"], head))
	if err == nil {
		plan.Commit = tree.Commit()
		plan.Entries, err = w.entries(inputs, tree)
	}
	if err != nil {
		plan.Failure = err.Error()
	}
	if w.layout != jobsMode {
		setup := hosted("get-jobs")
		setup.Doomed = err != nil
		plan.Setup = []Task{setup}
	}
	var done work
	for _, g := range w.layout.deal(plan.Entries) {
		switch {
		case len(g.entries) == 0:
			// GitHub leaves the expressions in a skipped job's name as they are.
			plan.Idle = append(plan.Idle, Task{Name: g.name, Skipped: true})
			continue
		case len(g.entries) > maxMatrixJobs:
			plan.Failure = fmt.Sprintf("a matrix has %d jobs, and the most is %d", len(g.entries), maxMatrixJobs)
		default:
			for _, e := range g.entries {
				plan.Benchmarks = append(plan.Benchmarks, w.benchmark(g, e, len(plan.Benchmarks), inputs))
			}
		}
		done = work{done.measures || g.only.measures, done.evaluates || g.only.evaluates}
	}
	plan.Closing = w.layout.closing(done)
	return plan
}

func (w Workflow) entries(inputs map[string]string, tree *repo.Snapshot) (entries []Entry, err error) {
	list := []byte(inputs[jobsInput])
	if w.layout != jobsMode {
		if list, err = generate(inputs[commandInput], tree); err != nil {
			return nil, err
		}
	}
	if err := json.Unmarshal(list, &entries); err != nil {
		return nil, fmt.Errorf("read the list of jobs: %w", err)
	}
	// The other layouts skip a matrix that has no entries.
	if len(entries) == 0 && (w.layout == jobsMode || w.layout == oneMatrix) {
		return nil, errors.New("the matrix is empty")
	}
	return entries, nil
}

var plainWord = regexp.MustCompile(`^[A-Za-z0-9._:/-]+$`)

func generate(command string, tree *repo.Snapshot) ([]byte, error) {
	args := strings.FieldsFunc(command, func(r rune) bool { return r == ' ' })
	for _, word := range args {
		if !plainWord.MatchString(word) {
			return nil, fmt.Errorf("a shell could give %q another meaning", word)
		}
	}
	jobs, err := matrix.Generate(tree, args)
	if err != nil {
		return nil, fmt.Errorf("the generator failed: %w", err)
	}
	return matrix.EncodeJobs(jobs), nil
}

func (w Workflow) benchmark(g group, e Entry, index int, inputs map[string]string) Task {
	does := g.workFor(e)
	t := Task{Label: e.Runner, Node: node(e.Runner, index), Matrix: g.name, Entry: e, Measures: does.measures, Evaluates: does.evaluates}
	var upload func() ([]Artifact, error)
	if w.layout == jobsMode {
		t.Name = jobsModeName(e)
		upload = func() ([]Artifact, error) { return t.jobsModeArtifacts(index) }
	} else {
		t.Name = expand(g.name, inputs) + " / " + t.templateName()
		t.Doomed = e.Multinode() != g.multinode
		upload = t.templateArtifacts
	}
	t.uploads = func(iter.Seq[Task]) ([]Artifact, error) { return upload() }
	return t
}

// node invents a node for each job, unless the runner already names one.
func node(runner string, index int) string {
	if strings.Contains(runner, "_") {
		return runner
	}
	return fmt.Sprintf("%s-sim_%02d", strings.TrimPrefix(runner, "cluster:"), index)
}
