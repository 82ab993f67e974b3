package e2e

import (
	"fmt"
	"strings"
	"testing"

	"sweepbot/examples"
	"sweepbot/internal/fake"
	"sweepbot/internal/testkit"
)

const (
	wrenSpace = "{ tp: 2, ep: 2, conc-start: 8, conc-end: 128 }"
	nextRow   = "\n          - "
)

// wrenAs is wren's config under a key, with replacements that are each a pair of old and new.
func wrenAs(key string, pairs ...string) string {
	_, config, _ := strings.Cut(examples.Base()[exampleMaster], forgottenKey)
	config, _, _ = strings.Cut(config, "\n\n")
	return "\n" + key + strings.NewReplacer(pairs...).Replace(config) + "\n"
}

// inPlaceOfWren is the example's master file with other configs than wren's.
func inPlaceOfWren(configs string) map[string]string {
	return map[string]string{exampleMaster: strings.Replace(examples.Base()[exampleMaster], wrenAs(forgottenKey), "", 1) + configs}
}

func slowedWhere(is func(fake.Job) bool, speed float64) fake.Outcome {
	return fake.Outcome{Speed: func(j fake.Job) float64 {
		if is(j) {
			return speed
		}
		return 1
	}}
}

func TestPointsThatMoveAndLoseAreARegression(t *testing.T) {
	for name, concs := range map[string]struct{ stay, move string }{
		"the top":       {"8, 16, 32, 64", "128"},
		"the bottom":    {"16, 32, 64, 128", "8"},
		"the middle":    {"8, 16, 64, 128", "32"},
		"all but first": {"8", "16, 32, 64, 128"},
	} {
		t.Run(name, func(t *testing.T) {
			w := measuredWorld(t, settings(strictCheck))
			w.openWith(w.editedWren(wrenSpace, "{ tp: 2, ep: 2, conc-list: ["+concs.stay+"] }"+nextRow+"{ tp: 2, ep: 1, conc-list: ["+concs.move+"] }"))
			w.contains(firstLine(w.sweep("/sweep", slowed("", 0.6))), "🔻")
			w.concludes(w.sweepCheckAtRest(), fake.Failure)
		})
	}
}

func TestDroppedPeakIsAFindingOnceItIsMeasured(t *testing.T) {
	w := exampleWorld(t, settings(strictCheck))
	w.openWith(w.editedWren("conc-end: 128", "conc-end: 16"))
	w.concludes(w.sweepCheck("3 points dropped"), fake.Success)
	w.sweep("/sweep baseline "+forgottenKey+" --conc 8", fake.Outcome{})
	w.push(w.editedWren("v2.1.0", "v2.2.0", "conc-end: 128", "conc-end: 16"))
	w.sweep("/sweep", fake.Outcome{})
	w.sweep("/sweep baseline", fake.Outcome{})
	w.botComment("", "❓ Could not tell for 1 of 1 curve: the peak throughput is")
	w.concludes(w.sweepCheckAtRest(), fake.Failure)
}

func TestPeakThatIsDroppedWithNothingToMeasureIsAFinding(t *testing.T) {
	const longInputs = "\n      - isl: 8192\n        osl: 1024\n        search-space:\n          - { tp: 4, conc-start: 8, conc-end: %d }"
	const onePointMore = "{ tp: 2, ep: 2, conc-list: [8, 16, 32, 48, 64, 128] }"
	low, high := wrenAs("wren-low", "conc-end: 128", "conc-end: 32"), wrenAs("wren-high", "conc-start: 8", "conc-start: 64")
	for name, c := range map[string]struct{ base, head string }{
		"of a sibling key": {low + high, strings.Replace(low, "v2.1.0", "v2.2.0", 1)},
		"of another workload": {
			wrenAs(forgottenKey, wrenSpace, wrenSpace+fmt.Sprintf(longInputs, 128)), wrenAs(forgottenKey, wrenSpace, onePointMore+fmt.Sprintf(longInputs, 16)),
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := exampleWorld(t, testkit.With(inPlaceOfWren(c.base), settings(strictCheck)))
			w.openWithNote()
			w.sweep("/sweep baseline wren-*", fake.Outcome{})
			w.openWith(inPlaceOfWren(c.head))
			w.contains(firstLine(w.sweep("/sweep", fake.Outcome{})), "❓", "the peak throughput is")
			w.concludes(w.sweepCheckAtRest(), fake.Failure)
		})
	}
	t.Run("as the only change", func(t *testing.T) {
		w := measuredWorld(t, settings(strictCheck))
		w.openWith(w.editedWren("conc-end: 128", "conc-end: 16"))
		check := w.sweepCheck("the peak throughput is")
		w.concludes(check, fake.Failure)
		w.contains(check.Summary, "`/sweep baseline --force` measures again")
		w.contains(w.sweep("/sweep baseline --force", fake.Outcome{}), "5 of 5 points")
	})
}

