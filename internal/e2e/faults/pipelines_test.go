package faults

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	simulated "sweepbot/internal/fake/gitlab"
)

const (
	// disaggCommand runs one test on one GPU.
	disaggCommand = "/sweep disagg --force --gpu " + gpu
	gpu           = "GB200"
	tokenVariable = "SWEEPBOT_TOKEN" //nolint:gosec // A variable's name.
)

var pipelineLink = regexp.MustCompile(`/-/pipelines/(\d+)\)`)

func (s summary) isPipeline() bool { return strings.HasPrefix(s.command.line, disaggCommand) }

func pipelineSlot(p simulated.Pipeline) slot { return parseToken(p.Variables[tokenVariable]) }

// pipelinesOf lists a sweep's pipelines, oldest first. Each retry is a new one.
func (s *scene) pipelinesOf(id sweepID) []simulated.Pipeline {
	return slices.DeleteFunc(slices.Clone(s.lab.Pipelines), func(p simulated.Pipeline) bool { return pipelineSlot(p).sweepID != id })
}

// brokenByPipelines is broken for GitLab.
func (s *scene) brokenByPipelines() (f findings) {
	first := map[slot]int64{}
	for _, p := range s.lab.Pipelines {
		at := pipelineSlot(p)
		if other, seen := first[at]; seen {
			f.add("%s was started twice, as the pipelines %d and %d", at, other, p.ID)
		}
		first[at] = p.ID
		summary, summarised := s.summaries[at.sweepID]
		if commit := p.Variables["TRT_LLM_BRANCH"]; summarised && !s.approved(summary, s.heads[commit]) {
			f.add("%s runs %.7s, which no writer had before them: %s", at, commit, summary)
		}
	}
	for id, summary := range s.summaries {
		if started, allowed := len(s.pipelinesOf(id)), 1+s.rerunsAllowed(summary); started > allowed {
			f.add("%d pipelines were started, of %d allowed: %s", started, allowed, summary)
		}
	}
	return f
}

// unsettledPipelines is not part of overdue, as GitLab does not send a webhook again, and polling takes its time.
func (s *scene) unsettledPipelines() (f findings) {
	for _, p := range s.lab.Pipelines {
		at := pipelineSlot(p)
		switch {
		case p.Status() == simulated.Running:
			f.add("%s is under way", at)
		case int64(number(pipelineLink, s.summaries[at.sweepID].line(at.position))) != p.ID:
			f.add("%s is in no summary", at)
		}
	}
	return f
}

// whyPipelinesDisagree is "" for an ended summary that has what its pipelines found.
func (s *scene) whyPipelinesDisagree(sweep summary) string {
	pipelines := s.pipelinesOf(sweep.sweepID)
	for i, line := range sweep.runs {
		exists := slices.ContainsFunc(pipelines, func(p simulated.Pipeline) bool { return pipelineSlot(p).position == i+1 })
		if why := whyAbsent(sweep, line); !exists && why != "" {
			return why
		}
	}
	if len(pipelines) == 0 {
		return ""
	}
	last := pipelines[len(pipelines)-1]
	if retries := s.answered(sweep.sweepID, "Retrying"); retries != nil && last.Created.Before(retries[len(retries)-1].at) && !sweep.excusesRetry() {
		return "its retry was lost"
	}
	if last.Job(gpu, "artifacts").Status != simulated.Success || pipelineSlot(last).position < len(sweep.runs) {
		return "" // It left no results, or a later try stands in the headline.
	}
	found := gpu + " passed"
	if last.Job(gpu, "test").Status == simulated.Failed {
		found = gpu + " failed 1 test"
	}
	if !strings.Contains(sweep.headline, found) {
		return fmt.Sprintf("its pipeline has found %q", found)
	}
	return ""
}
