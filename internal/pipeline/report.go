package pipeline

import (
	"context"
	"fmt"
	"strings"
	"time"

	"sweepbot/internal/disagg"
)

func (c *Chain) planReport() string { return "Sum up the chain, and fail unless all of it passed." }

// report fails unless every earlier stage has succeeded, which for test means that its tests passed.
func (c *Chain) report(context.Context) error {
	c.printf("%s", c.state.summary(c.GPU))
	return c.state.firstFailure(reportStage)
}

func (s State) summary(gpu string) string {
	lines := []string{gpu + " passed."}
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	if s.firstFailure(reportStage) != nil {
		lines[0] = gpu + " did not pass."
	}
	if !s.CommitTime.IsZero() {
		add("Commit:   %s (%s of %s, %s UTC)", s.Commit, s.Variables[branchVariable], s.Variables[repositoryVariable], s.CommitTime.Format(time.DateTime))
	}
	if s.Image.Name != "" {
		add("Image:    %s", s.Image.Name)
		add("Library:  %s", s.library())
	}
	if s.Selection.Nodes != nil {
		add("Selected: %s", s.Selection)
	}
	if s.Tests == nil {
		add("No test is known to have run.")
	}
	for _, outcome := range []disagg.Outcome{disagg.Fail, disagg.Flaky, disagg.Skip, disagg.Pass} {
		for _, test := range (disagg.Results{Tests: s.Tests}).With(outcome) {
			add("  %-7s %s", outcome, strings.TrimSuffix(test.ID+": "+test.Message, ": "))
		}
	}
	return strings.Join(append(lines, s.Performance...), "\n")
}

// library says what was measured, which only in source mode is the commit's own code.
func (s State) library() string {
	switch {
	case s.Variables[modeVariable] == sourceInstall:
		return "the commit's source"
	case s.Variables[modeVariable] == noInstall:
		return "the image's own, not the commit's"
	case s.Wheel.URL == "":
		return "a wheel, which was not found"
	}
	return s.Wheel.URL + ", not built from the commit by this pipeline"
}
