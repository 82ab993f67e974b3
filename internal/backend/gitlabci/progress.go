package gitlabci

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sweepbot/internal/disagg"
	"sweepbot/internal/view"
	"sweepbot/internal/words"
)

// summary is such as "GB200 passed, GB300 at sync". It follows the verdict, so it
// says where that is not about the pull request.
func summary(pipeline disagg.Pipeline, chains []disagg.Chain) string {
	var states []string
	for _, chain := range chains {
		states = append(states, chain.GPU+" "+chainState(pipeline, chain))
	}
	line := words.List(states, 6)
	switch {
	case pipeline.Foreign:
		return line + " (not this pull request's code)"
	case pipeline.Prebuilt():
		return line + " (not this pull request's library)"
	}
	return line
}

// chainState is a chain's verdict once it has one, and until then where it is.
func chainState(pipeline disagg.Pipeline, chain disagg.Chain) string {
	failed := len(chain.With(disagg.Fail))
	judged := chain.Stage(disagg.TestStage).Status.Ended() && chain.Stage(disagg.ArtifactsStage).Status.Ended() && !chain.Due()
	stop := firstStop(chain)
	switch {
	case !chain.Exists():
		return "did not run"
	case !judged:
		return "at " + currentStage(chain)
	case pipeline.RanOtherCommit(chain):
		return "tested another commit"
	case chain.Passed():
		return "passed"
	case stop.Status == disagg.Cancelled:
		return "cancelled"
	case failed > 0 && (stop.Name == disagg.TestStage || stop.Name == ""):
		return "failed " + words.Count(failed, "test")
	case stop.Name != "":
		return "failed at " + stop.Name
	case chain.Partial && chain.Tests != nil:
		return "has only part of its test results"
	}
	return "has no test results"
}

func currentStage(chain disagg.Chain) string {
	for _, stage := range chain.Stages {
		if !stage.Status.Ended() {
			return stage.Name
		}
	}
	return disagg.ArtifactsStage
}

// firstStop is the first job on the way to the results that failed or was cancelled, if any.
func firstStop(chain disagg.Chain) disagg.Stage {
	for _, stage := range chain.Stages {
		if stage.Status == disagg.Failed || stage.Status == disagg.Cancelled {
			return stage
		}
		if stage.Name == disagg.ArtifactsStage {
			break
		}
	}
	return disagg.Stage{}
}

var statusSigns = map[disagg.Status]string{
	disagg.Absent: "–", disagg.Waiting: view.SignWaiting, disagg.Running: view.SignRunning, disagg.Succeeded: view.SignPassed,
	disagg.Failed: view.SignFailed, disagg.Cancelled: view.SignCancelled, disagg.Skipped: view.SignSkipped,
}

// progressBlocks shows the grid of GPUs by stages, and then what each chain has found.
func progressBlocks(pipeline disagg.Pipeline, chains []disagg.Chain) []view.Block {
	blocks := []view.Block{foreignWarning(pipeline)}
	if unasked := pipeline.Unasked(chains); unasked != nil {
		warning := view.Format("The pipeline also has jobs for %s, which nobody asked for.", view.Code(words.List(unasked, 6)))
		text := view.Format("%s It runs all its chains when it has none of those that are asked of it; check %s in the settings.", view.Strong(warning), view.Code("disagg.gpus"))
		blocks = append(blocks, view.Block{Text: text})
	}
	blocks = append(blocks, stageGrid(chains))
	for _, chain := range chains {
		heading := view.Format("%s %s.", view.Strong(view.Plain(chain.GPU)), view.Plain(chainState(pipeline, chain)+testCounts(chain)))
		items := slices.Concat(caveats(pipeline, chain), view.PlainItems(chain.Problems), facts(chain), unpassedTests(chain))
		blocks = append(blocks, view.Block{Text: heading, Items: items, Noun: "line"})
	}
	for _, chain := range chains {
		blocks = append(blocks, passedTests(chain))
	}
	return blocks
}

func stageGrid(chains []disagg.Chain) view.Block {
	grid := view.Block{Noun: "GPU", Columns: []view.Column{{Title: "GPU"}}}
	for _, stage := range disagg.Stages {
		grid.Columns = append(grid.Columns, view.Column{Title: stage, Align: view.Center})
	}
	for _, chain := range chains {
		cells := []view.Text{view.Plain(chain.GPU)}
		for _, stage := range chain.Stages {
			cells = append(cells, view.Link(statusSigns[stage.Status], stage.URL))
		}
		grid.Rows = append(grid.Rows, cells)
	}
	return grid
}

