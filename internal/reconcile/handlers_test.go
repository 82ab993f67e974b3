package reconcile

import (
	"slices"
	"strings"
	"testing"

	"sweepbot/internal/commands"
)

func TestAVerbWithNoHandlerIsAnError(t *testing.T) {
	if err := checkHandlers(commands.Forms, handlers); err != nil {
		t.Error(err)
	}
	forms := append(slices.Clone(commands.Forms), commands.Form{Word: "unhandled", Verb: "unhandled"})
	if err := checkHandlers(forms, handlers); err == nil || !strings.Contains(err.Error(), `"/sweep unhandled" has no handler`) {
		t.Errorf("got %v", err)
	}
}
