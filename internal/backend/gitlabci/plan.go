package gitlabci

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"sweepbot/internal/commands"
	"sweepbot/internal/disagg"
	"sweepbot/internal/matrix"
	"sweepbot/internal/plan"
	"sweepbot/internal/repo"
	"sweepbot/internal/results"
	"sweepbot/internal/sweep"
)

// Guesses for what a pipeline takes, where its test configs do not tell.
const (
	testDuration = time.Hour
	testGPUs     = 32
	testsInList  = 10
	// testsAtOnce is how many tests a chain hands to Slurm together.
	testsAtOnce = 5
)

// CheckArguments reports a mistake in the words after /sweep disagg.
func (Backend) CheckArguments(args []string) error {
	_, err := disagg.Parse(args)
	return err
}

// Plan plans on the head itself, which is all that the pipeline can fetch. All chains
// share one list of tests, so a chain is left out only if other sweeps cover all of it.
func (b Backend) Plan(t *plan.Target, command *commands.Command) (*plan.Plan, error) {
	options, err := disagg.Parse(command.Arguments)
	if err != nil {
		return nil, err
	}
	source := disagg.Source{Repository: t.Pull.HeadRepository, SHA: t.Head, Upstream: t.Pull.Repository}
	pipeline, err := disagg.Plan(options, t.Settings.Disagg, source, t.Pull.MergeBase, t.Pull.Head)
	if err != nil {
		return nil, err
	}
	planned := &plan.Plan{NamesOtherCode: options.NamesOtherCode()}
	planned.Plan = sweep.Plan{Backend: Name, Purpose: sweep.Measure, Commit: t.Head, Base: t.Pull.MergeBase.Commit(), Stacked: t.Pull.Stacked}
	wanted := tasksOf(pipeline)
	ledger := t.Ledger(sweep.Measure)
	toRun := slices.DeleteFunc(slices.Clone(wanted), func(task sweep.Task) bool { return !command.Force && ledger.Covers(task) })
	if gpus := sweep.Groups(toRun); gpus != nil {
		if err := b.addRun(planned, pipeline.Only(gpus)); err != nil {
			return nil, err
		}
	}
	planned.RecordReuse(wanted, ledger)
	return planned, nil
}

func (b Backend) addRun(planned *plan.Plan, pipeline disagg.Pipeline) error {
	runSpec, err := spec{Pipeline: pipeline, Repository: b.repository}.encode()
	if err != nil {
		return err
	}
	tasks := tasksOf(pipeline)
	run := sweep.NewRun(runSpec, tasks)
	run.Cost = costOf(pipeline)
	planned.Runs = []*sweep.Run{run}
	planned.Warnings = pipeline.Warnings
	planned.Estimate = sweep.Estimate{Cost: run.Cost, Duration: duration(pipeline, tasks)}
	if b.client != nil {
		_, planned.Obstacle = b.client.Project(b.repository, pipeline.Project)
	}
	return nil
}

// taskID is that of a test on a GPU or, with no test, of all that the GPU's chain runs.
func taskID(gpu, test string) sweep.TaskID {
	return sweep.TaskID(strings.TrimSpace(repo.GPU(gpu).Key() + " " + test))
}

// tasksOf has a task for each test on each GPU, or one for each GPU where the tests are not known.
func tasksOf(pipeline disagg.Pipeline) []sweep.Task {
	fingerprint := sweep.Fingerprint{Fallback: pipeline.Fingerprint()}
	if !pipeline.Foreign { // Another branch may move, so its results say nothing of a later run.
		fingerprint.Whole = fingerprint.Fallback
	}
	var tasks []sweep.Task
	add := func(gpu, test string, gpuCount int) {
		tasks = append(tasks, sweep.Task{
			ID: taskID(gpu, test), Kind: sweep.Test, Label: test, Runner: gpu, Group: gpu, Job: len(tasks),
			GPUHours: testDuration.Hours() * float64(gpuCount), Fingerprint: fingerprint,
		})
	}
	for _, gpu := range pipeline.GPUs {
		if pipeline.Tests == nil {
			add(gpu, "", testsInList*testGPUs)
		}
		for _, test := range pipeline.Tests {
			if slices.Contains(test.Chains, gpu) {
				add(gpu, test.ID, cmp.Or(test.GPUs, testGPUs))
			}
		}
	}
	return tasks
}

// costOf counts a test as a job, also where one task stands for a whole list.
func costOf(pipeline disagg.Pipeline) sweep.Cost {
	cost := sweep.CostOf(tasksOf(pipeline))
	if pipeline.Tests == nil {
		cost.Jobs *= testsInList
	}
	return cost
}

// duration is that of the chain with the most tests.
func duration(pipeline disagg.Pipeline, tasks []sweep.Task) time.Duration {
	most := 0
	if pipeline.Tests == nil {
		most = testsInList
	}
	for _, chain := range matrix.GroupBy(tasks, func(t sweep.Task) string { return t.Group }) {
		most = max(most, len(chain))
	}
	return testDuration * time.Duration((most+testsAtOnce-1)/testsAtOnce)
}

// TestConfigs identifies each test's config by its bytes.
func (Backend) TestConfigs(tree *repo.Snapshot, settings repo.Settings) map[string]results.TestConfig {
	configs := map[string]results.TestConfig{}
	for test, path := range disagg.ConfigFiles(tree, string(settings.Disagg.Configs)) {
		entry, _ := tree.Entry(path)
		configs[test] = results.TestConfig{Path: path, Code: results.Code{Own: entry.ID}}
	}
	return configs
}
