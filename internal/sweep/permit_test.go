package sweep_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"sweepbot/internal/commands"
	"sweepbot/internal/sweep"
)

func TestPermit(t *testing.T) {
	noon := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	writer, open := sweep.Asker{Writer: true, At: noon}, sweep.Subject{Open: true, Head: "new", PushedAt: noon}
	for name, c := range map[string]struct {
		verb  commands.Verb
		asker sweep.Asker
		pull  sweep.Subject
		want  string
	}{
		"a writer runs":              {commands.Run, writer, open, "<nil>"},
		"anyone plans, anywhere":     {commands.Plan, sweep.Asker{}, sweep.Subject{Fork: true}, "<nil>"},
		"a writer waives on a fork":  {commands.Waive, writer, sweep.Subject{Open: true, Fork: true}, "<nil>"},
		"a reader does not waive":    {commands.Waive, sweep.Asker{}, open, "write permission"},
		"a fork does not run":        {commands.Run, writer, sweep.Subject{Open: true, Fork: true}, "secrets"},
		"a push after the comment":   {commands.Run, sweep.Asker{Writer: true, At: noon.Add(-time.Second)}, open, "the head moved"},
		"a label on an earlier head": {commands.Run, sweep.Asker{Writer: true, At: noon, Head: "old"}, open, "the head moved"},
	} {
		if got := fmt.Sprint(sweep.Permit(c.verb, c.asker, c.pull)); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
