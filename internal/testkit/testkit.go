// Package testkit holds what tests of several packages share: reference data
// and real git repositories.
package testkit

import (
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// Snapshots names the three dates of InferenceX in the reference data.
var Snapshots = []string{"2025-11", "2026-01", "2026-08"}

// Root is the folder of the module.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Shared returns a path in the reference data, which lies beside the module.
// Where it is absent the test is skipped, or fails if CI=true.
func Shared(t testing.TB, parts ...string) string {
	t.Helper()
	name := filepath.Join(Root(), "..", "shared", filepath.Join(parts...))
	if _, err := os.Stat(name); err != nil {
		if os.Getenv("CI") == "true" {
			t.Fatalf("CI needs the reference data: %v", err)
		}
		t.Skipf("the reference data is absent: %v", err)
	}
	return name
}

// InferenceX returns the real configs and changelog of a snapshot, by path.
func InferenceX(t testing.TB, snapshot string) map[string]string {
	t.Helper()
	return readFiles(t, Shared(t, "inferencex", snapshot), func(name string) bool { return filepath.Ext(name) == ".yaml" })
}

func readFiles(t testing.TB, root string, keep func(name string) bool) map[string]string {
	t.Helper()
	folder, files := os.DirFS(root), map[string]string{}
	err := fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !keep(name) {
			return err
		}
		content, err := fs.ReadFile(folder, name)
		files[name] = string(content)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

// With returns a copy of files with more added.
func With(files, more map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, files)
	maps.Copy(all, more)
	return all
}

// Repo is a git repository in a temporary folder, on the branch main.
type Repo struct {
	Dir string
	t   testing.TB
}

// NewRepo makes a repository whose first commit holds files.
func NewRepo(t testing.TB, files map[string]string) *Repo {
	t.Helper()
	r := &Repo{Dir: t.TempDir(), t: t}
	r.Git("init", "--quiet", "--initial-branch=main")
	r.Commit(files)
	return r
}

// TryGit runs git in the repository, ignoring the user's git configuration.
func (r *Repo) TryGit(args ...string) (string, error) {
	identity := []string{"-C", r.Dir, "-c", "user.name=Test", "-c", "user.email=test@example.com"}
	cmd := exec.CommandContext(r.t.Context(), "git", append(identity, args...)...)
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	out, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

// Git is TryGit for a command that must succeed.
func (r *Repo) Git(args ...string) string {
	r.t.Helper()
	out, err := r.TryGit(args...)
	if err != nil {
		r.t.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return out
}

// Write puts files in the working tree.
func (r *Repo) Write(files map[string]string) {
	r.t.Helper()
	for name, text := range files {
		file := filepath.Join(r.Dir, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o750); err != nil {
			r.t.Fatal(err)
		}
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			r.t.Fatal(err)
		}
	}
}

// Commit writes files, commits the working tree and returns the SHA.
func (r *Repo) Commit(files map[string]string) string {
	r.t.Helper()
	r.Write(files)
	r.Git("add", "--all")
	r.Git("commit", "--quiet", "--allow-empty", "--message=Change")
	return r.Git("rev-parse", "HEAD")
}

// Replace changes the first old after anchor in text, and fails if there is none.
func Replace(t testing.TB, text, anchor, old, replacement string) string {
	t.Helper()
	before, after, _ := strings.Cut(text, anchor)
	if !strings.Contains(after, old) {
		t.Fatalf("no %q after %q", old, anchor)
	}
	return before + anchor + strings.Replace(after, old, replacement, 1)
}
