package e2e

import (
	"testing"

	"sweepbot/examples"
	"sweepbot/internal/fake"
	"sweepbot/internal/repo"
)

func TestSettingsUnderTheLongerExtension(t *testing.T) {
	const long = ".github/sweepbot.yaml"
	w := exampleWorld(t, map[string]string{long: "check:\n  observe-only: true\n"})
	w.concludes(w.openWith(examples.PullRequest()), fake.Success, "only observes", forgottenKey)
	w.concludes(w.push(map[string]string{repo.SettingsPath: "evals: true\n"}), fake.Success, "only observes", "exists too")
}
