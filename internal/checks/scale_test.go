package checks_test

import (
	"fmt"
	"strings"
	"testing"

	"sweepbot/internal/checks"
	"sweepbot/internal/diffscan"
	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
)

const libraryPath = "benchmarks/lib.sh"

// madeUp is a repository with so many keys, each with a script of its own, three
// points and four changelog entries. Ten keys share a model, and twenty a launcher.
func madeUp(keys int) files {
	tree := files{libraryPath: "wait_for_server() { sleep 5; }\nrun() { python3 utils/load.py --warmups 2; }\n", "utils/load.py": "RETRIES = 3\n"}
	var master, log, runners strings.Builder
	for i := range keys {
		model, runner := fmt.Sprint("model", i/10), fmt.Sprint("gpu", i/20)
		key := fmt.Sprintf("%s-%s-engine%d", model, runner, i)
		master.WriteString(strings.NewReplacer(model+"-"+runner, key, "vllm", fmt.Sprint("engine", i)).Replace(config(model, runner)))
		for n := range 4 {
			log.WriteString(relinked(entry(key), fmt.Sprint(repoURL, "/pull/", 100+4*i+n)))
		}
		tree[fmt.Sprintf("benchmarks/%s_engine%d.sh", model, i)] = fmt.Sprintf(
			"source benchmarks/lib.sh\nif (( CONC > 32 )); then BATCH=%d; fi\nserve \"$MODEL\" --tp \"$TP\" --max-num-seqs 256 &\nwait_for_server\nrun\n", i)
		if i%20 == 0 {
			fmt.Fprintf(&runners, "  cluster:%s: [%[1]s_0, %[1]s_1]\n", runner)
			tree["runners/launch_"+runner+".sh"] = `srun --container-image="$IMAGE" bash "benchmarks/${MODEL_PREFIX}_${FRAMEWORK}.sh"` + "\n"
		}
	}
	return overlay(tree, files{masterPath: master.String(), logPath: log.String(), "configs/runners.yaml": "labels:\n" + runners.String()})
}

// everywhere replaces a text in every file.
func everywhere(tree files, old, replacement string) files {
	edited := files{}
	for name, text := range tree {
		edited[name] = strings.ReplaceAll(text, old, replacement)
	}
	return edited
}

// atScale runs a benchmark on a repository of InferenceX's size and on one of ten times that.
func atScale(b *testing.B, name string, prepare func(tree files) (work func() error)) {
	b.Helper()
	for _, keys := range []int{200, 2000} {
		b.Run(fmt.Sprint(name, "/", keys), func(b *testing.B) {
			work := prepare(madeUp(keys))
			b.ReportAllocs()
			for b.Loop() {
				if err := work(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// BenchmarkScale starts each piece of work with nothing cached.
func BenchmarkScale(b *testing.B) {
	scan := func(base, head files) (in checks.Input, err error) {
		in = checks.Input{PR: thisPR, RepoURL: repoURL}
		in.Impact, err = diffscan.Scan(snapshot(base), snapshot(head), repo.DefaultSettings())
		return in, err
	}
	onPull := func(name, old, replacement string, then func(checks.Input) error) {
		atScale(b, name, func(base files) func() error {
			head := everywhere(base, old, replacement)
			return func() error {
				in, err := scan(base, head)
				if err != nil {
					return err
				}
				return then(in)
			}
		})
	}
	check := func(in checks.Input) error { _, err := checks.Evaluate(in); return err }
	onPull("check one script", "BATCH=7;", "BATCH=8;", check)
	onPull("check every script", "seqs 256", "seqs 512", check)
	onPull("check every script apart", "BATCH=", "BATCH=1", check)
	onPull("check every image", "serve:v1", "serve:v2", check)
	onPull("check the library", "sleep 5", "sleep 9", check)
	onPull("check every entry", "Mine", "Ours", check)
	onPull("repair every script apart", "BATCH=", "BATCH=1", func(in checks.Input) error { _, _, err := checks.Repair(in); return err })
	onPull("fingerprint every point", "sleep 5", "sleep 9", func(in checks.Input) error {
		var points []matrix.Point
		for _, config := range in.Impact.Head.Configs {
			points = append(points, config.Points()...)
		}
		_, err := in.Impact.Fingerprints(points)
		return err
	})
	atScale(b, "full sweep", func(tree files) func() error {
		return func() error {
			jobs, err := matrix.Generate(snapshot(tree), []string{"full-sweep", "--config-files", masterPath})
			matrix.EncodeJobs(jobs)
			return err
		}
	})
	atScale(b, "merge the changelog", func(tree files) func() error {
		log := tree[logPath]
		return func() error {
			_, err := checks.Merge(logPath, []byte(log), []byte(log+entry("ours")), []byte(log+entry("theirs")))
			return err
		}
	})
}
