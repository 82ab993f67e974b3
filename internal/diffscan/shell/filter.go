package shell

import (
	"regexp"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// The forms of cut and tr that scripts build paths with.
var (
	cutField  = regexp.MustCompile(`^cut -d ?([!-~]) -f ?([1-9])$`)
	trOneByte = regexp.MustCompile(`^tr ([!-~]) ([!-~])$`)
	trLower   = regexp.MustCompile(`^tr (A-Z a-z|\[:upper:] \[:lower:])$`)
)

// filterOf gives the function that the last command of a captured pipeline applies to a line, or nil if it is unknown.
func (w *walker) filterOf(pipe *syntax.BinaryCmd) func(line string) value {
	if !w.capturing || !w.frame.inSubexpression || pipe.Op != syntax.Pipe {
		return nil
	}
	call, isCall := pipe.Y.Cmd.(*syntax.CallExpr)
	if !isCall || pipe.Y.Redirs != nil || len(call.Args) == 0 {
		return nil
	}
	if program := call.Args[0].Lit(); program != "cut" && program != "tr" {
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
