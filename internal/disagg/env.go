package disagg

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	"sweepbot/internal/words"
)

// FailureVariable is where a chain's config file says what stopped it.
const FailureVariable = "PIPELINE_FAILURE"

// BaselineVariable is where it says whether its results may be baselines. The public pipeline does not say.
const BaselineVariable = "PIPELINE_BASELINE"

var (
	envLine  = regexp.MustCompile(`^\s*(?:export +)?(\w+) *= *(?:"([^"]*)"|'([^']*)'|(\S*))`)
	shortSHA = regexp.MustCompile(`^[0-9a-f]{7,64}$`)
)

// readEnv reads the NAME="value" lines that the stages append to. It expands nothing.
func (h *Results) readEnv(content string) {
	for line := range strings.Lines(content) {
		m := envLine.FindStringSubmatch(line)
		if m == nil {
			continue
		}
		switch value := clip(cmp.Or(m[2:]...), maxValueLength); m[1] {
		case sourceBranch:
			h.Branch = value
		case dockerImage:
			// A later line names the cluster's own copy of the image.
			h.Image = cmp.Or(h.Image, value)
		case wheelURL:
			h.Wheel = value
		case installMode:
			h.Mode = value
		case BaselineVariable:
			h.NoBaseline = value == "false"
		case FailureVariable:
			h.Problems = append(h.Problems[:min(len(h.Problems), maxProblems-1)], words.Sentence(value))
		case "COMMIT_HASH":
			h.Commit = shortSHA.FindString(value)
		case "COMMIT_TIME":
			h.CommitTime, _ = time.Parse(time.DateTime, value) // The pipeline writes "unknown" where git fails.
		}
	}
}