func TestBaselineMeasuresWhatARetiredKeyTakesAway(t *testing.T) {
	low, high := wrenAs("wren-low", "conc-end: 128", "conc-end: 32"), wrenAs("wren-high", "conc-start: 8", "conc-start: 64")
	w := exampleWorld(t, testkit.With(inPlaceOfWren(low+high), settings(strictCheck)))
	w.openWith(inPlaceOfWren(low))
	w.contains(w.sweepCheck("baselines are lacking").Summary, "`/sweep baseline` measures")
	w.contains(w.sweep("/sweep baseline wren-low", fake.Outcome{}), "3 of 3 points")
	w.contains(w.sweep("/sweep baseline", fake.Outcome{}), "2 of 2 points")
	w.concludes(w.sweepCheckAtRest(), fake.Failure, "the peak throughput is")
}

func TestBaselineOfARenamedKeyRunsNoMoreThanAsked(t *testing.T) {
	w := exampleWorld(t, nil)
	w.openWith(inPlaceOfWren(wrenAs("wren-v2")))
	w.contains(w.sweep("/sweep baseline wren-v2 --conc 8", fake.Outcome{}), "1 of 1 point")
}

func TestAnotherKVTransferMeetsTheKeysBaseline(t *testing.T) {
	w := exampleWorld(t, nil)
	w.openWithNote()
	w.sweep("/sweep baseline heron-fp4-gb200-dynamo-sglang", fake.Outcome{})
	w.openWith(map[string]string{exampleMaster: strings.Replace(examples.Base()[exampleMaster], "kv-p2p-transfer: nixl", "kv-p2p-transfer: mooncake", 1)})
	w.contains(w.sweep("/sweep", slowed("", 0.6)), "🔻", "the KV transfer nixl")
}

func TestEachKeyOfACurveAnswersForItsOwnPoints(t *testing.T) {
	const sibling, fast = "wren-latency", "{ tp: 8, conc-list: [1, 2] }"
	const twinSpace = "{ tp: 2, ep: 2, dp-attn: true, conc-start: 8, conc-end: 128 }"
	wren := wrenAs(forgottenKey)
	pinned := wrenAs(sibling, wrenSpace, fast, "runner: b200", "runner: b200-east_01")
	for name, c := range map[string]struct{ base, head string }{
		"a new checkpoint": {wren + wrenAs(sibling, wrenSpace, fast), wrenAs(forgottenKey, "A3B-FP8", "A3B-FP8-v2") + wrenAs(sibling, wrenSpace, fast, "v2.1.0", "v2.2.0")},
		"its runner":       {wren + pinned, wrenAs(forgottenKey, "runner: b200", "runner: b200-east_01") + pinned},
		"a split":          {wren, wrenAs("wren-low", "conc-end: 128", "conc-end: 32") + wrenAs("wren-high", "conc-start: 8", "conc-start: 64")},
		"renamed, retuned": {wren, wrenAs("wren-v2", "ep: 2", "ep: 1")},
		"beside a twin":    {wren + wrenAs(sibling, wrenSpace, twinSpace), wrenAs(forgottenKey, "ep: 2", "ep: 1") + wrenAs(sibling, wrenSpace, twinSpace, "v2.1.0", "v2.2.0")},
	} {
		t.Run(name, func(t *testing.T) {
			w := exampleWorld(t, inPlaceOfWren(c.base))
			w.openWithNote()
			w.sweep("/sweep baseline wren-*", fake.Outcome{})
			w.openWith(inPlaceOfWren(c.head))
			wasWrens := func(j fake.Job) bool { return fmt.Sprint(j.Entry.TP) == "2" && !j.Entry.DPAttention }
			w.contains(firstLine(w.sweep("/sweep", slowedWhere(wasWrens, 0.4))), "🔻")
		})
	}
}

func TestHarmlessChangeOfTheBaseKeepsResultsAndBaselines(t *testing.T) {
	base := examples.Base()
	for name, files := range map[string]map[string]string{
		"a node joins the pool": {"configs/runners.yaml": testkit.Replace(t, base["configs/runners.yaml"], "b200:", "- b200-east_01", "- b200-east_01\n    - b200-east_02")},
		"another model comes":   {exampleMaster: base[exampleMaster] + wrenAs("tern-fp8-b200-sglang", "wren", "tern", "Wren", "Tern")},
		"another launcher":      {"runners/launch_h200-east.sh": base["runners/launch_h200-east.sh"] + "export TUNED=1\n"},
		"a remark":              {fake.WorkflowPath: base[fake.WorkflowPath] + "# A remark\n"},
	} {
		t.Run(name, func(t *testing.T) {
			w := measuredWorld(t, nil)
			w.openWith(w.editedWren("v2.1.0", "v2.2.0"))
			w.sweep("/sweep", fake.Outcome{})
			w.moveMain(files)
			w.ask("/sweep", "Nothing was started")
			w.contains(firstLine(w.sweep("/sweep --force", fake.Outcome{})), "✅")
		})
	}
}
