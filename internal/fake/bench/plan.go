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
	// Canary, if there is one, comes before Benchmarks. Unless it succeeds, Blocked stand in for them.
	Canary, Blocked []Task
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

	// Conditions are set by whoever runs the job.
	Conditions Conditions

	uploads func(t Task, succeeded iter.Seq[Task]) ([]Artifact, error)
}

func hosted(name string) Task {
	return Task{Name: name, Label: "ubuntu-latest", Node: "GitHub Actions 1"}
}

func skipped(name string) Task { return Task{Name: name, Skipped: true} }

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
	plan.Closing = w.layout.closing(plan.fill(w.layout.deal(plan.Entries), func(g group, e Entry, index int) Task {
		if w.layout == jobsMode {
			return g.jobsModeTask(e, index)
		}
		g.name = expand(g.name, inputs)
		return g.templateTask(e, index)
	}))
	return plan
}

// fill adds the jobs of the matrices, and returns the work that is asked of them.
func (p *Plan) fill(groups []group, task func(g group, e Entry, index int) Task) (done work) {
	for _, g := range groups {
		switch {
		case len(g.entries) == 0:
			// GitHub leaves the expressions in a skipped job's name as they are.
			p.Idle = append(p.Idle, skipped(g.name))
			continue
		case len(g.entries) > maxMatrixJobs:
			p.Failure = fmt.Sprintf("a matrix has %d jobs, and the most is %d", len(g.entries), maxMatrixJobs)
		default:
			for _, e := range g.entries {
				p.Benchmarks = append(p.Benchmarks, task(g, e, len(p.Benchmarks)))
			}
		}
		done = work{done.measures || g.only.measures, done.evaluates || g.only.evaluates}
	}
	return done
}

func (w Workflow) entries(inputs map[string]string, tree *repo.Snapshot) (entries []Entry, err error) {
	list := []byte(inputs[jobsInput])
	if w.layout != jobsMode {
		list, err = generate(inputs[commandInput], w.entrance.enter(tree))
		if err != nil {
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

func generate(command string, tree repo.Tree) ([]byte, error) {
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

func (g group) task(e Entry, index int) Task {
	does := g.workFor(e)
	return Task{Label: e.Runner, Node: node(e.Runner, index), Matrix: g.name, Entry: e, Measures: does.measures, Evaluates: does.evaluates}
}

func (g group) jobsModeTask(e Entry, index int) Task {
	t := g.task(e, index)
	t.Name = jobsModeName(e)
	t.uploads = func(t Task, _ iter.Seq[Task]) ([]Artifact, error) { return t.jobsModeArtifacts(index) }
	return t
}

// templateTask is a job of one of InferenceX's reusable workflows.
func (g group) templateTask(e Entry, index int) Task {
	t := g.task(e, index)
	t.Name = g.name + " / " + t.templateName()
	t.Doomed = e.Multinode() != g.multinode
	t.uploads = func(t Task, _ iter.Seq[Task]) ([]Artifact, error) { return t.templateArtifacts() }
	return t
}

// node invents a node for each job, unless the runner already names one.
func node(runner string, index int) string {
	if strings.Contains(runner, "_") {
		return runner
	}
	return fmt.Sprintf("%s-sim_%02d", strings.TrimPrefix(runner, "cluster:"), index)
}
