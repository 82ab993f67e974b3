package fake

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"sweepbot/internal/fake/bench"
)

const logTimeLayout = "2006-01-02T15:04:05.0000000Z"

// The parts of a simulated log, in the runner's format.
const (
	logOpening = `Current runner version: '2.330.0'
Runner name: '%s'
##[group]GITHUB_TOKEN Permissions
Contents: read
##[endgroup]
Complete job name: %s
##[group]Run actions/checkout@v7
with:
  token: ***
##[endgroup]
HEAD is now at %.7s
##[group]Run bash ./step.sh
` + "\x1b[36;1mbash ./step.sh\x1b[0m" + `
shell: /usr/bin/bash -e {0}
##[endgroup]
`
	serverStart = "\x1b[32mINFO\x1b[0m Loading %s from the image %s (simulated)\n\x1b[32mINFO\x1b[0m Capturing graphs: 100%%|██████████| 23/23\n"
	serverCrash = `Traceback (most recent call last):
  File "/workspace/server/worker.py", line 212, in allocate_cache
    blocks = torch.empty(shape, dtype=dtype, device=device)
` + "\x1b[31mtorch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB (simulated)\x1b[0m\n"
	logClosing = `Post job cleanup.
[command]/usr/bin/git version
git version 2.51.0
Cleaning up orphan processes
`
)

func (g *GitHub) downloadLog(c *call) (reply, error) {
	r, job, err := g.job(c.id("job"))
	if err != nil {
		return reply{}, err
	}
	// Only a job that has had a runner leaves a log, and only when it ends.
	if job.Conclusion != Success && job.Conclusion != Failure {
		return reply{}, errNotFound
	}
	return g.redirect(c, download{RouteLogLink, fmt.Sprint(job.ID, ".txt"), "text/plain", jobLog(r.Plan, job), g.now().Add(linkLife)})
}

func jobLog(plan bench.Plan, job Job) []byte {
	text := fmt.Sprintf(logOpening, job.Node, job.Name, plan.Commit) + strings.TrimSuffix(cmp.Or(job.output, usualOutput(plan, job)), "\n") + "\n"
	if job.Conclusion == Failure {
		text += "##[error]Process completed with exit code 1.\n"
	}
	lines := slices.Collect(strings.Lines(text + logClosing))
	step := job.Finished.Sub(job.Started) / time.Duration(len(lines))
	log := []byte("\ufeff") // The runner starts with a byte order mark.
	for i, line := range lines {
		log = fmt.Append(log, job.Started.Add(time.Duration(i)*step).Format(logTimeLayout), " ", line)
	}
	return log
}

func usualOutput(plan bench.Plan, job Job) string {
	started := fmt.Sprintf(serverStart, job.Entry.Model, job.Entry.Image)
	switch benchmark, failed := job.Matrix != "", job.Conclusion == Failure; {
	case benchmark && failed:
		return started + serverCrash
	case benchmark:
		return started + "All requests were answered."
	case failed:
		return "Error: " + cmp.Or(plan.Failure, "the artifacts could not be read (simulated)")
	}
	return "Done."
}
