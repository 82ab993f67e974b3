package pipeline

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"

	"sweepbot/internal/report"
)

// Log is the output that chains share. It keeps their lines whole, and the tested code's control characters off the terminal.
type Log struct {
	mu  sync.Mutex
	out io.Writer
}

// NewLog writes to out.
func NewLog(out io.Writer) *Log { return &Log{out: out} }

// Prefixed returns the writer of one chain.
func (l *Log) Prefixed(prefix string) io.Writer { return &chainLog{Log: l, prefix: prefix} }

type chainLog struct {
	*Log
	prefix string
	// rest is a line that has not ended yet.
	rest []byte
}

// maxLine is the length at which a line that has not ended is shown anyway.
const maxLine = 64 << 10

var colourCode = regexp.MustCompile(`\x1b\[[0-9;]*[A-Za-z]`)

func (l *chainLog) Write(text []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.rest = append(l.rest, text...)
	end := bytes.LastIndexByte(l.rest, '\n') + 1
	if len(l.rest)-end > maxLine {
		end = len(l.rest)
	}
	lines := colourCode.ReplaceAllString(string(l.rest[:end]), "")
	l.rest = l.rest[end:]
	for line := range strings.Lines(lines) {
		if _, err := fmt.Fprintln(l.out, strings.TrimRight(l.prefix+report.Printable(line), " ")); err != nil {
			return 0, err
		}
	}
	return len(text), nil
}
