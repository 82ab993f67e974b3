package diffscan_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"sweepbot/internal/matrix"
)

var (
	randomRepositories = flag.Int("repositories", 6, "how many repositories TestAgainstBash makes up")
	firstSeed          = flag.Int("seed", 1, "the seed of the first of them")
)

const editsPerRepository = 10

// stub stands in for a program. It logs its arguments, its environment, its input, and the files and folders that they name.
const stub = `#!/bin/bash
shopt -s globstar nullglob
# Waiting for the end of its input keeps the log of a pipeline in order.
[[ $0 == */tune && ! /dev/stdin -ef /dev/null ]] && input=$(cat)
{
	echo "${0##*/} in $PWD: $# $*"
	for name in $(compgen -e); do
		[[ $name == @(_|SHLVL|OLDPWD|PATH) ]] || echo "$name=${!name}"
	done
	for name in "$@" "${FILE:-}"; do
		[[ -d $name ]] && inside=("$name"/**) || inside=("$name")
		for file in "${inside[@]}"; do
			[[ -f $file && $0 != */srun ]] && echo "$file: $(<"$file")"
		done
	done
	echo "$input"
} >> "$JOB_LOG"
case ${0##*/} in
srun) exec "$@" ;;
probe) echo "$1"; (($1 % 2 == 0)) ;;
esac
`

// bench runs jobs in real bash.
type bench struct{ root string }

func newBench(t *testing.T) bench {
	t.Helper()
	b := bench{t.TempDir()}
	check(t, os.Mkdir(filepath.Join(b.root, "bin"), 0o700))
	for _, name := range []string{"tune", "probe", "srun"} {
		check(t, os.WriteFile(filepath.Join(b.root, "bin", name), []byte(stub), 0o700)) //nolint:gosec // It has to run.
	}
	return b
}

// logs gives what the programs of each point receive.
func (b bench) logs(t *testing.T, tree files, points []matrix.Point) map[string]string {
	t.Helper()
	work := filepath.Join(b.root, "work")
	check(t, os.RemoveAll(work))
	for name, text := range tree {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(work, name)), 0o700))
		check(t, os.WriteFile(filepath.Join(work, name), []byte(text), 0o600))
	}
	logs := map[string]string{}
	for _, point := range points {
		logs[pointName(point)] = b.run(t, work, point)
	}
	return logs
}

func (b bench) run(t *testing.T, work string, point matrix.Point) string {
	t.Helper()
	log, config := filepath.Join(b.root, "log"), point.Config
	check(t, os.WriteFile(log, nil, 0o600))
	check(t, os.RemoveAll(filepath.Join(work, "out")))
	check(t, os.Mkdir(filepath.Join(work, "out"), 0o700))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	job := exec.CommandContext(ctx, "bash", "runners/launch_"+config.Runner+"-east.sh")
	job.Dir = work
	job.Env = []string{
		"PATH=" + filepath.Join(b.root, "bin") + ":/usr/bin:/bin", "JOB_LOG=" + log, "FUNCNEST=6", "GITHUB_WORKSPACE=" + work,
		"MODEL=" + config.Model, "MODEL_PREFIX=" + config.ModelPrefix, "PRECISION=" + config.Precision, "CONC=" + strconv.Itoa(point.Conc),
	}
	_ = job.Run() // A made-up script may well fail. Its log says how far it got.
	check(t, ctx.Err())
	text, err := os.ReadFile(log)
	check(t, err)
	return string(text)
}

// changedPoints lists the points whose logs differ.
func (b bench) changedPoints(t *testing.T, head files, points []matrix.Point, before map[string]string) []string {
	t.Helper()
	after := b.logs(t, head, points)
	points = slices.DeleteFunc(slices.Clone(points), func(p matrix.Point) bool { return before[pointName(p)] == after[pointName(p)] })
	var names []string
	for _, point := range points {
		names = append(names, pointName(point))
	}
	return names
}

// TestAgainstBash holds the scan and the fingerprints against what made-up edits do to jobs in real bash.
func TestAgainstBash(t *testing.T) {
	start := files{}.under(readRecordedEdits(t)[0].Base)
	var edits, effective, onlyListed, needless atomic.Int64
	t.Cleanup(func() {
		t.Logf("%d edits: %d change a job, and for %d of those a point is only covered by a listed file; of the others, %d are reported",
			edits.Load(), effective.Load(), onlyListed.Load(), needless.Load())
		if effective.Load() < edits.Load()/4 {
			t.Error("too few edits change a job to prove anything")
		}
	})
	for seed := *firstSeed; seed < *firstSeed+*randomRepositories; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			a, b := &author{Rand: rand.New(rand.NewPCG(uint64(seed), 0))}, newBench(t) //nolint:gosec // It is seeded to be repeatable.
			base := a.repository(start)
			points := allPoints(scan(t, base, base))
			before := b.logs(t, base, points)
			for range editsPerRepository {
				head, name := a.edit(base)
				changed, impact := b.changedPoints(t, head, points, before), scan(t, base, head)
				named, holding := pointNames(impact.Direct, impact.Advisory), reused(t, base, head)
				unnamed := slices.DeleteFunc(slices.Clone(changed), func(point string) bool { return slices.Contains(named, point) })
				stale := slices.DeleteFunc(slices.Clone(changed), func(point string) bool { return !slices.Contains(holding, point) })
				if len(unnamed) > 0 && impact.Unreached == nil || len(stale) > 0 {
					t.Errorf("%q change unseen, and %q keep their fingerprints, after this edit to %s:\n%s", unnamed, stale, name, cmp.Diff(base, head))
				}
				edits.Add(1)
				effective.Add(oneIf(changed != nil))
				onlyListed.Add(oneIf(len(unnamed) > 0))
				needless.Add(oneIf(changed == nil && named != nil))
			}
		})
	}
}

func oneIf(holds bool) int64 {
	if holds {
		return 1
	}
	return 0
}
