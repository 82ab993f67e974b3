package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"sweepbot/internal/commands"
	"sweepbot/internal/matrix"
	"sweepbot/internal/results"
	"sweepbot/internal/sweep"
	"sweepbot/internal/words"
)

// progressSteps is how often progress alone rewrites a sweep's comment. GitHub
// limits writes, and a sweep can have thousands of jobs.
const progressSteps = 20

// Stage changes whenever a sweep's comment is worth writing again.
func Stage(s *sweep.Sweep) string {
	done, total := s.Progress()
	var stage strings.Builder
	fmt.Fprint(&stage, done*progressSteps/max(total, 1))
	for _, run := range s.Runs {
		fmt.Fprintf(&stage, " %s/%d/%t", run.State, run.Attempt, run.Failed != nil)
	}
	return stage.String()
}

// Sweep is the comment of a sweep: its plan and progress while it runs, then its results.
func Sweep(s *sweep.Sweep, actor string) string {
	var p page
	matched := match(s)
	p.say("### %s", sweepHeadline(s, matched))
	tested := short(s.Plan.Commit)
	if s.Plan.Commit != s.Head {
		tested = short(s.Head) + ", merged with its base as " + tested
	}
	p.say("%s, asked by %s, on %s.", code(s.Line), text(actor), tested)
	p.lines("", runLines(s), 6000, "run")
	p.lines("**Failed jobs**\n", failureLines(s), 14_000, "failed job")
	if s.Active() {
		writePlan(&p, s.Plan)
		if s.Plan.Orders[0].Command() != "" { // A list of jobs would only repeat the plan, at length.
			writeInputs(&p, s.Plan)
		}
		return p.String()
	}
	writeResults(&p, s, matched)
	return p.String()
}

// match sorts each run's rows to that run's own jobs, which a plan keeps apart.
func match(s *sweep.Sweep) results.Matched {
	var all results.Matched
	for i, run := range s.Runs {
		m := results.Match(s.Plan.Orders[i].Jobs, run.Harvest.Rows)
		all.Points = append(all.Points, m.Points...)
		all.Unmatched, all.Ambiguous = append(all.Unmatched, m.Unmatched...), append(all.Ambiguous, m.Ambiguous...)
	}
	return all
}

// sweepHeadline judges by jobs and results, since a run's own conclusion can be
// green with no results and red with all of them.
func sweepHeadline(s *sweep.Sweep, matched results.Matched) string {
	name := fmt.Sprintf("Sweep %d", s.Number)
	if s.Active() {
		done, total := s.Progress()
		return fmt.Sprintf("⏳ %s: %d of %s done", name, done, words.Count(total, "job"))
	}
	measured, failed, rejected, lost := 0, 0, 0, 0
	for _, point := range matched.Points {
		if point.Measured() {
			measured++
		}
	}
	for _, run := range s.Runs {
		failed += len(run.Failed)
		switch run.State {
		case sweep.Rejected:
			rejected++
		case sweep.Lost:
			lost++
		}
	}
	counts := fmt.Sprintf("%d of %s measured", measured, words.Count(len(matched.Points), "point"))
	if failed > 0 {
		counts += ", " + words.Count(failed, "job") + " failed or cancelled"
	}
	switch {
	case rejected == len(s.Runs):
		return "❌ " + name + " did not start"
	case rejected+lost == len(s.Runs):
		return "❓ " + name + " may not have started"
	case measured == 0:
		return "❌ " + name + " ended with no results: " + counts
	case measured < len(matched.Points) || failed > 0:
		return "⚠️ " + name + " finished: " + counts
	}
	return "✅ " + name + " finished: " + counts
}

func runLines(s *sweep.Sweep) []string {
	var lines []string
	for i, run := range s.Runs {
		name := fmt.Sprintf("Run %d", i+1)
		if run.Attempt > 1 {
			name += fmt.Sprintf(", attempt %d", run.Attempt)
		}
		var state string
		switch run.State {
		case sweep.Pending:
			state = "waiting to start."
		case sweep.Sending:
			state = "sent; waiting for GitHub to show the run."
		case sweep.Running:
			state = fmt.Sprintf("%d of %s done.", run.Done, words.Count(run.Total, "job"))
		case sweep.Finished:
			state = "ended (" + text(run.Conclusion) + ")."
		case sweep.Rejected:
			state = "not started."
		case sweep.Lost:
			state = "GitHub did not confirm the dispatch and no run has turned up. It was not sent again, since that could run it twice. " +
				"If the Actions tab shows no such run, comment " + code(commands.Trigger) + " again."
		}
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("- %s: %s %s", link(name, run.URL), state, text(run.Note))))
	}
	return lines
}

