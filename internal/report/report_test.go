package report_test

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"sweepbot/internal/checks"
	"sweepbot/internal/commands"
	"sweepbot/internal/diffscan"
	"sweepbot/internal/matrix"
	"sweepbot/internal/report"
	"sweepbot/internal/results"
	"sweepbot/internal/sweep"
)

// finished is a sweep in which every one of keys × 10 points has a result.
func finished(t *testing.T, keys int, text string) *sweep.Sweep {
	t.Helper()
	plan := &sweep.Plan{Commit: "c0de", Warnings: []string{text}}
	s := &sweep.Sweep{Number: 1, Line: text, Head: "c0de", Plan: plan, Asker: text, Gate: sweep.Open}
	for key := range keys {
		order, run := sweep.Order{Inputs: map[string]string{"generate-cli-command": text}}, sweep.Run{State: sweep.Finished}
		run.Note, run.Conclusion, run.Harvest.Problems = text, text, []string{text}
		run.Failed = []sweep.JobStatus{{Name: text, URL: "https://example.com/job", Conclusion: "failure", Log: []string{text, text}}}
		run.Flaky = run.Failed
		for conc := range 10 {
			job := matrix.Job{Key: fmt.Sprint(text, key), Runner: text, Precision: fmt.Sprint("fp", key), Concs: []int{conc}}
			job.SpecDecoding, job.KVOffloading = text, "none"
			order.Jobs = append(order.Jobs, job)
			run.Harvest.Rows = append(run.Harvest.Rows, results.Row{
				Labels: map[string]string{"hw": text, "precision": job.Precision, "conc": fmt.Sprint(conc)}, Metrics: map[string]float64{"tput_per_gpu": 1234.5},
			})
		}
		run.Harvest.Rows = append(run.Harvest.Rows, results.Row{Labels: map[string]string{"model": text}})
		plan.Orders, s.Runs = append(plan.Orders, order), append(s.Runs, run)
		// The last point has no result, and the others were a third faster before.
		s.Runs[key].Harvest.Rows = slices.Delete(run.Harvest.Rows, 9, 10)
	}
	var history []results.Measurement
	for _, m := range s.Findings(nil) {
		m.Metrics, m.Origin = map[string]float64{"tput_per_gpu": 1646}, results.Origin{Commit: text, URL: "https://example.com/run"}
		history = append(history, m)
	}
	s.Comparison = results.Compare(s.Findings(nil), history)
	return s
}

var site = report.Site{RepoURL: "https://example.com", Pull: 1, Page: func(int) string { return "https://example.com/page" }}

func verdict(keys int, text string) *checks.Verdict {
	v := &checks.Verdict{Suggestion: strings.Repeat(text+"\n", keys), Unreached: []string{text}, Waived: []checks.Waiver{{By: text, Reason: text}}}
	for i := range keys {
		key := diffscan.Key{Name: fmt.Sprint(text, i), Reasons: []diffscan.Reason{{Path: text, Line: i + 1, Detail: text, Via: []string{text}}}}
		v.Affected, v.Advisory = append(v.Affected, checks.Affected{Key: key}), append(v.Advisory, key)
		v.Variables = append(v.Variables, checks.Variable{VariableChange: diffscan.VariableChange{
			Reason: diffscan.Reason{Path: text, Detail: text}, Name: text, Keys: []string{key.Name},
		}})
		for _, level := range []checks.Level{checks.Failure, checks.Warning} {
			v.Problems = append(v.Problems, checks.Problem{Level: level, Path: text, Line: i + 1, Message: text})
		}
	}
	return v
}

