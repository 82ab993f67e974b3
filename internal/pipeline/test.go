package pipeline

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"sweepbot/internal/disagg"
	"sweepbot/internal/junit"
	"sweepbot/internal/pipeline/slurm"
	"sweepbot/internal/words"
)

// The files in a test stage's folder that /sweep disagg reads.
const (
	mergedReport = "results.xml"
	resultsCSV   = "perf_script_test_results.csv"
)

// roundsFolder has each round's list, and the harness's own report and table.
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
	var all tally
	var harnessErrs []error
	nodes := c.state.Selection.Nodes
	for number := 0; number <= c.state.Variables.reruns() && len(nodes) > 0; number++ {
		result, round, err := c.runRound(ctx, number, nodes)
		if err != nil {
			return err
		}
		harnessErrs = append(harnessErrs, harnessError(result, round))
		all = all.add(round)
		if err := c.saveResults(ctx, number, all); err != nil {
			return err
		}
		c.state.Tests = all.results()
		nodes = all.failedNodes()
	}
	return errors.Join(append(harnessErrs, all.judge())...)
}

// harnessError is what went wrong in a round, beyond its failed tests. No rerun makes it good.
func harnessError(result slurm.Result, round tally) error {
	if result.Unschedulable == nil && !round.explainsExit(result.ExitStatus) {
		return fmt.Errorf("the harness failed for another cause than a failed test: %w", result.Err())
	}
	return result.UnschedulableErr()
}

func (c *Chain) inOutput(parts ...string) string {
	return c.onCluster(outputFolder, c.state.Output, path.Join(parts...))
}

// readOutput gives "" for a file that the harness has not written.
func (c *Chain) readOutput(ctx context.Context, file string) (string, error) {
	content, err := c.workspace().Output(ctx, `if [[ -f $1 ]]; then cat "$1"; fi`, file)
	if err != nil {
		return "", fmt.Errorf("cannot read %s: %w", file, err)
	}
	return content, nil
}

// runRound returns a case for each of the nodes, and for any other that the harness has reported.
func (c *Chain) runRound(ctx context.Context, number int, nodes []string) (slurm.Result, tally, error) {
	if number > 0 {
		c.printf("Rerun %d of %d: %s.", number, c.state.Variables.reruns(), words.Count(len(nodes), "failed test"))
	}
	list := c.inOutput(roundsFolder, fmt.Sprintf("%d.txt", number))
	report := c.inOutput(roundsFolder, fmt.Sprintf("%d.xml", number))
	if err := c.workspace().WriteFile(ctx, list, strings.Join(nodes, "\n")+"\n"); err != nil {
		return slurm.Result{}, nil, err
	}
	env := append(c.submitEnv(), "OUTPUT_PATH="+c.inOutput(), "TEST_LIST="+list, "JUNIT_XML="+report)
	result, err := c.workspace().Run(ctx, c.harnessTask(testStage, c.Stages.Test.Command, env...))
	if err != nil {
		return result, nil, err
	}
	content, err := c.readOutput(ctx, report)
	if err != nil {
		return result, nil, err
	}
	cases, err := junit.Parse([]byte(content))
	absence := "the harness's JUnit report does not list it"
	if err != nil {
		absence = fmt.Sprintf("the harness's JUnit report cannot be read (%v)", err)
	}
	if err := result.Err(); err != nil {
		absence += fmt.Sprintf("; %v", err)
	}
	return result, tallyRound(cases, nodes, absence), nil
}

// submitEnv sends a harness's jobs to the profile's partition and account. srun reads those from commandEnv.
func (c *Chain) submitEnv() []string {
	env := []string{testTimeVariable + "=" + string(c.state.TestTime)}
	for _, command := range []string{"SBATCH", "SALLOC"} {
		env = append(env, command+"_PARTITION="+string(c.Partition), command+"_TIMELIMIT="+string(c.state.TestTime))
		if c.Account != "" {
			env = append(env, command+"_ACCOUNT="+string(c.Account))
		}
	}
	return env
}

// saveResults writes the reports that /sweep disagg reads. It tells a flaky test by the two differing.
// What tests that have not passed have measured leaves the CSV, or it would pass for a rerun's.
func (c *Chain) saveResults(ctx context.Context, number int, all tally) error {
	table, err := c.readOutput(ctx, c.inOutput(resultsCSV))
	if err != nil {
		return err
	}
	files := map[string]string{
		"results_original.xml": junit.Encode(c.GPU, all.firstCases()),
		mergedReport:           junit.Encode(c.GPU, all.cases()),
		"failed_rerun.txt":     strings.Join(append(all.failedNodes(), ""), "\n"),
	}
	passed := disagg.Results{Tests: all.results()}.PassedIDs()
	if kept := disagg.KeepRows(table, passed); kept != table {
		files[resultsCSV] = kept
		files[path.Join(roundsFolder, fmt.Sprintf("%d.csv", number))] = table
	}
	for name, content := range files {
		if err := c.workspace().WriteFile(ctx, c.inOutput(name), content); err != nil {
			return err
		}
	}
	return nil
}
