package results

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"sweepbot/internal/lists"
	"sweepbot/internal/matrix"
)

// maxPeers is how many other curves of its hardware a curve borrows noise from.
const maxPeers = 12

// gpuType is a runner's first word, such as "b200" of "cluster:b200-dgxc" and of "b200-nv_3".
func (r Row) gpuType() string {
	runner := strings.ToLower(r.Labels["hw"])
	runner = runner[strings.LastIndex(runner, ":")+1:]
	if end := strings.IndexAny(runner, "-_"); end > 0 {
		return runner[:end]
	}
	return runner
}

func (r Row) isTest() bool { return r.Labels["test"] != "" }

// isPeerOf reports whether two rows are the same kind of result from the same kind of GPU, and so have like noise.
func (r Row) isPeerOf(other Row) bool {
	return r.gpuType() == other.gpuType() && r.Task() == other.Task() && r.isTest() == other.isTest() && r.isAgentic() == other.isAgentic()
}

// servesLike reports whether two rows are of the same traffic and speculation.
func (r Row) servesLike(other Row) bool {
	return !r.isTest() && r.workload() == other.workload() && strings.EqualFold(r.speculation(), other.speculation())
}

// isRelatedTo reports whether two rows differ at most in the checkpoint of a model, and the runner or cluster of a GPU.
func (r Row) isRelatedTo(other Row) bool {
	same := func(label string) bool { return strings.EqualFold(r.Labels[label], other.Labels[label]) }
	if !same("framework") || !same("precision") || r.gpuType() != other.gpuType() {
		return false
	}
	if ours, theirs := r.modelPrefix(), other.modelPrefix(); ours != "" && theirs != "" {
		return ours == theirs
	}
	return isSameModel(r.Labels["model"], other.Labels["model"])
}

// isSameModel reports whether two checkpoints are of one model, as far as their names tell.
func isSameModel(one, other string) bool {
	ours, theirs := generation.FindString(path.Base(one)), generation.FindString(path.Base(other))
	if ours != "" && theirs != "" && !strings.EqualFold(ours, theirs) {
		return false
	}
	return modelStem(one) == modelStem(other)
}

func (r Row) modelPrefix() string {
	return cmp.Or(r.Labels["infmax_model_prefix"], r.Labels["model_prefix"], r.Labels["exp_prefix"])
}

var (
	// quantization and all that follows it tell checkpoints of one model apart.
	quantization = regexp.MustCompile(`[-_](nv|mx)?(fp|bf|int)\d+([-_].*)?$`)
	revision     = regexp.MustCompile(`([-_](v\d[\d.]*|\d{4,}|preview|rc\d*))+$`)
	// generation is a version that is all of a model's name but its family, as in DeepSeek-V3. A revision has a small v.
	generation = regexp.MustCompile(`^[A-Za-z]+[-_]V\d+`)
)

// modelStem is a checkpoint's name without its owner, quantization and revision.
func modelStem(model string) string {
	name := strings.ToLower(path.Base(model))
	return revision.ReplaceAllString(quantization.ReplaceAllString(name, ""), "")
}

// BearingOn keeps of a history what some measurements may be compared with: their own curves, and those that they may replace.
func BearingOn(current, history []Measurement) []Measurement {
	type keyedCurve struct{ curve, key string }
	nameOf := func(m Measurement) keyedCurve { return keyedCurve{m.curve(), m.Key} }
	present := matrix.GroupBy(current, nameOf)
	var kept []Measurement
	for _, past := range matrix.GroupBy(history, nameOf) {
		old := past[0]
		bearsOn := func(curve []Measurement) bool {
			now := curve[0]
			return old.servesLike(now.Row) && (old.Key != "" && old.Key == now.Key || old.isRelatedTo(now.Row)) || old.curve() == now.curve()
		}
		if slices.ContainsFunc(present, bearsOn) {
			kept = append(kept, past...)
		}
	}
	return kept
}

// FormerCurves has a point of each curve that the base runs under the key of a measurement, and that was not
// measured. An imported result has no key, so a key that changes its framework finds its history only by these.
func FormerCurves(current []Measurement, base []BasePoint) []Measurement {
	byKey := matrix.GroupBy(current, func(m Measurement) string { return m.Key })
	var former []Measurement
	for _, ofKey := range byKey {
		for _, point := range base {
			if point.Job.Key != ofKey[0].Key || point.Eval {
				continue
			}
			old := point.Expected(false)
			servesLike := func(m Measurement) bool { return old.servesLike(m.Row) }
			sameCurve := func(m Measurement) bool { return old.curve() == m.curve() }
			if slices.ContainsFunc(ofKey, servesLike) && !slices.ContainsFunc(ofKey, sameCurve) && !slices.ContainsFunc(former, sameCurve) {
				former = append(former, old)
			}
		}
	}
	return former
}

// Peers picks the curves that some measurements may borrow noise from. It takes and returns the newest measurement of each.
func Peers(current, newest []Measurement) []Measurement {
	newest = slices.SortedStableFunc(slices.Values(newest), func(a, b Measurement) int { return b.compare(a.Origin) })
	picked := map[string]bool{}
	for _, curve := range matrix.GroupBy(current, Measurement.curve) {
		peers := lists.Filter(newest, func(m Measurement) bool { return m.isPeerOf(curve[0].Row) })
		closest := lists.Filter(peers, func(m Measurement) bool { return m.Labels["framework"] == curve[0].Labels["framework"] })
		for _, m := range slices.Concat(peers[:min(len(peers), maxPeers)], closest[:min(len(closest), maxPeers)]) {
			picked[m.curve()] = true
		}
	}
	return lists.Filter(newest, func(m Measurement) bool { return picked[m.curve()] })
}
