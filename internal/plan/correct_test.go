package plan_test

import (
	"errors"
	"strings"
	"testing"

	"sweepbot/internal/commands"
	"sweepbot/internal/testkit"
)

func TestCorrectionsAreCloseAndPlan(t *testing.T) {
	alpha, _, _ := strings.Cut(configs, "beta:")
	target := newTarget(t, testkit.With(small(), map[string]string{
		master:    configs + strings.Replace(alpha, "alpha:", "alphas:", 1),
		changelog: "- {config-keys: [betas], description: [Run], pr-link: x/pull/1}\n",
	}), map[string]string{master: configs})
	for comment, want := range map[string]struct{ ending, corrected string }{
		"/sweep alpah":                 {`did you mean "alpha"?`, "/sweep alpha"},
		"/sweep plan alpah btea":       {`did you mean "alpha"?`, "/sweep plan alpha beta"},
		"/sweep statsu":                {`did you mean "status"?`, "/sweep status"},
		"/sweep alpah gamma":           {`did you mean "alpha"?`, ""},
		"/sweep alpah --precision fp4": {`did you mean "alpha"?`, ""},
		"/sweep aprove":                {`did you mean "approve"?`, ""},
		"/sweep rebase":                {`key "rebase"`, ""},
		"/sweep disag":                 {`key "disag"`, ""},
		"/sweep plan statsu":           {"baseline, confirm, bisect", ""},
		"/sweep --smoke status":        {"choose from alpha, beta", ""},
		"/sweep alphas":                {"alphas is removed by this pull request, so it cannot run; leave it out", ""},
		"/sweep baseline alphas":       {"alphas is removed by this pull request, so it cannot run; leave it out", ""},
		"/sweep betas":                 {"betas was removed or renamed: entries in perf-changelog.yaml name it, but no config has it now", ""},
	} {
		_, err := planFor(target, comment)
		mistake, ok := errors.AsType[*commands.Mistake](err)
		if !ok {
			t.Errorf("%s: got %v", comment, err)
		} else if !strings.HasSuffix(err.Error(), want.ending) || mistake.Corrected != want.corrected {
			t.Errorf("%s: got %q and %q, want %+v", comment, err, mistake.Corrected, want)
		}
	}
}
