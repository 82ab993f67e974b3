package commands_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"sweepbot/internal/commands"
)

var quoter = strings.NewReplacer("\r\n", "\r\n> ", "\r", "\r> ", "\n", "\n> ")

// FuzzParse holds the parser to its promises for any comment.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"/sweep", "Looks good.\r\n/SWEEP a-*-b --conc 4,8 \\\n --smoke", "/sweep plan full-sweep --model-prefix=m --seq-lens 1k1k", "/sweep waive it's \"only\" a comment",
		"```\n/sweep a\n```\n> /sweep b\n\n/sweep <!-- c --> `d`", "\ufeff/sweep\u00a0“a” —force", "/sweep approve 3", "/sweep cancel #2", "/sweep disagg --help",
		"/sweep --smoek 3", "/sweep: a\n--froce",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, comment string) {
		command, err := commands.Parse(comment)
		if (command != nil || err != nil) && !commands.MayHold(comment) {
			t.Errorf("MayHold misses %v and %v", command, err)
		}
		mistake, isMistake := errors.AsType[*commands.Mistake](err)
		if err != nil && !isMistake {
			t.Errorf("the error is no Mistake: %v", err)
		}
		if isMistake && mistake.Corrected != "" {
			if corrected, err := commands.Parse(mistake.Corrected); corrected == nil {
				t.Errorf("the correction %q is refused: %v", mistake.Corrected, err)
			}
		}
		if quoted, _ := commands.Parse("> " + quoter.Replace(comment)); quoted != nil {
			t.Errorf("a quote of it is the command %q", quoted.Line)
		}
		if command == nil {
			return
		}
		if strings.ContainsAny(command.Line, "\r\n") {
			t.Errorf("%q is not one line", command.Line)
		}
		again, err := commands.Parse(command.Line)
		if diff := cmp.Diff(command, again); diff != "" {
			t.Errorf("%q reads differently by itself, with the error %v:\n%s", command.Line, err, diff)
		}
	})
}
