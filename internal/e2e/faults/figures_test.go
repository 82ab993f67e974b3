package faults

import (
	"fmt"
	"strings"
	"time"

	"sweepbot/internal/fake"
	"sweepbot/internal/fake/fault"
)

// table has the rows of the manual's table.
func (tr *trial) table(end *scene, longestResumption time.Duration) string {
	reruns, labRequests := 0, 0
	for _, run := range end.Runs {
		reruns += run.Attempt - 1
	}
	for _, count := range end.lab.Requests {
		labRequests += count
	}
	requests := func(total int, mishaps map[fault.Mishap]int) string {
		failed := mishaps[fault.ServerError] + mishaps[fault.TooManyRequests] + mishaps[fault.LostReply]
		bad := mishaps[fault.EmptyReply] + mishaps[fault.HTMLReply] + mishaps[fault.StrayNotFound]
		return fmt.Sprintf("%d, %d, %d", total, failed, bad)
	}
	mishandled := end.Mishaps[fake.Dropped] + end.Mishaps[fake.Duplicated] + end.Mishaps[fake.Reordered]
	return strings.Join([]string{
		fmt.Sprintf("| Commands, pull requests | %d, %d |", len(end.commands)-tr.pulls, tr.pulls),
		fmt.Sprintf("| `kill -9`, and those during a send | %d, %d |", tr.kills, tr.ambushes),
		fmt.Sprintf("| Runs, re-runs, pipelines | %d, %d, %d |", len(end.Runs), reruns, len(end.lab.Pipelines)),
		fmt.Sprintf("| Webhooks, and those mishandled | %d, %d |", len(end.Deliveries), mishandled),
		fmt.Sprintf("| GitHub's requests, those failed, and those given an empty, HTML or 404 reply | %s |", requests(end.RequestCount(), end.Mishaps)),
		fmt.Sprintf("| The same for GitLab | %s |", requests(labRequests, end.lab.Mishaps)),
		fmt.Sprintf("| Longest time from a restart until all owed replies show | %.1f s |", longestResumption.Seconds()),
	}, "\n")
}

// details says what else the trial has exercised.
func (s *scene) details() string {
	unconfirmed, outcomes := 0, map[string]int{}
	for _, run := range s.Runs {
		outcomes[run.Conclusion]++
	}
	for _, summary := range s.summaries {
		if summary.unconfirmed() {
			unconfirmed++
		}
	}
	return fmt.Sprintf("%d sweeps (%d with a send unconfirmed); runs %v from %d dispatches and %d requests to re-run; GitHub %v; GitLab %v",
		len(s.summaries), unconfirmed, outcomes, s.Requests[fake.RouteDispatch], s.Requests[fake.RouteRerun], s.Mishaps, s.lab.Mishaps)
}
