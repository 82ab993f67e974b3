package repo_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sweepbot/internal/repo"
	"sweepbot/internal/testkit"
)

func expectChanged(t *testing.T, dir string, want ...string) {
	t.Helper()
	trees := compare(t, dir, "main", "")
	if got := repo.Changed(trees.MergeBase, trees.Head); !slices.Equal(got, want) {
		t.Errorf("%q: changed %q, want %q", dir, got, want)
	}
	if content, err := trees.Head.Read("sub/kept"); string(content) != "1" {
		t.Errorf("%q: got %q, %v", dir, content, err)
	}
}

func TestEveryWayIntoARepositorySeesItsUncommittedWork(t *testing.T) {
	source := testkit.NewRepo(t, map[string]string{"sub/kept": "1"})
	for _, name := range []string{"plain", "no\u00a0break", `a:b "c" \d`, "tab\tand\nline\n", "-é新\u200b "} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			parent, err := filepath.Abs(name)
			if err != nil {
				t.Fatal(err)
			}
			at := func(name string) string { return filepath.Join(parent, name) }
			source.Git("clone", ".", at(name))
			source.Git("clone", "--bare", ".", at("bare/.git"))
			source.Git("-C", at(name), "worktree", "add", at("linked"))
			source.Git("-C", at("bare/.git"), "worktree", "add", at("of-bare"))
			for _, folder := range []string{name, "linked", "of-bare"} {
				if err := os.WriteFile(at(folder+"/in "+folder), nil, 0o600); err != nil {
					t.Fatal(err)
				}
				for _, way := range []string{"", "/sub", "/.git"} {
					expectChanged(t, name+"/"+folder+way, "in "+folder)
				}
			}
			expectChanged(t, at(name+"/.git/refs"), "in "+name)
			expectChanged(t, at(name+"/.git/worktrees/linked"), "in linked")
			expectChanged(t, at("bare/.git/worktrees/of-bare"), "in of-bare")
			expectChanged(t, at("bare/.git"))
			expectChanged(t, at("bare/.git/refs"))
		})
	}
}

func TestGitDirectoryApartFromItsFilesNeedsAHead(t *testing.T) {
	r, outer := testkit.NewRepo(t, map[string]string{"sub/kept": "1"}), testkit.NewRepo(t, map[string]string{"other": "1"})
	gitDir := filepath.Join(outer.Dir, "apart")
	r.Git("init", "--separate-git-dir", gitDir)
	clone, err := repo.Open(t.Context(), gitDir)
	if err != nil {
		t.Fatal(err)
	}
	defer clone.Close()
	if _, err := clone.Compare(t.Context(), "", ""); err == nil || !strings.Contains(err.Error(), "working tree cannot be found") {
		t.Errorf("got %v", err)
	}
	if _, err := clone.Compare(t.Context(), "", "main"); err != nil {
		t.Error(err)
	}
}

func TestNamedRepositoryWinsOverAHooksVariables(t *testing.T) {
	r, other := testkit.NewRepo(t, map[string]string{"sub/kept": "1"}), testkit.NewRepo(t, map[string]string{"other": "1"})
	r.Write(map[string]string{"new": "1"})
	t.Setenv("GIT_DIR", filepath.Join(other.Dir, ".git"))
	t.Setenv("GIT_WORK_TREE", other.Dir)
	expectChanged(t, r.Dir, "new")
}
