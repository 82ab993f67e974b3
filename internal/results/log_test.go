package results_test

import (
	"slices"
	"strings"
	"testing"

	"sweepbot/internal/results"
)

// jobLog wraps a step's output as the runner does. The logs here are made up.
func jobLog(output string) string {
	var log strings.Builder
	log.WriteString("\ufeff")
	for line := range strings.Lines("##[group]Run bash launch.sh\n\x1b[36;1mecho 'Error: out of memory'\x1b[0m\n##[endgroup]\n" + output +
		"\n##[error]Process completed with exit code 1.\nPost job cleanup.\nFileNotFoundError: agg.json\n") {
		log.WriteString("2026-01-02T03:04:05.6789012Z " + strings.TrimSuffix(line, "\n") + "\r\n")
	}
	return log.String()
}

func TestTellingLines(t *testing.T) {
	for name, c := range map[string]struct {
		output string
		want   []string
	}{
		"memory, on every GPU": {
			"RuntimeError: warm-up ended\n[rank0] \x1b[31mCUDA out of memory on GPU 0\x1b[0m\n[rank1] CUDA out of memory on GPU 1\nError: the server died",
			[]string{"[rank0] CUDA out of memory on GPU 0", "RuntimeError: warm-up ended"},
		},
		"traceback": {
			"Traceback (most recent call last):\n  File \"a.py\", line 1\n    except KeyError:\n    raise ValueError(name)\nValueError: unknown backend\nlaunch failed",
			[]string{"ValueError: unknown backend"},
		},
		"Slurm": {
			"WARNING: retry on CUDA error\nslurmstepd: error: *** JOB 7 CANCELLED DUE TO TIME LIMIT ***\nsrun: error: task 0: Terminated",
			[]string{"slurmstepd: error: *** JOB 7 CANCELLED DUE TO TIME LIMIT ***"},
		},
		"shell":            {"+ echo 'it failed'\nrun.sh: line 3: vllm: command not found", []string{"run.sh: line 3: vllm: command not found"}},
		"nothing telling":  {"one\ntwo\n\n10%\r100%\nthree\a", []string{"two", "100%", "three", "Process completed with exit code 1."}},
		"an enormous line": {"fatal " + strings.Repeat("x", 1<<20) + " out of memory", []string{"fatal " + strings.Repeat("x", 293) + "…"}},
	} {
		if got := results.FailureExcerpt(strings.NewReader(jobLog(c.output))); !slices.Equal(got, c.want) {
			t.Errorf("%s: want %q, got %q", name, c.want, got)
		}
	}
	if got := results.FailureExcerpt(strings.NewReader("")); got != nil {
		t.Errorf("an empty log tells %q", got)
	}
}
