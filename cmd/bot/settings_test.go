package main

import (
	"strings"
	"testing"

	"sweepbot/examples"
	"sweepbot/internal/testkit"
)

const (
	shortSettings = ".github/sweepbot.yml"
	longSettings  = ".github/sweepbot.yaml"
)

func TestSettingsCountUnderEitherExtension(t *testing.T) {
	for _, name := range []string{shortSettings, longSettings} {
		r := testkit.NewRepo(t, examples.Base())
		t.Chdir(r.Dir)
		r.Write(map[string]string{name: "evals: true\non-push: /sweep --smoek\n"})
		bot(t, "", "check").expect(t, 1, name+":2", "on-push")

		r.Commit(map[string]string{name: "lables: {}\n"})
		bot(t, "", "check").expect(t, 1, name+":1")
		r.Write(map[string]string{name: "changelog: history.yaml\n"})
		bot(t, "", "check").expect(t, 0)

		r.Commit(nil)
		r.Write(examples.PullRequest())
		bot(t, "", "check").expect(t, 1, "no new entry in history.yaml")

		r.Write(map[string]string{name: "lables: {}\n"})
		t.Chdir("configs")
		bot(t, "", "matrix", "full-sweep", "--config-files", strings.TrimPrefix(master, "configs/")).expect(t, 1, name+":1")
	}
}

func TestSecondSettingsFileFailsUntilOneIsRemoved(t *testing.T) {
	r := testkit.NewRepo(t, testkit.With(examples.Base(), map[string]string{shortSettings: "evals: true\n"}))
	r.Write(map[string]string{longSettings: "evals: false\n"})
	bot(t, "", "check", "--repo", r.Dir).expect(t, 1, longSettings, "exists too")
	r.Commit(nil)
	bot(t, "", "check", "--repo", r.Dir).expect(t, 1, longSettings, "exists too")
	r.Git("rm", longSettings)
	bot(t, "", "check", "--repo", r.Dir).expect(t, 0)
}
