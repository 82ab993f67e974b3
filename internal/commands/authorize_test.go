package commands_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"sweepbot/internal/commands"
)

func TestAuthorize(t *testing.T) {
	noon := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	writer, open := commands.Requester{Writer: true, At: noon, KnownHead: "new"}, commands.Pull{Open: true, Head: "new", PushedAt: noon}
	outsider, early := commands.Requester{At: noon, KnownHead: "new"}, commands.Requester{Writer: true, At: noon.Add(-time.Second)}
	fork := commands.Pull{Open: true, Fork: true}
	for name, c := range map[string]struct {
		line      string
		requester commands.Requester
		pull      commands.Pull
		// approval is part of why the sweep waits for one, and refusal part of the error.
		approval, refusal string
	}{
		"a writer runs":                        {line: "", requester: writer, pull: open},
		"anyone plans, anywhere":               {line: "plan", pull: commands.Pull{Fork: true}},
		"anyone asks how things stand":         {line: "status"},
		"a writer waives on a fork":            {line: "waive x", requester: writer, pull: fork},
		"a fork's base is not the fork's code": {line: "baseline", requester: writer, pull: fork},
		"a writer cancels what is closed":      {line: "cancel", requester: writer},
		"a retry keeps its own commit":         {line: "retry", requester: early, pull: open},
		"an outsider waits":                    {line: "", requester: outsider, pull: open, approval: "write permission"},
		"a fork waits":                         {line: "", requester: writer, pull: fork, approval: "secrets"},
		"a push after the comment":             {line: "", requester: early, pull: open, approval: "may have moved"},
		"a push later in the same second":      {line: "", requester: commands.Requester{Writer: true, At: noon, KnownHead: "old"}, pull: open, approval: "may have moved"},
		"a push after the approval":            {line: "approve 1", requester: early, pull: open, refusal: "the head moved"},
		"a label on an earlier head":           {line: "", requester: commands.Requester{Writer: true, At: noon, Head: "old"}, pull: open, refusal: "the head moved"},
		"an outsider does not waive":           {line: "waive x", requester: outsider, pull: open, refusal: "write permission"},
		"an outsider does not approve":         {line: "approve 1", requester: outsider, pull: open, refusal: "write permission"},
		"an outsider does not retry":           {line: "retry", requester: outsider, pull: open, refusal: "write permission"},
		"an outsider does not cancel":          {line: "cancel", requester: outsider, pull: open, refusal: "write permission"},
		"a writer bisects what is closed":      {line: "bisect a", requester: writer},
		"an outsider's bisect waits":           {line: "bisect a", requester: outsider, approval: "write permission"},
		"a fork's confirmation waits":          {line: "confirm", requester: writer, pull: fork, approval: "secrets"},
		"a writer accepts what is merged":      {line: "accept x", requester: early, pull: commands.Pull{PushedAt: noon}},
		"a push after the acceptance":          {line: "accept x", requester: early, pull: open, refusal: "the head moved"},
		"an outsider does not accept":          {line: "accept x", requester: outsider, refusal: "write permission"},
		"nothing is confirmed once closed":     {line: "confirm", requester: writer, refusal: "closed"},
		"nothing runs once closed":             {line: "retry", requester: writer, refusal: "closed"},
	} {
		command, err := commands.Parse("/sweep " + c.line)
		if err != nil {
			t.Fatal(err)
		}
		reasons, refusal := commands.Authorize(command, c.requester, c.pull)
		if (reasons != nil) != (c.approval != "") || !strings.Contains(fmt.Sprint(reasons), c.approval) ||
			(refusal != nil) != (c.refusal != "") || !strings.Contains(fmt.Sprint(refusal), c.refusal) {
			t.Errorf("%s: got %q and %v", name, reasons, refusal)
		}
	}
}
