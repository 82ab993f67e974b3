package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sweepbot/internal/disagg"
	"sweepbot/internal/lists"
	"sweepbot/internal/repo"
	"sweepbot/internal/report"
	"sweepbot/internal/results"
	"sweepbot/internal/view"
	"sweepbot/internal/words"
)

func (c *Chain) planAnalyze() string {
	switch {
	case c.Env[databaseVariable] == "":
		return "Count the measurements. With no " + databaseVariable + ", they are not judged."
	case c.state.Variables[writeVariable] != "true":
		return "Judge the measurements against the baselines, and store nothing."
	case c.standing() == results.DefaultBranch:
		return "Judge the measurements against the baselines, and store them as baselines."
	}
	return "Judge the measurements against the baselines, and store them, but not as baselines."
}

// analyze judges the measurements of the tests that passed, and stores them. A regression is told, and fails nothing.
func (c *Chain) analyze(ctx context.Context) error {
	passed := disagg.Results{Tests: c.state.Tests}.With(disagg.Pass, disagg.Flaky)
	if passed == nil {
		c.tell("Nothing was measured, since no test passed.")
		return nil
	}
	if !c.state.succeeded(artifactsStage) {
		return errors.New("the results were not collected; run artifacts again, and then this")
	}
	batch, err := c.readBatch()
	if err != nil {
		return err
	}
	rows := lists.Map(batch.Measurements, func(m results.Measurement) results.Row { return m.Row })
	unmeasured := disagg.Results{Tests: c.state.Tests, Rows: rows}.Unmeasured()
	if unmeasured != nil {
		c.tell(fmt.Sprintf("%s passed with no measurement in %s, and cannot be judged.", words.Count(len(unmeasured), "test"), resultsCSV))
	}
	switch {
	case len(batch.Measurements) == 0:
		return nil
	case c.Env[databaseVariable] != "":
		return c.judgeAndStore(ctx, batch)
	case c.state.Variables[writeVariable] == "true":
		return fmt.Errorf("this job has no %s, so the results cannot be stored; set it, and run this again", databaseVariable)
	}
	c.tell(fmt.Sprintf("%s measured, and not judged: %s is not set.", words.Count(len(batch.Measurements), "point"), databaseVariable))
	return nil
}

// tell says something now, and again in the report.
func (c *Chain) tell(sentence string) {
	c.printf("%s", sentence)
	c.state.Performance = append(c.state.Performance, sentence)
}

func (c *Chain) readBatch() (results.Batch, error) {
	content, err := os.ReadFile(filepath.Join(c.Folder, outputFolder, c.state.Output, resultsCSV))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return results.Batch{}, err
	}
	rows, err := disagg.ReadCSV(content, c.GPU)
	if err != nil {
		c.tell(fmt.Sprintf("Could not read all of %s: %v.", resultsCSV, err))
	}
	rows = disagg.Results{Tests: c.state.Tests, Mode: c.state.Variables[modeVariable]}.Counted(rows)
	batch := results.Batch{Source: c.resultsSource(), Standing: c.standing(), Measurements: results.Keyless(rows)}
	batch.Origin = results.Origin{Commit: c.state.Commit, CommitTime: c.state.CommitTime, URL: c.Env[pipelineURLVariable], MeasuredAt: c.state.TestedAt}
	for i, m := range batch.Measurements {
		batch.Measurements[i].Key = m.Labels["test"]
		for _, name := range versionVariables {
			if version := c.state.Variables[name]; version != "" {
				m.Labels[strings.ToLower(name)] = version
			}
		}
	}
	return batch, nil
}

// resultsSource is in GitLab the name under which the server stores the same chain, so that it counts once.
func (c *Chain) resultsSource() string {
	if c.state.Pipeline == "" {
		return "pipeline/" + filepath.Base(c.state.Folder)
	}
	return fmt.Sprintf("gitlab/%s/%s", c.state.Pipeline, repo.GPU(c.GPU).Key())
}

// standing makes baselines only of the default branch, run with the image and the library that are usual for it.
func (c *Chain) standing() results.Standing {
	v, usual := c.state.Variables, c.Profiles.Defaults
	ownCode := strings.EqualFold(v[repositoryVariable], string(c.Source.Repository)) && v[branchVariable] == string(c.Source.DefaultBranch)
	ownLibrary := v[wheelVariable] == "" && (v[modeVariable] != noInstall || usual[modeVariable] == noInstall)
	if ownCode && ownLibrary && v[imageVariable] == usual[imageVariable] {
		return results.DefaultBranch
	}
	return results.Proposed
}

// verdictOf clears nothing. A chain has no base commit, so its baselines may be of code that was faster or slower than its own history's.
func verdictOf(comparison results.Comparison, v Variables) string {
	verdict := "Verdict: " + view.VerdictLine(comparison, false) + "."
	var commits []string
	for _, curve := range comparison.Curves {
		if curve.Baseline.Commit != "" {
			commits = append(commits, fmt.Sprintf("%.7s", curve.Baseline.Commit))
		}
	}
	if commits != nil {
		verdict += " The baselines are the default branch's, of " + words.List(lists.Distinct(commits), 3) + "."
	}
	if v[modeVariable] != sourceInstall {
		verdict += " This says nothing of the commit's own library, which was not built."
	}
	return verdict
}

func (c *Chain) judgeAndStore(ctx context.Context, batch results.Batch) error {
	db, err := c.openDatabase(ctx)
	if err != nil {
		return err
	}
	defer db.Close()
	repository := string(c.Source.Repository)
	history, err := db.Baselines(ctx, repository, batch.Measurements, batch.CommitTime, 0)
	if err != nil {
		return err
	}
	// Later commits are no baseline, and nor is this very run, where the job is retried or the server was quicker.
	history = slices.DeleteFunc(history, func(m results.Measurement) bool {
		sameRun := m.MeasuredAt.UnixMilli() == batch.MeasuredAt.UnixMilli() || batch.URL != "" && m.URL == batch.URL
		return m.CommitTime.After(batch.CommitTime) || m.Commit == batch.Commit && sameRun
	})
	comparison := results.Compare(batch.Measurements, history, nil)
	_, details, _ := strings.Cut(report.ComparisonText(comparison), "\n")
	c.tell(verdictOf(comparison, c.state.Variables))
	c.printf("%s", details)
	if c.state.Variables[writeVariable] != "true" {
		return nil
	}
	if err := db.SaveResults(ctx, repository, batch, time.Now()); err != nil {
		return err
	}
	points := words.Count(len(batch.Measurements), "point")
	if batch.Standing != results.DefaultBranch {
		c.tell(fmt.Sprintf("Stored %s of %s, not as baselines.", points, repository))
		return nil
	}
	c.tell(fmt.Sprintf("Stored %s as baselines of %s.", points, repository))
	return db.AnnounceImport(ctx, repository, batch.CommitTime, report.SweepCheckKind, time.Now())
}
