package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"sweepbot/internal/results"
	"sweepbot/internal/view"
)

// changed is a made-up curve of ten points whose throughput and TTFT are scaled.
type changed struct {
	name             string
	throughput, ttft float64
	noBaseline       bool
}

func compared(curves ...changed) results.Comparison {
	var now, before []results.Measurement
	for i, c := range curves {
		measure := func(conc int, throughput, ttft float64) results.Measurement {
			return results.Measurement{Key: c.name, Origin: results.Origin{Commit: "c0ffee123"}, Row: results.Row{
				Labels: map[string]string{
					"model": fmt.Sprint(c.name, i), "hw": "b200", "isl": "1024", "osl": "1024", "tp": "8", "conc": fmt.Sprint(conc), "kv_offloading": c.name,
				},
				Metrics: map[string]float64{"tput_per_gpu": 1234.5678 * throughput, "median_intvty": 56.789123, "median_ttft": 0.2345678 * ttft},
			}}
		}
		for conc := 1; conc <= 10; conc++ {
			now = append(now, measure(conc, c.throughput, c.ttft))
			if !c.noBaseline && conc > 1 {
				before = append(before, measure(conc, 1, 1))
			}
		}
	}
	return results.Compare(now, before, nil)
}

func verdicts(c results.Comparison, used int) string {
	var p page
	p.add(strings.Repeat("x", used))
	writeVerdicts(&p, c, "https://example.com/a/b")
	return p.String()
}

func TestVerdictLine(t *testing.T) {
	same, slower, slowest, faster := changed{"a", 1, 1, false}, changed{"a", 0.9, 1, false}, changed{"a", 0.887, 1, false}, changed{"a", 1.2, 1, false}
	late, first := changed{"a", 1, 1.5, false}, changed{"a", 1, 1, true}
	for want, curves := range map[string][]changed{
		"no baseline to compare with":                                           {first},
		"nothing got slower in 2 curves":                                        {same, same},
		"no slowdown found in 2 curves, and 1 improved; no baseline for 1 more": {same, faster, first},
		"2 of 3 curves regressed, the worst by 11.3%":                           {same, slower, slowest},
		"1 of 2 curves regressed by 10.0%, and 1 more got worse in part":        {late, slower},
		"1 of 1 curve got worse in part, TTFT by 50.0%; no baseline for 1 more": {late, first},
		"1 of 2 curves got worse in part, TTFT by 50.0%":                        {late, faster},
	} {
		if got := view.VerdictLine(compared(curves...), true); got != want {
			t.Errorf("want %q, got %q", want, got)
		}
	}
}

func TestRegressionsAreOpenAndTheRestIsFolded(t *testing.T) {
	written := verdicts(compared(changed{"none", 1, 1, false}, changed{"none", 0.9, 1.5, false}), 0)
	open, folded, _ := strings.Cut(written, "<details>")
	if !strings.Contains(open, "| `none1 b200 1k1k` | throughput | **regressed** | -10.0% | 3.0% (default) | [`c0ffee1`](https://example.com/a/b/commit/c0ffee123) |\n"+
		"|  | TTFT | **regressed** | +50.0% | 20.0% (default) |  |") || strings.Contains(open, "unchanged") ||
		!strings.Contains(open, "Added to none1 b200 1k1k: TP8 conc 1.") ||
		!strings.Contains(folded, "1 curve: 1 unchanged") || !strings.Contains(folded, "| TP8 conc 2 | -10.0% | 1234.6 → 1111.1 | 56.8 → 56.8 | 0.235 → 0.352 |") ||
		strings.Contains(written, "left out") {
		t.Error(written)
	}
}

// InferenceX's full sweep of 1,820 jobs has 2,078 points.
func TestAFullSweepsVerdictsFit(t *testing.T) {
	for _, c := range []changed{{"dsr1-fp4-b200-sglang", 1, 1, false}, {"dsr1-fp4-b200-sglang", 0.9, 2, false}, {strings.Repeat("<界", 150), 0.9, 2, false}} {
		comparison := compared(append(slices.Repeat([]changed{c}, 210), changed{"worst", 0.5, 1, false})...)
		for _, used := range []int{0, 30_000, MaxSize - closingRoom - 10} {
			written := verdicts(comparison, used)
			if len(written) > MaxSize || !strings.Contains(written, "left out") || strings.Count(written, "<details>") != strings.Count(written, "</details>") {
				t.Errorf("%d bytes after %d, which end %s", len(written), used, written[len(written)-500:])
			}
			if used <= 30_000 && !strings.Contains(written, "**regressed** | -50.0%") {
				t.Errorf("the worst regression is left out after %d bytes", used)
			}
		}
	}
	if stored, err := json.Marshal(compared(slices.Repeat([]changed{{"none", 1.01, 1.01, false}}, 210)...)); err != nil || len(stored) > 600<<10 {
		t.Errorf("it is stored in %d bytes: %v", len(stored), err)
	}
}

func TestVerdictsKeepTextAsText(t *testing.T) {
	elements := func(name string) []string {
		var out bytes.Buffer
		c := compared(changed{name, 0.5, 1, false}, changed{name, 1, 1, false})
		c.Curves[0].CallOuts = []results.CallOut{{Place: c.Curves[0].Points[0].Place, Finding: c.Curves[0].Finding}}
		markdown := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe()))
		if err := markdown.Convert([]byte(verdicts(c, 0)), &out); err != nil {
			t.Fatal(err)
		}
		if strings.Contains(regexp.MustCompile(`<code>.*?</code>`).ReplaceAllString(out.String(), ""), "@octocat") {
			t.Errorf("%q notifies", name)
		}
		if plain := ComparisonText(c); strings.Contains(plain, "\x1b") || strings.Contains(plain, "\n::") {
			t.Errorf("%q drives the terminal", name)
		}
		return regexp.MustCompile(`</?\w+`).FindAllString(out.String(), -1)
	}
	for _, name := range []string{"a|b", `a\|b`, "`a` ``b", "</details><img src=x>", "**a** [b](c)", "@octocat", "a\n\n# b", "\x1b[2J\n::error::", `a\`} {
		if !slices.Equal(elements(name), elements("word")) {
			t.Errorf("%q changes the elements", name)
		}
	}
}