// testCounts is " (3 passed, 1 failed)", or "" where there are none but failed ones.
func testCounts(chain disagg.Chain) string {
	var counts []string
	for _, outcome := range []disagg.Outcome{disagg.Pass, disagg.Flaky, disagg.Fail, disagg.Skip} {
		if tests := chain.With(outcome); tests != nil {
			counts = append(counts, fmt.Sprint(len(tests), " ", outcome))
		}
	}
	if len(chain.With(disagg.Fail)) == len(chain.Tests) {
		return ""
	}
	return " (" + strings.Join(counts, ", ") + ")"
}

// facts say what a chain ran with, and where its logs are.
func facts(chain disagg.Chain) []view.Text {
	var items []view.Text
	var line view.Text
	separator := "Ran with "
	for _, fact := range [][2]string{{"commit", chain.Commit}, {"image", chain.Image}, {"wheel", chain.Wheel}} {
		if fact[1] != "" {
			line = line.Append(view.Format(separator+fact[0]+" %s", view.Code(fact[1])))
			separator = ", "
		}
	}
	if line != nil {
		items = append(items, line.Append(view.Plain(".")))
	}
	if chain.Logs != "" {
		items = append(items, view.Link("Slurm logs", chain.Logs))
	}
	return items
}

func unpassedTests(chain disagg.Chain) []view.Text {
	var items []view.Text
	for _, kind := range []struct {
		outcome disagg.Outcome
		format  string
	}{
		{disagg.Fail, view.SignFailed + " %s failed: %s"},
		{disagg.Flaky, view.SignWarning + " %s is flaky. It passed when run again, after: %s"},
		{disagg.Skip, "%s was skipped: %s"},
	} {
		for _, test := range chain.With(kind.outcome) {
			items = append(items, view.Format(kind.format, view.Code(test.ID), view.Plain(cmp.Or(test.Message, "no message"))))
		}
	}
	return items
}

func passedTests(chain disagg.Chain) view.Block {
	passed := chain.With(disagg.Pass)
	list := view.Block{Fold: words.Count(len(passed), "passed test") + " on " + chain.GPU, Noun: "test"}
	for _, test := range passed {
		list.Items = append(list.Items, view.Code(test.ID))
	}
	return list
}

// caveats say why a chain is not what its jobs' colours suggest.
func caveats(pipeline disagg.Pipeline, chain disagg.Chain) []view.Text {
	var items []view.Text
	if !chain.Exists() {
		items = append(items, view.Plain("The pipeline has no jobs for this GPU."))
	}
	if pipeline.RanOtherCommit(chain) {
		strayed := view.Format("It checked out %s, not the pinned %s", view.Code(chain.Commit), view.Code(fmt.Sprintf("%.7s", pipeline.Revision())))
		items = append(items, view.Format(view.SignWarning+" %s, so its results do not count.", view.Strong(strayed)))
	}
	test := chain.Stage(disagg.TestStage)
	testJob := view.Link("test job", test.URL)
	switch {
	case chain.From == 0 || chain.From != chain.Stage(disagg.ArtifactsStage).Job || !test.Status.Ended():
	case test.Status == disagg.Succeeded && chain.With(disagg.Pass, disagg.Flaky, disagg.Fail) == nil:
		items = append(items, view.Plain("The test job is green, but no test is known to have run, and that is no pass."))
	case test.Status == disagg.Succeeded && chain.With(disagg.Fail) != nil && test.Job > chain.From:
		items = append(items, view.Plain("The test job was retried in GitLab. Retry the artifacts job there too, to bring its results."))
	case test.Status == disagg.Failed && chain.With(disagg.Fail) == nil && chain.Tests != nil:
		items = append(items, view.Format("No test failed, but the %s did. It also fails when NIXL is over 5% slower than UCX.", testJob))
	case firstStop(chain).Name == disagg.TestStage && test.Status == disagg.Failed && chain.Tests == nil && chain.Commit != "":
		items = append(items, view.Format("The %s failed with no test on record, as it does when the list and the filter match none.", testJob))
	}
	return items
}
