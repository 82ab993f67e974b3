package remote

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func local(shell Shell, env ...string) *Host {
	return Local(shell, append(env, "PATH="+os.Getenv("PATH")))
}

func TestAnArgumentArrivesAsItWasSent(t *testing.T) {
	hostile := rapid.SampledFrom([]string{"'", `"`, "$(exit 9)", "`id`", "\\", "\n", " ", "}", "%s", "!", "*", "é", startMark})
	argument := rapid.Custom(func(t *rapid.T) string { return strings.Join(rapid.SliceOfN(hostile, 0, 8).Draw(t, "parts"), "") })
	for seed := range 40 {
		text := argument.Example(seed)
		got, err := local(Shell{Env: map[string]string{"TEXT": text}}).Output(t.Context(), `printf %s "$1" "$TEXT"`, text)
		if err != nil || got != text+text {
			t.Errorf("%q came as %q, %v", text, got, err)
		}
	}
}

func TestScripts(t *testing.T) {
	for name, c := range map[string]struct {
		shell                 Shell
		script, want, failure string
	}{
		"a secret is not inherited":        {script: `echo "${TOKEN-unset} $LANG"`, want: "unset C\n"},
		"nor is what start-up files set":   {script: `echo "${SHLVL-unset}"`, want: "unset\n"},
		"the setup is quiet, and exports":  {shell: Shell{Setup: "echo Welcome; export SITE=a"}, script: "printenv SITE", want: "a\n"},
		"the setup fails":                  {shell: Shell{Setup: "false"}, script: "echo ran", failure: "shell-setup failed"},
		"a program reads standard input":   {script: "cat\necho after", want: "after\n"},
		"the first failure ends it":        {script: "echo why >&2; false; true", failure: "why"},
		"255 is not taken for a lost link": {script: "exit 255", failure: "exit status 1"},
	} {
		got, err := local(c.shell, "TOKEN=secret", "LANG=C").Output(t.Context(), c.script)
		if got != c.want || (err == nil) != (c.failure == "") || err != nil && !strings.Contains(err.Error(), c.failure) || errors.Is(err, ErrConnection) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestNoPartOfAScriptRunsWhenTheRestIsLost(t *testing.T) {
	mark := filepath.Join(t.TempDir(), "ran")
	program := Shell{}.program("touch \"$1\"\necho done", []string{mark})
	start, _, _ := strings.Cut(program, "echo done")
	for _, sent := range []string{start, program} {
		bash := exec.CommandContext(t.Context(), "bash", "-s")
		bash.Stdin = bytes.NewBufferString(sent)
		_ = bash.Run()
		if _, err := os.Stat(mark); (err == nil) != (sent == program) {
			t.Errorf("with %d of %d bytes sent, the mark gives %v", len(sent), len(program), err)
		}
	}
}
