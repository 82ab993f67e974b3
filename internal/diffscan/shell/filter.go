package shell

import (
	"regexp"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// The uses of cut and tr that names are built with.
var (
	cutField  = regexp.MustCompile(`^cut -d ?([!-~]) -f ?([1-9])$`)
	trOneByte = regexp.MustCompile(`^tr ([!-~]) ([!-~])$`)
	trLower   = regexp.MustCompile(`^tr (A-Z a-z|\[:upper:] \[:lower:])$`)
)

// filterOf gives what the end of a captured pipeline makes of a line, or nil if that is unknown.
func (w *walker) filterOf(pipe *syntax.BinaryCmd) func(line string) value {
	call, isCall := pipe.Y.Cmd.(*syntax.CallExpr)
	if !w.capturing || !w.frame.inSubexpression || pipe.Op != syntax.Pipe || !isCall || pipe.Y.Redirs != nil ||
		len(call.Args) == 0 || call.Args[0].Lit() != "cut" && call.Args[0].Lit() != "tr" {
		return nil
	}
	command, isExact := w.fields(call.Args).joined(" ").exact()
	edit := lineEditor(command)
	if !isExact || edit == nil {
		return nil
	}
	return func(line string) value {
		if !isKnown(line) || strings.Contains(line, "\n") {
			return unknown
		}
		return valueFrom(edit(line) + "\n")
	}
}

func lineEditor(command string) func(line string) string {
	if m := cutField.FindStringSubmatch(command); m != nil {
		n, _ := strconv.Atoi(m[2])
		return func(line string) string {
			switch fields := strings.Split(line, m[1]); {
			case len(fields) == 1:
				return line
			case n <= len(fields):
				return fields[n-1]
			}
			return ""
		}
	}
	if m := trOneByte.FindStringSubmatch(command); m != nil {
		return func(line string) string { return strings.ReplaceAll(line, m[1], m[2]) }
	}
	if trLower.MatchString(command) {
		return strings.ToLower
	}
	return nil
}
