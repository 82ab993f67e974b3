package checks_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"sweepbot/internal/checks"
	"sweepbot/internal/diffscan"
	"sweepbot/internal/repo"
)

const (
	logPath       = "perf-changelog.yaml"
	masterPath    = "configs/gpu-master.yaml"
	processorPath = "utils/process_changelog.py"
	repoURL       = "https://example.com/acme/bench"
	thisPR        = 42
	ownLink       = repoURL + "/pull/42"

	// Lines 1 to 12.
	oldLog = `- config-keys:
    - wren-*
  description:
    - "Add Wren"
  pr-link: https://example.com/acme/earlier-name/pull/7

- config-keys:
    - heron-b200
    - wren-b200
  description:
    - "Add Heron, and retune Wren"
  pr-link: https://example.com/acme/bench/pull/9
`

	// Sources are only read for the fields that they mention.
	earlyProcessor  = "run(entry.config_keys)\n"
	recentProcessor = "run(entry.scenario_type, entry.evals_only, entry.all_evals, entry.append_only, entry.eval_min_prefill_ep, '--no-evals')\n"

	agenticRows = `    agentic-coding:
    - search-space:
      - { tp: 8, kv-offloading: none, conc-list: [2, 4] }
`
)

// Each config takes 14 lines, with 3 points; heron-b200 has 2 agentic ones too.
var (
	wrenH200 = config("wren", "h200")
	wrenB200 = config("wren", "b200")
	heron    = config("heron", "b200") + agenticRows
	master   = wrenH200 + wrenB200 + heron
)

func config(model, runner string) string {
	return fmt.Sprintf(`%[1]s-%[2]s:
  image: serve:v1
  model: org/%[1]s
  model-prefix: %[1]s
  precision: fp8
  framework: vllm
  runner: cluster:%[2]s
  multinode: false
  scenarios:
    fixed-seq-len:
    - isl: 8192
      osl: 1024
      search-space:
      - { tp: 4, conc-start: 16, conc-end: 64 }
`, model, runner)
}

// edit changes the first old after anchor.
func edit(text, anchor, old, replacement string) string {
	before, after, _ := strings.Cut(text, anchor)
	if !strings.Contains(after, old) {
		panic(fmt.Sprintf("no %q after %q", old, anchor))
	}
	return before + anchor + strings.Replace(after, old, replacement, 1)
}

// bumped is the master file with a new image for some keys.
func bumped(keys ...string) string {
	text := master
	for _, key := range keys {
		text = edit(text, key+":", "serve:v1", "serve:v2")
	}
	return text
}

// entry is the pull request's own, after a blank line. Appended to oldLog it starts on line 14.
func entry(keys ...string) string {
	return "\n- config-keys:\n    - " + strings.Join(keys, "\n    - ") + "\n  description:\n    - \"Mine\"\n  pr-link: " + ownLink + "\n"
}

func relinked(text, link string) string { return strings.ReplaceAll(text, ownLink, link) }

func crlf(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }

type files = map[string]string

// absent stands for a file that is not there.
const absent = "\x00absent"

// pull is a pull request. Its zero value changes nothing.
type pull struct {
	// base is laid over the usual files, and head over the result.
	base, head files
	processor  string
	settings   func(*repo.CheckSettings)
	// local means that the number and the address are unknown.
	local bool
}

func change(master, log string) pull { return pull{head: files{masterPath: master, logPath: log}} }

func (p pull) from(path, text string) pull { p.base = overlay(p.base, files{path: text}); return p }
func (p pull) to(path, text string) pull   { p.head = overlay(p.head, files{path: text}); return p }
func (p pull) under(source string) pull    { p.processor = source; return p }
func (p pull) locally() pull               { p.local = true; return p }

func (p pull) with(settings func(*repo.CheckSettings)) pull { p.settings = settings; return p }

func strictLinks(s *repo.CheckSettings)     { s.WrongLink = repo.Failure }
func strictRemovals(s *repo.CheckSettings)  { s.Removals = repo.Failure }
func lenientRemovals(s *repo.CheckSettings) { s.Removals = repo.Warning }

func overlay(layers ...files) files {
	all := files{}
	for _, layer := range layers {
		maps.Copy(all, layer)
	}
	return all
}

func snapshot(layers ...files) *repo.Snapshot {
	all := overlay(layers...)
	maps.DeleteFunc(all, func(_, text string) bool { return text == absent })
	return repo.FromFiles("", all)
}

// failer is what testing.T and rapid.T share.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func (p pull) input(t failer) checks.Input {
	t.Helper()
	usual := files{masterPath: master, logPath: oldLog}
	if p.processor != "" {
		usual[processorPath] = p.processor
	}
	var in checks.Input
	settings := repo.DefaultSettings()
	if !p.local {
		in.PR, in.RepoURL = thisPR, repoURL
	}
	if p.settings != nil {
		p.settings(&settings.Check)
	}
	var err error
	in.Impact, err = diffscan.Scan(snapshot(usual, p.base), snapshot(usual, p.base, p.head), settings)
	if err != nil {
		t.Fatalf("scan: %v", err)
	}
	return in
}

func evaluate(t failer, in checks.Input) *checks.Verdict {
	t.Helper()
	verdict, err := checks.Evaluate(in)
	if err != nil {
		t.Fatalf("evaluate: %v", err)
	}
	return verdict
}

func (p pull) verdict(t failer) *checks.Verdict {
	t.Helper()
	return evaluate(t, p.input(t))
}

// outline writes each problem on a line.
func outline(v *checks.Verdict) []string {
	var lines []string
	for _, p := range v.Problems {
		lines = append(lines, fmt.Sprintf("%s %s:%d: %s", p.Level, p.Path, p.Line, p.Message))
	}
	return lines
}

// expectation is a pull request and how each of its problems starts, in order.
type expectation struct {
	pull
	want []string
}

func want(p pull, problems ...string) expectation { return expectation{p, problems} }

func expect(t *testing.T, cases map[string]expectation) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			verdict := c.verdict(t)
			got := outline(verdict)
			ok, passes := len(got) == len(c.want), true
			for i, problem := range c.want {
				ok = ok && strings.HasPrefix(got[i], problem)
				passes = passes && !strings.HasPrefix(problem, "failure")
			}
			if !ok || verdict.Passed() != passes {
				t.Errorf("passed: %v\ngot:  %s\nwant: %s", verdict.Passed(), strings.Join(got, "\n      "), strings.Join(c.want, "\n      "))
			}
		})
	}
}
