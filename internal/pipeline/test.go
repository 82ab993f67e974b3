package pipeline

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"sweepbot/internal/junit"
	"sweepbot/internal/pipeline/slurm"
	"sweepbot/internal/words"
)

// The files in a test stage's folder that /sweep disagg reads.
const (
	mergedReport = "results.xml"
	resultsCSV   = "perf_script_test_results.csv"
)

// roundsFolder has each round's list, and the harness's own report.
const roundsFolder = "rounds"

func (c *Chain) planTest() string {
	return fmt.Sprintf("On the login node, with up to %s of failed tests:%s", words.Count(c.state.Variables.reruns(), "rerun"), planCommand(c.Stages.Test.Command))
}

// An earlier try's results are set aside, so that they cannot pass for this one's.
const prepareScript = `
[[ -d $1/source ]] || { echo "the source is gone, as it is once a chain has passed; run sync and the later stages again" >&2; exit 1; }
cd "$1/output"
for folder in tmp_*; do
  if [[ -d $folder && $folder != "$2" ]]; then mkdir -p earlier; mv "$folder" earlier/; fi
done
mkdir -p "$2"`

// test runs the selected tests, and then those that failed, until none does or the reruns are used up.
func (c *Chain) test(ctx context.Context) error {
	workspace, err := c.enter(ctx)
	if err != nil {
		return err
	}
	c.state.TestedAt = time.Now().UTC()
	c.state.Output = fmt.Sprintf("tmp_%d_output_disagg_%s", c.state.TestedAt.UnixNano(), c.GPU)
	if _, err := workspace.Output(ctx, prepareScript, c.onCluster(), c.state.Output); err != nil {
		return err
	}
	var (
		all  tally
		last slurm.Result
		// unschedulable has the jobs of all rounds.
		unschedulable slurm.Result
	)
	nodes := c.state.Selection.Nodes
	for round := 0; round <= c.state.Variables.reruns() && len(nodes) > 0; round++ {
		var cases []junit.Case
		last, cases, err = c.runRound(ctx, round, nodes)
		if err != nil {
			return err
		}
		unschedulable.Unschedulable = append(unschedulable.Unschedulable, last.Unschedulable...)
		all = all.add(cases)
		c.state.Tests = all.results()
		nodes = all.failedOf(nodes)
		if err := c.saveReports(ctx, round, cases, all, nodes); err != nil {
			return err
		}
	}
	return errors.Join(unschedulable.UnschedulableErr(), judgeTests(c.state.Tests, last))
}

// runRound returns a case for each of the nodes, and for any other that the harness has reported.
func (c *Chain) runRound(ctx context.Context, round int, nodes []string) (slurm.Result, []junit.Case, error) {
	if round > 0 {
		c.printf("Rerun %d of %d: %s.", round, c.state.Variables.reruns(), words.Count(len(nodes), "failed test"))
	}
	output := c.onCluster(outputFolder, c.state.Output)
	list := path.Join(output, roundsFolder, fmt.Sprintf("%d.txt", round))
	report := path.Join(output, roundsFolder, fmt.Sprintf("%d.xml", round))
	if err := c.workspace().WriteFile(ctx, list, strings.Join(nodes, "\n")+"\n"); err != nil {
		return slurm.Result{}, nil, err
	}
	limit := c.state.Variables[testTimeVariable]
	result, err := c.workspace().Run(ctx, c.harnessTask(testStage, c.Stages.Test.Command,
		"OUTPUT_PATH="+output, "TEST_LIST="+list, "JUNIT_XML="+report, testTimeVariable+"="+limit, "SBATCH_TIMELIMIT="+limit))
	if err != nil {
		return result, nil, err
	}
	content, err := c.workspace().Output(ctx, `if [[ -f $1 ]]; then cat "$1"; fi`, report)
	if err != nil {
		return result, nil, fmt.Errorf("cannot read the harness's JUnit report: %w", err)
	}
	cases, err := junit.Parse([]byte(content))
	absence := "the harness's JUnit report does not list it"
	if err != nil {
		absence = fmt.Sprintf("the harness's JUnit report cannot be read (%v)", err)
	}
	if err := result.Err(); err != nil {
		absence += fmt.Sprintf("; %v", err)
	}
	return result, completeRound(cases, nodes, absence), nil
}

// saveReports writes a round's report and the merged one, under the names that /sweep disagg reads.
func (c *Chain) saveReports(ctx context.Context, round int, cases []junit.Case, all tally, failed []string) error {
	name := fmt.Sprintf("results_rerun%d.xml", round)
	if round == 0 {
		name = "results_original.xml"
	}
	for _, file := range []struct{ name, content string }{
		{name, junit.Encode(c.GPU, cases)},
		{mergedReport, junit.Encode(c.GPU, all.cases())},
		{"failed_rerun.txt", strings.Join(append(failed[:len(failed):len(failed)], ""), "\n")},
	} {
		if err := c.workspace().WriteFile(ctx, c.onCluster(outputFolder, c.state.Output, file.name), file.content); err != nil {
			return err
		}
	}
	return nil
}
