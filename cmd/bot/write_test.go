package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"sweepbot/examples"
	"sweepbot/internal/testkit"
)

// botOnFullDisk runs the bot where no file can grow past one block.
func botOnFullDisk(t *testing.T, dir string, args ...string) outcome {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", append([]string{"-c", `ulimit -f 1 && exec "$@"`, "sh", os.Args[0]}, args...)...) //nolint:gosec // It is the test binary.
	cmd.Dir, cmd.Env = dir, append(os.Environ(), asBot+"=1")
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return outcome{status: cmd.ProcessState.ExitCode(), out: string(out)}
}

var longComment = strings.Repeat("# What was typed must not be lost.\n", 100)

func entryAbout(description string) string {
	return "- config-keys: [a]\n  description: [" + description + "]\n  pr-link: x/" + description + "\n"
}

func TestFailedFixKeepsTheChangelog(t *testing.T) {
	r := exampleClone(t)
	typed := longComment + examples.Base()[changelog]
	r.Write(map[string]string{changelog: typed})
	botOnFullDisk(t, r.Dir, "check", "--pr", "42", "--fix").expect(t, 2, "left as it was")
	if got := read(t, r, changelog); got != typed {
		t.Errorf("%d of %d bytes are left", len(got), len(typed))
	}
	if status := r.Git("status", "--porcelain"); status != "M "+changelog {
		t.Errorf("something is left behind:\n%s", status)
	}
}

func TestFailedMergeKeepsOurSide(t *testing.T) {
	old := longComment + entryAbout("Old")
	for name, files := range map[string]map[string]string{
		"merged":       {"ancestor": old, "ours": old + entryAbout("Mine"), "theirs": old + entryAbout("Yours")},
		"with markers": {"ancestor": old, "ours": strings.Replace(old, "Old", "Mine", 1), "theirs": strings.Replace(old, "Old", "Yours", 1)},
	} {
		t.Run(name, func(t *testing.T) {
			r := testkit.NewRepo(t, files)
			botOnFullDisk(t, r.Dir, "merge-changelog", "ancestor", "ours", "theirs").expect(t, 2, "left as it was")
			if got := read(t, r, "ours"); got != files["ours"] {
				t.Errorf("%d of %d bytes are left", len(got), len(files["ours"]))
			}
		})
	}
}

func TestMergeKeepsModeAndSymlink(t *testing.T) {
	old := entryAbout("Old")
	r := testkit.NewRepo(t, map[string]string{"ancestor": old, "real/log": old + entryAbout("Mine"), "theirs": old + entryAbout("Yours")})
	t.Chdir(r.Dir)
	if err := errors.Join(os.Symlink("real/log", "ours"), os.Chmod("real/log", 0o664)); err != nil { //nolint:gosec // A umask would not give this mode.
		t.Fatal(err)
	}
	bot(t, "", "merge-changelog", "ancestor", "ours", "theirs").expect(t, 0)
	if target, err := os.Readlink("ours"); target != "real/log" {
		t.Errorf("the link leads to %q: %v", target, err)
	}
	if info, err := os.Stat("real/log"); err != nil || info.Mode() != 0o664 {
		t.Errorf("got %v, %v", info, err)
	}
	if got := read(t, r, "real/log"); !strings.Contains(got, "Mine") || !strings.Contains(got, "Yours") {
		t.Errorf("a side is lost:\n%s", got)
	}
}

func TestReplaceStaysWithinItsFolder(t *testing.T) {
	outside, folder := testkit.NewRepo(t, map[string]string{"precious": "old"}), t.TempDir()
	for name, target := range map[string]string{"file": filepath.Join(outside.Dir, "precious"), "folder": outside.Dir} {
		if err := os.Symlink(target, filepath.Join(folder, name)); err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range []string{"file", "folder/precious", "folder/new"} {
		if err := replaceWithin(folder, name, []byte("new")); err == nil {
			t.Errorf("%s was written", name)
		}
	}
	if status := outside.Git("status", "--porcelain"); status != "" {
		t.Errorf("changed outside:\n%s", status)
	}
}
