package results

import (
	"bufio"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"sweepbot/internal/lists"
	"sweepbot/internal/words"
)

// Bounds on a log, which a pull request's code writes.
const (
	maxLogSize      = 64 << 20
	maxLogLine      = 4 << 10
	maxExcerptLines = 4
	maxExcerptWidth = 300
)

// lineClass classifies a log line. A lower value is closer to a failure's root cause.
type lineClass int

const (
	systemFailure lineClass = iota
	pythonException
	genericError
	ordinaryLine
)

// The phrases by which lines are classified, in lower case.
var (
	systemFailurePhrases = []string{
		"out of memory", "outofmemoryerror", "oom-kill", "oom_kill", "no space left on device", "segmentation fault", "illegal memory access",
		"cuda error", "hip error", "nccl error", "memory access fault", "due to time limit", "due to node failure", "due to preemption",
		"unable to allocate resources", "job submission failed", "manifest unknown", "pull access denied", "address already in use",
		"exceeded the maximum execution time", "runner has received a shutdown signal",
	}
	genericErrorPhrases = []string{
		"command not found", "no such file or directory", "permission denied", "unbound variable", "syntax error",
		"error:", "error]", "fatal", "failed", "timed out", "died", "killed",
	}
)

var (
	// A carriage return redraws a progress bar, and only what follows the last one is seen.
	logNoise  = regexp.MustCompile(`\x1b\[[0-9;?]*[ -/]*[@-~]|^.*\r`)
	exception = regexp.MustCompile(`(?:^|[\s\])])(?:\w+\.)*(?:[A-Z]\w*Error|\w*Exception): \S|^(?:\w+\.)*[A-Z]\w*Error$`)
	digits    = regexp.MustCompile(`\d+`)
)

// FailureExcerpt picks the few lines of a failed job's log that explain the failure, as
// plain text. If none stands out, it returns the last lines before the runner's own
// error. If the log cannot be read to its end, it uses what was read.
func FailureExcerpt(log io.Reader) []string {
	var genericErrors, last []string
	var found [genericError][]string
	for line := range outputLines(log) {
		if strings.HasPrefix(line, "##[error]Process completed with exit code") {
			last = append(last, line)
			break // What follows is cleaning up, whose errors are consequences.
		}
		last = keepLast(last, line, maxExcerptLines-1)
		switch c := classifyLine(line); {
		case c == ordinaryLine:
		case c == genericError: // Scripts carry on after most of these, so the last ones count.
			genericErrors = keepLast(genericErrors, line, maxExcerptLines)
		case len(found[c]) < maxExcerptLines && !isDuplicateLine(found[c], line):
			found[c] = append(found[c], line)
		}
	}
	for _, lines := range [][]string{slices.Concat(found[:]...), genericErrors, last} {
		if len(lines) > 0 {
			return lists.Map(lines[:min(len(lines), maxExcerptLines)], sanitizeLine)
		}
	}
	return nil
}

// outputLines yields what a job's steps printed, without timestamps, colours or empty lines.
func outputLines(log io.Reader) iter.Seq[string] {
	return func(yield func(string) bool) {
		reader := bufio.NewReaderSize(io.LimitReader(log, maxLogSize), maxLogLine)
		inScript := false
		for {
			start, more, err := reader.ReadLine()
			if err != nil {
				return
			}
			line := stripLogNoise(string(start))
			if more {
				skipRestOfLine(reader)
			}
			switch {
			case strings.HasPrefix(line, "##[group]"):
				// The runner echoes a step's script and variables before it runs them.
				inScript = strings.HasPrefix(line, "##[group]Run ")
			case strings.HasPrefix(line, "##[endgroup]"):
				inScript = false
			case inScript || line == "" || isTrace(line):
			case !yield(line):
				return
			}
		}
	}
}

// skipRestOfLine discards the remainder of a line that is longer than the buffer.
func skipRestOfLine(reader *bufio.Reader) {
	for {
		_, more, err := reader.ReadLine()
		if !more || err != nil {
			return
		}
	}
}

// stripLogNoise strips a line's timestamp, colour codes and overwritten progress output.
func stripLogNoise(line string) string {
	line = strings.TrimPrefix(line, "\ufeff")
	stamp, rest, _ := strings.Cut(line, " ")
	isTimestamp := len(stamp) >= len("2006-01-02T15:04:05Z") && stamp[10] == 'T' && strings.HasSuffix(stamp, "Z")
	if isTimestamp {
		line = rest
	}
	line = strings.TrimSpace(line)
	if strings.ContainsAny(line, "\x1b\r") {
		line = strings.TrimSpace(logNoise.ReplaceAllString(line, ""))
	}
	return line
}

// isTrace reports whether a line is a command that bash -x echoes.
func isTrace(line string) bool {
	return line[0] == '+' && strings.HasPrefix(strings.TrimLeft(line, "+"), " ")
}

func classifyLine(line string) lineClass {
	lower := strings.ToLower(line)
	contains := func(phrase string) bool { return strings.Contains(lower, phrase) }
	switch {
	case contains("warn"):
		return ordinaryLine
	case slices.ContainsFunc(systemFailurePhrases, contains):
		return systemFailure
	case (contains("error") || contains("exception")) && exception.MatchString(line):
		return pythonException
	case slices.ContainsFunc(genericErrorPhrases, contains):
		return genericError
	}
	return ordinaryLine
}

// isDuplicateLine reports whether a line equals one of these apart from its numbers, as when every GPU logs the same error.
func isDuplicateLine(lines []string, line string) bool {
	bare := digits.ReplaceAllString(line, "")
	return slices.ContainsFunc(lines, func(other string) bool { return digits.ReplaceAllString(other, "") == bare })
}

func keepLast(lines []string, line string, limit int) []string {
	if slices.Contains(lines, line) {
		return lines
	}
	return append(lines[max(0, len(lines)+1-limit):], line)
}

func sanitizeLine(line string) string {
	fields := strings.FieldsFunc(strings.TrimPrefix(line, "##[error]"), func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	return words.Clip(strings.ToValidUTF8(strings.Join(fields, " "), "\ufffd"), maxExcerptWidth)
}