// pages writes everything that shows other people's text.
func pages(t *testing.T, keys int, text string) map[string]string {
	t.Helper()
	done, active, held := finished(t, keys, text), finished(t, keys, text), finished(t, keys, text)
	active.Runs[0].State, held.Runs[0].State = sweep.Running, sweep.Pending
	held.Hold([]string{text}, sweep.Overruns{})
	evidence := report.Evidence{Comparison: done.Comparison}
	for _, order := range done.Plan.Orders {
		evidence.Keys = append(evidence.Keys, sweep.KeyCoverage{Key: order.Jobs[0].Key, Missing: order.Jobs})
	}
	return map[string]string{
		"summary":     report.Sweep(done, site),
		"progress":    report.Sweep(active, site),
		"held":        report.Sweep(held, site),
		"status":      report.Status([]*sweep.Sweep{done, held}, "c0de", site),
		"sweep check": report.SweepCheck(evidence, site).Summary,
		"flood":       report.Flood(text),
		"plan":        report.Plan(text, done.Plan, []string{text}, site, nil),
		"check":       report.ChangelogCheck(verdict(keys, text), report.Place{RepoURL: "https://example.com", Changelog: text, Pull: true}).Summary,
		"mistake":     report.Mistake(&commands.Mistake{Cause: errors.New(text), Corrected: text}),
		"waiver":      report.Waived(text, text, 1),
		"note":        report.Note(text),
		"repair":      report.RepairYourself(text, text, text, 1),
	}
}

var (
	tag      = regexp.MustCompile(`</?\w+`)
	notProse = regexp.MustCompile(`(?s)<code.*?</code>|href="[^"]*"`)
)

func render(t *testing.T, markdown string) string {
	t.Helper()
	var out bytes.Buffer
	if err := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe())).Convert([]byte(markdown), &out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// Whatever the text, the page has the elements that it has for a plain word.
func TestOtherPeoplesTextStaysText(t *testing.T) {
	plain := pages(t, 2, "word")
	for _, text := range []string{
		"a|b", `a\|b`, "`a` ``b", "```\n# heading\n```", "<img src=x> <!--", "</details>", "**a** _b_ ~~c~~", "[a](https://example.com) ![b](c)",
		"@octocat fixes #1", "https://example.com www.example.com", "a\n\n- b\r\n> c", "# a", "1. a", "---", `a\`, "&lt; $x$",
	} {
		for name, page := range pages(t, 2, text) {
			got := render(t, page)
			if !slices.Equal(tag.FindAllString(got, -1), tag.FindAllString(render(t, plain[name]), -1)) {
				t.Errorf("%q changes the elements of the %s:\n%.1500s", text, name, page)
			}
			if prose := notProse.ReplaceAllString(got, ""); strings.Contains(prose, "@octocat") || strings.Contains(prose, " #1") {
				t.Errorf("%q notifies or links from the %s", text, name)
			}
		}
	}
}

func TestEveryPageFitsAndSaysWhatItLeftOut(t *testing.T) {
	for text, keys := range map[string]int{"dsr1-fp4-b200-sglang": 400, strings.Repeat("<界", 700): 25} {
		for name, page := range pages(t, keys, text) {
			if len(page) > report.MaxSize {
				t.Errorf("the %s has %d bytes", name, len(page))
			}
			if slices.Contains([]string{"summary", "progress", "held", "plan", "check", "sweep check"}, name) && !strings.Contains(page, "left out") {
				t.Errorf("the %s does not say what it left out", name)
			}
		}
	}
}

func TestSummaryOfAFullSweepKeepsWhatMatters(t *testing.T) {
	summary := report.Sweep(finished(t, 182, "key"), site)
	first, _, _ := strings.Cut(summary, "\n")
	if len(summary) > report.MaxSize || !strings.Contains(first, "regressed") || !strings.Contains(first, "1638 of 1820 points") {
		t.Errorf("%d bytes, and the first line is %s", len(summary), first)
	}
	order := []string{"| Curve |", "**Failed jobs**", "**Missing results**", "/sweep retry 1"}
	if at := func(i int) int { return strings.Index(summary, order[i]) }; at(0) < 0 || at(0) > at(1) || at(1) > at(2) || at(2) > at(3) {
		t.Errorf("want %q in that order:\n%.3000s", order, summary)
	}
}

func TestTerminalTextHasNoControlCharacters(t *testing.T) {
	v := verdict(1, "a\x1b[2J\n::error::b")
	v.Suggestion = ""
	if text := report.CheckText(v, "log") + report.PlanText(finished(t, 1, "a\x1b[2J\n::error::b").Plan); strings.Contains(text, "\x1b") || strings.Contains(text, "\n::") {
		t.Errorf("%q", text)
	}
}
