package diffscan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"sweepbot/internal/diffscan"
	"sweepbot/internal/repo"
)

const (
	masterPath = "configs/gpu-master.yaml"
	master     = `small:
  image: registry.example.com/serve:v0.11.2
  model: org/small
  model-prefix: small
  precision: fp8
  framework: vllm
  runner: h200
  multinode: false
  scenarios:
    fixed-seq-len:
    - isl: 1024
      osl: 1024
      search-space:
      - { tp: 4, conc-start: 32, conc-end: 128 }
      - { tp: 8, conc-list: [4, 8] }
big:
  image: registry.example.com/serve:v0.11.2
  model: org/big
  model-prefix: big
  precision: fp4
  framework: sglang
  runner: b200
  multinode: true
  scenarios:
    fixed-seq-len:
    - isl: 8192
      osl: 1024
      search-space:
      - conc-list: [64]
        prefill: { num-worker: 1, tp: 4, ep: 4, dp-attn: true, additional-settings: [A=1, B=2] }
        decode: { num-worker: 2, tp: 8, ep: 8, dp-attn: false }
`
)

// outline writes each direct key on a line, then each of its reasons.
func outline(t *testing.T, before, after map[string]string) []string {
	t.Helper()
	impact, err := diffscan.Scan(repo.FromFiles("base", before), repo.FromFiles("head", after), repo.DefaultSettings())
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for _, key := range impact.Direct {
		lines = append(lines, fmt.Sprintf("%s %s +%d ~%d -%d", key.Name, key.Change, len(key.New), len(key.Altered), len(key.Dropped)))
		for _, reason := range key.Reasons {
			lines = append(lines, fmt.Sprintf("%d: %s", reason.Line, reason.Detail))
		}
	}
	return lines
}

func TestConfigEdits(t *testing.T) {
	small, big, _ := strings.Cut(master, "big:\n")
	edit := func(old, replacement string) string { return strings.Replace(master, old, replacement, 1) }
	for name, c := range map[string]struct {
		head string
		want []string
	}{
		"image bump":    {edit("v0.11.2", "v0.13.0"), []string{"small changed +0 ~5 -0", "2: image: v0.11.2 → v0.13.0"}},
		"longer range":  {edit("conc-end: 128", "conc-end: 256"), []string{"small changed +1 ~0 -0", "14: conc-end: 128 → 256 (1k1k TP4)"}},
		"shorter range": {edit("conc-end: 128", "conc-end: 64"), []string{"small changed +0 ~0 -1", "14: conc-end: 128 → 64 (1k1k TP4)"}},
		"edited list":   {edit("[4, 8]", "[4, 16]"), []string{"small changed +1 ~0 -1", "15: concurrency: adds 16; drops 8 (1k1k TP8)"}},
		"parallelism":   {edit("tp: 8,", "tp: 8, ep: 8,"), []string{"small changed +2 ~0 -2", "15: ep: 1 → 8 (1k1k TP8/EP8)"}},
		"unknown field": {edit("  runner: h200\n", "  runner: h200\n  warmup: 3\n"), []string{"small changed +0 ~5 -0", "8: adds warmup: 3"}},
		"new row": {
			edit("[4, 8] }\n", "[4, 8] }\n      - { tp: 2, conc-list: [1] }\n"),
			[]string{"small changed +1 ~0 -0", "16: adds 1k1k TP2 at concurrency 1"},
		},
		"worker setting": {
			edit("B=2", "B=3"),
			[]string{"big changed +0 ~1 -0", "30: prefill.additional-settings: adds B=3; drops B=2 (8k1k 1P (TP4/EP4/DPA) + 2D (TP8/EP8))"},
		},
		"unknown scenario": {
			edit("  scenarios:\n", "  scenarios:\n    video: [{ clips: 3 }]\n"),
			[]string{"small changed +0 ~0 -0", "10: adds the unknown scenario video"},
		},
		"removed key": {small, []string{"big removed +0 ~0 -1", "0: removes the config and its 1 point"}},
		"renamed key": {edit("big:", "huge:"), []string{
			"huge added +1 ~0 -0", "16: adds the config: 1 point on b200 with registry.example.com/serve:v0.11.2",
			"big removed +0 ~0 -1", "0: removes the config and its 1 point",
		}},
		"one broken block removes no key": {
			edit("[4, 8] }", "[4, 8 }"),
			[]string{"small changed +0 ~0 -0", "1: the config changes, and is compared as a whole since one side cannot be read"},
		},

		"comments":             {head: "# GPUs\n" + edit("runner: h200", "runner: h200 # 中文")},
		"order of keys":        {head: "big:\n" + big + small},
		"CRLF and a BOM":       {head: "\ufeff" + strings.ReplaceAll(master, "\n", "\r\n")},
		"quoted numbers":       {head: edit("tp: 4,", `tp: "4",`)},
		"defaults written out": {head: edit("tp: 4,", "tp: 4, ep: 1, dp-attn: no, spec-decoding: none,")},
		"range as a list":      {head: edit("conc-start: 32, conc-end: 128", "conc-list: [128, 64, 32]")},
		"row split in two":     {head: edit("conc-end: 128 }", "conc-end: 32 }\n      - { tp: 4, conc-list: [64, 128] }")},
		"anchors":              {head: strings.Replace(edit("image: ", "image: &image "), "image: registry.example.com/serve:v0.11.2", "image: *image", 1)},
		"older schema":         {head: edit("  scenarios:\n    fixed-seq-len:\n", "  seq-len-configs:\n")},
	} {
		t.Run(name, func(t *testing.T) {
			got := outline(t, map[string]string{masterPath: master}, map[string]string{masterPath: c.head})
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestMovingConfigsAffectsNothing(t *testing.T) {
	small, big, _ := strings.Cut(master, "big:\n")
	moved := map[string]string{"configs/a-master.yaml": "big:\n" + big, "configs/b-master.yaml": small}
	if got := outline(t, map[string]string{".github/" + masterPath: master}, moved); got != nil {
		t.Errorf("affected: %q", got)
	}
}

func TestRepairOfABrokenBaseAffectsOnlyTheBrokenKey(t *testing.T) {
	broken := strings.Replace(master, "[64]", "[64", 1)
	got := outline(t, map[string]string{masterPath: broken}, map[string]string{masterPath: master})
	if len(got) != 2 || got[0] != "big changed +0 ~1 -0" {
		t.Errorf("affected: %q", got)
	}
}
