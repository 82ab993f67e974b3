package checks

import (
	"errors"
	"regexp"
	"strings"

	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
)

// Where InferenceX keeps the program that turns new entries into a sweep, and their schema.
const (
	processorPath = "utils/process_changelog.py"
	schemaPath    = "utils/matrix_logic/validation.py"
)

var descriptionType = regexp.MustCompile(`(?s)^.*?\n\s+description: (\w+)`)

// processor is what the repository's own program makes of new entries. It is
// read off that program's source, which is never run.
type processor struct {
	// exists also means that a key which is not in the configs is refused.
	exists bool
	source string
	// wantsText means that a description is one text, with the link inside it.
	wantsText bool
}

func loadProcessor(tree *repo.Snapshot) (processor, error) {
	if _, exists := tree.Entry(processorPath); !exists {
		return processor{}, nil
	}
	source, err := readIfSmall(tree, processorPath)
	if err != nil {
		return processor{}, err
	}
	schema, err := readIfSmall(tree, schemaPath)
	_, class, _ := strings.Cut(schema, "class ChangelogEntry(")
	m := descriptionType.FindStringSubmatch(class)
	return processor{exists: true, source: source, wantsText: m != nil && m[1] == "str"}, err
}

// readIfSmall takes a file that is absent or too large for an empty one.
func readIfSmall(tree *repo.Snapshot, path string) (string, error) {
	text, err := readText(tree, path)
	if errors.Is(err, repo.ErrTooLarge) {
		err = nil
	}
	return text, err
}

// obeys reports whether there is a processor and it acts on an optional field.
func (p processor) obeys(field string) bool {
	return strings.Contains(p.source, "."+strings.ReplaceAll(field, "-", "_"))
}

// accepts reports whether an optional field may be written.
func (p processor) accepts(field string) bool { return !p.exists || p.obeys(field) }

// runsEvalsApart reports whether evals are jobs of their own, beside the benchmarks.
func (p processor) runsEvalsApart() bool { return strings.Contains(p.source, "--no-evals") }

// skipsEval reports whether the processor has no list yet for this kind of eval.
func (p processor) skipsEval(job matrix.Job) bool {
	list := "evals"
	if job.Workload.Scenario == matrix.Agentic {
		list = "agentic_" + list
	}
	if job.IsMultinode() {
		list = "multinode_" + list
	}
	return !strings.Contains(p.source, list)
}
