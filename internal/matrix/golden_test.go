package matrix_test

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
	"sweepbot/internal/testkit"
)

// goldenCase is what InferenceX's own generator did with one command line.
type goldenCase struct {
	Name  string
	Args  []string
	Files map[string]string
	Exit  int
	Jobs  json.RawMessage
}

func goldenCases(t *testing.T, snapshot, file string) []goldenCase {
	t.Helper()
	packed, err := os.Open(testkit.Shared(t, "inferencex", snapshot, file))
	if err != nil {
		t.Fatal(err)
	}
	defer packed.Close()
	lines, err := gzip.NewReader(packed)
	if err != nil {
		t.Fatal(err)
	}
	var cases []goldenCase
	for decoder := json.NewDecoder(lines); decoder.More(); {
		var c goldenCase
		if err := decoder.Decode(&c); err != nil {
			t.Fatal(err)
		}
		cases = append(cases, c)
	}
	return cases
}

func exitStatus(err error) int {
	if _, misuse := errors.AsType[matrix.UsageError](err); misuse {
		return 2
	} else if err != nil {
		return 1
	}
	return 0
}

// canonical rewrites each job with its fields in sorted order.
func canonical(t *testing.T, list []byte) []string {
	t.Helper()
	var jobs []map[string]any
	if err := json.Unmarshal(list, &jobs); err != nil {
		t.Fatal(err)
	}
	lines := make([]string, len(jobs))
	for i, job := range jobs {
		line, err := json.Marshal(job)
		if err != nil {
			t.Fatal(err)
		}
		lines[i] = string(line)
	}
	return lines
}

// The generator of January 2026 is followed only as far as planning needs. The
// bot never sends it commands like these.
var quirksNotCopied = map[string]string{
	"2026-01/keys-repeated-not-merged":     "a repeated key repeats its jobs",
	"2026-01/single-min-above-max":         "contradictory bounds are accepted",
	"2026-01/err-rms-node-filter-no-match": "a runner sweep over no node is an error",
	"2026-01/rms-multi":                    "a multi-node runner sweep rebuilds its workers",
}

func TestGenerateMatchesUpstream(t *testing.T) {
	for _, snapshot := range testkit.Snapshots {
		files := testkit.InferenceX(t, snapshot)
		plain := repo.FromFiles("", files)
		for _, c := range append(goldenCases(t, snapshot, "cases.jsonl.gz"), goldenCases(t, snapshot, "schema-cases.jsonl.gz")...) {
			t.Run(snapshot+"/"+c.Name, func(t *testing.T) {
				if quirk, ok := quirksNotCopied[snapshot+"/"+c.Name]; ok {
					t.Skip(quirk)
				}
				t.Parallel()
				tree := plain
				if c.Files != nil {
					tree = repo.FromFiles("", testkit.With(files, c.Files))
				}
				jobs, err := matrix.Generate(tree, c.Args)
				if got := exitStatus(err); got != c.Exit {
					t.Fatalf("%v: exit status %d, want %d (error: %v)", c.Args, got, c.Exit, err)
				}
				if err != nil {
					return
				}
				if diff := cmp.Diff(canonical(t, c.Jobs), canonical(t, matrix.EncodeJobs(jobs))); diff != "" {
					t.Errorf("%v: jobs differ (-upstream +ours):\n%.3000s", c.Args, diff)
				}
			})
		}
	}
}
