package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sweepbot/internal/testkit"
)

func TestReplay(t *testing.T) {
	const script = "benchmarks/wren.sh"
	clone := testkit.NewRepo(t, map[string]string{
		"configs/gpu-master.yaml": `wren: {image: "serve:v1", model: m, model-prefix: wren, precision: fp8, framework: vllm, runner: h200,
  scenarios: {fixed-seq-len: [{isl: 1024, osl: 1024, search-space: [{tp: 2, conc-list: [16]}]}]}}`,
		"runners/launch_h200.sh": "bash benchmarks/$MODEL_PREFIX.sh\n",
		script:                   "A=1\n",
	})
	first := clone.Git("rev-parse", "HEAD")
	edited := clone.Commit(map[string]string{script: "A=2\n"})
	commented := clone.Commit(map[string]string{script: "A=2 # why\n"})
	untaken := clone.Commit(map[string]string{script: "A=2\nif [[ $TP == 8 ]]; then A=3; fi\n"})

	for name, c := range map[string]struct {
		labels       []label
		flags, named []string
		status       int
		want         []string
	}{
		"agreement": {
			labels: []label{{Commit: edited, Parent: first, Scripts: []string{"wren"}}, {Commit: commented, Parent: edited, Notes: []string{"comment-only"}}},
			want:   []string{"Crashes: 0 of 2 commits", "1 of 1 commit with keys (100.0%", "direct key: 0 of 1"},
		},
		"key on a comment edit": {
			labels: []label{{Commit: edited, Parent: first, Notes: []string{"comment-only"}}},
			status: 1, want: []string{edited[:9] + " disagrees", "inferred only (1): wren", "No other key is: 0 of", "direct key: 1 of 1"},
		},
		"schema migration": {
			labels: []label{{Commit: edited, Parent: first, Changed: []string{"lark"}, Notes: []string{"schema-migration"}}},
			want:   []string{"not counted", "labelled only (1): lark", "0 of 0 commits with keys"},
		},
		"detail": {
			labels: []label{{Commit: edited, Parent: first, Scripts: []string{"wren"}}}, named: []string{edited[:7]},
			want: []string{"uncovered (1): wren", "runners/launch_h200.sh → " + script + ":1: A: 1 → 2"},
		},
		"fingerprints": {
			labels: []label{{Commit: edited, Parent: first}, {Commit: commented, Parent: edited}, {Commit: untaken, Parent: commented}}, flags: []string{"--fingerprints"},
			want: []string{"every point: 3 of 3", "direct points: 1 differ, 0 do not", "other points: 0 differ, 2 do not"},
		},
		"unknown commit": {named: []string{"abc"}, status: 2, want: []string{"has no commit abc"}},
	} {
		t.Run(name, func(t *testing.T) {
			var lines, out strings.Builder
			for _, l := range c.labels {
				if err := json.NewEncoder(&lines).Encode(l); err != nil {
					t.Fatal(err)
				}
			}
			history := filepath.Join(t.TempDir(), "main.jsonl")
			if err := os.WriteFile(history, []byte(lines.String()), 0o600); err != nil {
				t.Fatal(err)
			}
			if status := run(t.Context(), slices.Concat(c.flags, []string{clone.Dir, history}, c.named), &out, &out); status != c.status {
				t.Errorf("status %d, want %d", status, c.status)
			}
			for _, want := range c.want {
				if !strings.Contains(out.String(), want) {
					t.Errorf("no %q in:\n%s", want, &out)
				}
			}
		})
	}
}
