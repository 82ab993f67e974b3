package gitlabci_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"sweepbot/internal/backend/gitlabci"
	"sweepbot/internal/commands"
	"sweepbot/internal/disagg"
	fake "sweepbot/internal/fake/gitlab"
	"sweepbot/internal/gitlab"
	"sweepbot/internal/plan"
	"sweepbot/internal/repo"
	"sweepbot/internal/results"
	"sweepbot/internal/sweep"
	"sweepbot/internal/testkit"
)

const (
	repository = "acme/llm"
	sha        = "0123456789abcdef0123456789abcdef01234567"
	customList = "--test-list testlist/custom.txt"
)

type texts = map[string]string

// world is the backend on a simulated GitLab, with one sweep and the run that a test follows.
type world struct {
	*testing.T
	gitlab  *fake.GitLab
	backend gitlabci.Backend
	target  *plan.Target
	sweep   *sweep.Sweep
	run     *sweep.Run
	id      int64
	// batches are those of the last observation.
	batches []results.Batch
}

func newWorld(t *testing.T, options fake.Options, env texts) *world {
	t.Helper()
	options.PageSize = 7
	w := &world{T: t, gitlab: fake.Start(t.Context(), options)}
	t.Cleanup(w.gitlab.Close)
	t.Cleanup(func() { w.must(w.gitlab.Unfired()) })
	env = testkit.With(w.gitlab.Env(repository), env)
	settings, err := gitlab.SettingsFromEnv(func(name string) string { return env[name] })
	w.must(err)
	client, err := gitlab.New(settings)
	w.must(err)
	w.backend = gitlabci.New(client, repository)

	pipeline := fmt.Sprintf("disagg: {project: %s, ref: %s, gpus: [GB200, GB300], configs: %s/test_configs}", fake.Project, fake.Ref, fake.Tests)
	tree := repo.FromFiles(sha, testkit.With(fake.ExampleFiles(), texts{repo.SettingsPath: pipeline}))
	pull := plan.Pull{Default: tree, MergeBase: tree, Head: tree, Repository: repository, HeadRepository: repository, DefaultBranch: "main"}
	w.target, err = plan.NewTarget(pull, w.backend)
	w.must(err)
	w.request(customList)
	return w
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) plan(arguments string) *plan.Plan {
	w.Helper()
	command, err := commands.Parse("/sweep disagg " + arguments)
	w.must(err)
	planned, err := w.target.Plan(command)
	w.must(err)
	return planned
}

// request replaces the sweep.
func (w *world) request(arguments string) *world {
	w.Helper()
	w.sweep = sweep.New(1, sweep.Request{Pull: 1, Head: sha}, w.plan(arguments).Plan, time.Now())
	w.run = w.sweep.Runs[0]
	return w
}

func (w *world) start() *world {
	w.Helper()
	var err error
	w.id, err = w.backend.Start(w.Context(), w.run)
	w.must(err)
	w.run.MarkStarted(sweep.Match{ID: w.id, Attempt: 1})
	return w
}

// observe updates the run, and returns its pipeline's own chains.
func (w *world) observe() []disagg.Chain {
	w.Helper()
	observed, batches, err := w.backend.Observe(w.Context(), w.run)
	w.must(err)
	w.sweep.Observe(w.run, observed, time.Now())
	w.batches = batches
	var chains []disagg.Chain
	w.must(json.Unmarshal(w.run.Detail, &chains))
	return chains
}

func (w *world) cancel(gpus ...string) error {
	return w.backend.Cancel(w.Context(), w.run, w.id, sweep.Stop{Groups: gpus})
}

// statuses has, for each GPU, the statuses that its tasks have.
func (w *world) statuses() string {
	var all []string
	for _, task := range w.sweep.Tasks() {
		all = append(all, task.Group+" "+string(task.Status))
	}
	slices.Sort(all)
	return strings.Join(slices.Compact(all), ", ")
}

func (w *world) requests(route fake.Route) int { return w.gitlab.State().Requests[route] }

func expect[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func expectText(t testing.TB, got any, want string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(got), want) {
		t.Errorf("got %v, want %q", got, want)
	}
}