func failureLines(s *sweep.Sweep) []string {
	var lines []string
	for _, run := range s.Runs {
		for _, job := range run.Failed {
			// What comes before the last " / " is the calling job's name, which may be the whole command.
			name := job.Name[max(0, strings.LastIndex(job.Name, " / ")+1):]
			lines = append(lines, fmt.Sprintf("- %s: %s", link(text(words.Clip(strings.TrimLeft(name, "/ "), 160)), job.URL), text(job.Conclusion)))
		}
	}
	return lines
}

func writeResults(p *page, s *sweep.Sweep, matched results.Matched) {
	var problems, strays []string
	for _, run := range s.Runs {
		problems = append(problems, run.Harvest.Problems...)
	}
	for _, stray := range matched.Ambiguous {
		strays = append(strays, row(append([]string{text(stray.String()), "several jobs"}, metrics(stray)...)...))
	}
	for _, stray := range matched.Unmatched {
		strays = append(strays, row(append([]string{text(stray.String()), "no job"}, metrics(stray)...)...))
	}
	p.lines("", bullets(problems), 3000, "problem")
	if strays != nil {
		p.fold(words.Count(len(strays), "result")+" that could not be given to one planned job", func() {
			p.lines("| Result | Fits | "+metricHeadings+" |\n|---|---|--:|--:|--:|", strays, 5000, "result")
		})
	}
	var omitted []string
	for _, points := range matrix.GroupBy(matched.Points, func(p results.Point) string { return p.Job.Key }) {
		if name := keyName(points[0].Job); !p.add("#### " + code(name) + "\n\n" + resultTable(points)) {
			omitted = append(omitted, name)
		}
	}
	if omitted != nil {
		p.say("The tables of %s are left out to fit GitHub's limit; the runs' artifacts have them: %s.", words.Count(len(omitted), "key"), codes(omitted, 10))
	}
}

const metricHeadings = "Throughput per GPU (tok/s) | Interactivity (tok/s/user) | TTFT (s)"

// resultTable has a line for each point of one key. Medians are shown.
func resultTable(points []results.Point) string {
	if !slices.ContainsFunc(points, results.Point.Measured) {
		return "No results for its " + words.Count(len(points), "point") + "."
	}
	// Where a key runs on several nodes, only the node tells its lines apart.
	nodes := slices.ContainsFunc(points, func(p results.Point) bool { return p.Job.Runner != points[0].Job.Runner })
	var measurements, scores []string
	for _, point := range points {
		layout := point.Job.Layout()
		if nodes {
			layout += " on " + point.Job.Runner
		}
		place := []string{point.Job.Workload.String(), text(layout), strconv.Itoa(point.Conc)}
		for _, result := range point.Rows {
			measurements = append(measurements, row(slices.Concat(place, metrics(result))...))
		}
		if point.Rows == nil && !point.Job.EvalOnly {
			measurements = append(measurements, row(append(place, "**missing**", "", "")...))
		}
		for _, eval := range point.Evals {
			scores = append(scores, row(append(place, text(eval.Task()), figure(3)(eval.Score()))...))
		}
		if point.Evals == nil && point.ExpectsEval() {
			scores = append(scores, row(append(place, "", "**missing**")...))
		}
	}
	var tables []string
	if measurements != nil {
		tables = append(tables, "| Workload | Parallelism | Concurrency | "+metricHeadings+" |\n|---|---|--:|--:|--:|--:|\n"+strings.Join(measurements, "\n"))
	}
	if scores != nil {
		tables = append(tables, "| Workload | Parallelism | Concurrency | Eval | Score |\n|---|---|--:|---|--:|\n"+strings.Join(scores, "\n"))
	}
	return strings.Join(tables, "\n\n")
}

func metrics(r results.Row) []string {
	return []string{figure(1)(r.Throughput()), figure(1)(r.Interactivity()), figure(3)(r.TTFT())}
}

// figure formats a metric that a row may lack.
func figure(decimals int) func(float64, bool) string {
	return func(value float64, known bool) string {
		switch {
		case !known:
			return "–"
		case math.Abs(value) >= 1e9:
			return strconv.FormatFloat(value, 'g', 3, 64)
		}
		return strconv.FormatFloat(value, 'f', decimals, 64)
	}
}
