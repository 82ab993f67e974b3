package checks_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"sweepbot/internal/checks"
	"sweepbot/internal/yamldoc"
)

var (
	mine   = entry("wren-h200")
	theirs = edit(relinked(entry("heron-b200"), repoURL+"/pull/40"), "", "Mine", "Theirs")
	draft  = relinked(mine, "TBD")
)

func TestResolveConflict(t *testing.T) {
	first, _, _ := strings.Cut(oldLog, "\n-")
	noted := "\n# Why" + mine
	for name, c := range map[string]struct{ ancestor, base, branch, want string }{
		"both append":             {oldLog, oldLog + theirs, oldLog + mine, oldLog + theirs + mine},
		"both create the file":    {"", theirs[1:], mine[1:], theirs[1:] + mine[1:]},
		"after a blank last line": {oldLog + "  \n", oldLog + "  \n" + theirs, oldLog + "  \n" + mine, oldLog + "  \n" + theirs + mine},
		"after an open last line": {oldLog, oldLog + strings.TrimSuffix(theirs, "\n"), oldLog + mine, oldLog + theirs + mine},
		"with its comments":       {oldLog, oldLog + theirs, oldLog + noted + "# End\n", oldLog + theirs + noted + "# End\n"},
		"from mid-file":           {oldLog, oldLog + theirs, edit(oldLog, "", "pull/7\n", "pull/7\n"+mine), oldLog + theirs + mine},
		"from the top":            {oldLog, oldLog + theirs, mine[1:] + "\n" + oldLog, oldLog + theirs + mine[1:]},
		"the base's line ends":    {oldLog, crlf(oldLog + theirs), oldLog + mine, crlf(oldLog + theirs + mine)},
		"the base's whitespace":   {oldLog, oldLog + theirs, strings.ReplaceAll(oldLog, "\n\n", " \n") + mine, oldLog + theirs + mine},
		"the base reverts":        {oldLog + theirs, oldLog, oldLog + theirs + mine, oldLog + mine},
		"the branch reverts":      {oldLog, oldLog + theirs, first, first + theirs},
		"picked already":          {oldLog, oldLog + mine + theirs, oldLog + mine, oldLog + mine + theirs},
		"a copy of an old entry":  {oldLog + mine, oldLog + mine + theirs, oldLog + mine + mine, oldLog + mine + theirs + mine},
		"a later commit relinks":  {oldLog + draft, oldLog + theirs + draft, oldLog + mine, oldLog + theirs + mine},
		"a later commit rewords":  {oldLog + mine, oldLog + theirs + mine, oldLog + entry("a", "b"), oldLog + theirs + entry("a", "b")},
		"a broken base":           {oldLog, oldLog + "- a: b: c\n", oldLog + mine, oldLog + "- a: b: c\n" + mine},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := checks.ResolveConflict(logPath, []byte(c.ancestor), []byte(c.base), []byte(c.branch))
			if diff := cmp.Diff(c.want, string(got)); err != nil || diff != "" {
				t.Errorf("error: %v; (-want +got):\n%s", err, diff)
			}
		})
	}
}

func TestResolveConflictRefuses(t *testing.T) {
	for name, c := range map[string]struct{ ancestor, base, branch, want string }{
		"both reword":        {mine, edit(mine, "", "Mine", "A"), edit(mine, "", "Mine", "B"), "both sides change the entry for wren-h200"},
		"both rewrite":       {draft, theirs, edit(entry("a"), "", "Mine", "B"), "both sides change the entry"},
		"deleted and edited": {oldLog + draft, oldLog, oldLog + mine, "both sides change the entry"},
		"flow style":         {"[]\n", "[a]\n", "[b]\n", "both sides change what stands before"},
		"a broken branch":    {oldLog, oldLog + theirs, oldLog + "- a: b: c\n", "not valid YAML"},
		"other indents":      {"", "- a:\n  - b\n", "  - c\n", "lay their entries out differently"},
	} {
		_, err := checks.ResolveConflict(logPath, []byte(c.ancestor), []byte(c.base), []byte(c.branch))
		if fault, ok := errors.AsType[*yamldoc.Error](err); !ok || !strings.Contains(fault.Message, c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestMergeTellsTheBaseFromTheEntries(t *testing.T) {
	several := theirs + relinked(entry("wren-b200"), repoURL+"/pull/44")
	for name, c := range map[string]struct{ ours, theirs, want string }{
		"placeholder in a merge":  {draft, theirs, theirs + draft},
		"placeholder in a rebase": {theirs, draft, theirs + draft},
		"several in a merge":      {mine + mine, several, several + mine + mine},
		"several in a rebase":     {several, mine + mine, several + mine + mine},
		"no sign":                 {mine, theirs, theirs + mine},
	} {
		got, err := checks.Merge(logPath, []byte(oldLog), []byte(oldLog+c.ours), []byte(oldLog+c.theirs))
		if diff := cmp.Diff(oldLog+c.want, string(got)); err != nil || diff != "" {
			t.Errorf("%s: error: %v; (-want +got):\n%s", name, err, diff)
		}
	}
}
