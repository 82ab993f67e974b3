package diffscan_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"sweepbot/internal/diffscan"
	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
	"sweepbot/internal/testkit"
)

// Paths of testdata/repository.txtar.
const (
	east     = "runners/launch_h200-east.sh"
	west     = "runners/launch_h200-west.sh"
	library  = "benchmarks/lib.sh"
	heron    = "benchmarks/fixed_seq_len/heron_fp8_h200.sh"
	heronMTP = "benchmarks/fixed_seq_len/heron_fp8_h200_mtp.sh"
	agentic  = "benchmarks/agentic/heron_fp8_h200.sh"
	wren     = "benchmarks/fixed_seq_len/wren_fp8_h200.sh"
	models   = "benchmarks/multi/utils/models.yaml"
	slurmJob = "benchmarks/multi/utils/job.slurm"
)

// files is a tree. A text that starts with "-> " is a symlink, and with "commit " a submodule.
type files map[string]string

func repository(t testing.TB) files {
	t.Helper()
	archive, err := txtar.ParseFile("testdata/repository.txtar")
	check(t, err)
	tree := files{"utils/replayer": "commit 1"}
	for _, file := range archive.Files {
		tree[file.Name] = string(file.Data)
	}
	return tree
}

// change edits a tree.
type change func(t testing.TB, tree files)

func replace(name, old, replacement string) change {
	return func(t testing.TB, tree files) {
		t.Helper()
		tree[name] = testkit.Replace(t, tree[name], "", old, replacement)
	}
}

func write(name, text string) change { return func(_ testing.TB, tree files) { tree[name] = text } }

func remove(name string) change { return func(_ testing.TB, tree files) { delete(tree, name) } }

func move(from, to string) change {
	return func(_ testing.TB, tree files) {
		tree[to] = tree[from]
		delete(tree, from)
	}
}

func (f files) with(t testing.TB, changes ...change) files {
	t.Helper()
	tree := maps.Clone(f)
	for _, change := range changes {
		change(t, tree)
	}
	return tree
}

var errFetch = errors.New("the source is down")

func (f files) snapshot() *repo.Snapshot { return f.watched(mayFetch) }

func mayFetch(string) error { return nil }

// watched is a snapshot that calls onFetch with the path of each blob that is read.
func (f files) watched(onFetch func(name string) error) *repo.Snapshot {
	return f.cached(repo.NewCache(64<<20), onFetch)
}

func (f files) cached(cache *repo.Cache, onFetch func(name string) error) *repo.Snapshot {
	entries, names, blobs := map[string]repo.Entry{}, map[string]string{}, map[string]string{}
	for name, text := range f {
		entry := repo.Entry{ID: fmt.Sprintf("%x", sha256.Sum256([]byte(text))), Size: int64(len(text))}
		if target, isLink := strings.CutPrefix(text, "-> "); isLink {
			entry.Kind, text = repo.Symlink, target
		} else if commit, isSubmodule := strings.CutPrefix(text, "commit "); isSubmodule {
			entry.Kind, entry.ID = repo.Submodule, commit
		}
		entries[name], names[entry.ID], blobs[entry.ID] = entry, name, text
	}
	fetch := func(id string) ([]byte, error) { return []byte(blobs[id]), onFetch(names[id]) }
	return repo.NewSnapshot("commit", entries, fetch, cache)
}

// scan compares two trees under the settings of the first. It holds Unexplained, which takes a shortcut, against the whole scan.
func scan(t testing.TB, base, head files) *diffscan.Impact {
	t.Helper()
	settings, err := repo.LoadSettings(base.snapshot())
	check(t, err)
	from, to := base.snapshot(), head.snapshot()
	impact, err := diffscan.Scan(from, to, settings)
	check(t, err)
	unexplained, err := diffscan.Unexplained(from, to, settings)
	check(t, err)
	if got := slices.Sorted(maps.Keys(unexplained)); !slices.Equal(got, slices.Sorted(slices.Values(impact.Unreached))) {
		t.Errorf("Unexplained has %q, and Scan %q", got, impact.Unreached)
	}
	return impact
}

// concs names points by their concurrency, which no two of the fixture share.
func concs(points []matrix.Point) (all []int) {
	for _, point := range points {
		all = append(all, point.Conc)
	}
	return all
}

// summary writes each key with its altered points and its reasons, then the rest.
func summary(impact *diffscan.Impact) (lines []string) {
	reason := func(r diffscan.Reason) string { return fmt.Sprintf("%s:%d: %s", path.Base(r.Path), r.Line, r.Detail) }
	for i, keys := range [][]diffscan.Key{impact.Direct, impact.Advisory} {
		for _, key := range keys {
			lines = append(lines, fmt.Sprintf("%s %s %v", []string{string(key.Change), "advisory"}[i], key.Name, concs(key.Altered)))
			for _, r := range key.Reasons {
				lines = append(lines, reason(r))
			}
		}
	}
	for _, name := range impact.Unreached {
		lines = append(lines, "unreached "+name)
	}
	for _, warning := range impact.Warnings {
		lines = append(lines, "warning "+reason(warning))
	}
	return lines
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
