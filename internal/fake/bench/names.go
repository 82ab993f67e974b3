package bench

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"
)

// jobsModeName follows deploy/workflows/e2e-tests.yml.
func jobsModeName(e Entry) string {
	shape := fmt.Sprintf("tp=%d ep=%d dpa=%t", e.TP, e.EP, e.DPAttention)
	if e.Multinode() {
		shape = fmt.Sprintf("%dP (TP%d) x %dD (TP%d)", e.Prefill.Workers, e.Prefill.TP, e.Decode.Workers, e.Decode.TP)
	}
	return fmt.Sprintf("%s %s %s %s %s conc=%s spec=%s%s",
		e.ExpName, e.Runner, e.Framework, e.Precision, shape, e.Conc, cmp.Or(e.Spec, "none"), when(e.EvalOnly, " | eval-only"))
}

// templateName is the job's name in InferenceX's reusable workflows.
func (t Task) templateName() string {
	e := t.Entry
	switch {
	case e.era() == aug2026:
		return t.augustName()
	case e.era() == nov2025:
		return fmt.Sprintf("%s %s %s tp=%d ep=%d dpa=%t conc=%s", e.ExpName, e.Runner, e.Precision, e.TP, e.EP, e.DPAttention, e.Conc)
	case e.Multinode():
		return fmt.Sprintf("%s %s %s %s specdecod-%s", e.ExpName, e.Runner, e.Framework, e.Precision, e.Spec)
	}
	return fmt.Sprintf("%s %s %s %s %stp=%d ep=%d dpa=%t conc=%s spec=%s",
		e.ExpName, e.Runner, e.Framework, e.Precision, when(t.Evaluates, "eval "), e.TP, e.EP, e.DPAttention, e.Conc, e.Spec)
}

var shortFrameworks = map[string]string{"sglang": "sgl", "dynamo-sglang": "dyn-sgl", "sglang-disagg": "sgl-disagg"}

// augustName leaves a blank for each absent part, as the template does.
func (t Task) augustName() string {
	e := t.Entry
	shape := e.topology()
	if e.Multinode() {
		shape = when(e.Disagg, fmt.Sprintf("%dP ", e.Prefill.Workers)) + "(" + e.Prefill.topology() + ") " +
			when(e.Disagg, fmt.Sprintf("x %dD (%s)", e.Decode.Workers, e.Decode.topology()))
	}
	priority, concs := "p0 | ", e.Conc
	if e.hasRecipe() {
		priority = ""
	}
	if e.Video() {
		shape = fmt.Sprintf("%d GPU", e.VideoGPUs)
		concs = e.VideoConcs
	}
	var backend string
	if e.OffloadBackend != nil {
		backend = e.OffloadBackend.Name
	}
	return strings.Join([]string{
		priority + e.ModelPrefix, e.Precision, e.Runner, cmp.Or(shortFrameworks[e.Framework], e.Framework), shape,
		when(e.Spec != "none", e.Spec),
		when(e.Offloading != "" && e.Offloading != "none", e.Offloading+" KV offload"),
		when(backend != "none" && backend != "default", backend),
		"c" + concs.String() + when(t.Evaluates, " | eval"+when(!t.Measures, "-only")),
	}, " ")
}

func (p Parallelism) topology() string {
	part := func(name string, size Count) string { return when(size > 1, fmt.Sprintf("/%s%d", name, size)) }
	return fmt.Sprint("TP", p.TP) + part("PP", p.PP) + part("DCP", p.DCP) + part("PCP", p.PCP) + part("EP", p.EP) + when(p.DPAttention, "/DPA")
}

// stem is RESULT_FILENAME in InferenceX's reusable workflows.
func (t Task) stem() string {
	e := t.Entry
	var middle string
	switch {
	case e.era() == aug2026 && e.Multinode():
		middle = fmt.Sprintf("%s_prefill-%s_decode-%s_disagg-%t_spec-%s_conc%s", e.Framework, e.Prefill.stem(), e.Decode.stem(), e.Disagg, e.Spec, e.Conc)
	case e.era() == aug2026:
		middle = fmt.Sprintf("%s_%s-dpa%t_disagg-%t_spec-%s_conc%s", e.Framework, e.sizes(), e.DPAttention, e.Disagg, e.Spec, e.Conc)
	case e.Multinode():
		middle = fmt.Sprintf("ptp%dpep%d_dtp%ddep%d_%s_specdec-%s_conc%s", e.Prefill.TP, e.Prefill.EP, e.Decode.TP, e.Decode.EP, e.Framework, e.Spec, e.Conc)
	default:
		middle = fmt.Sprintf("%s_tp%d_ep%d_dpa_%t_conc%s", e.Framework, e.TP, e.EP, e.DPAttention, e.Conc) + when(e.era() == jan2026, "_specdecode_"+e.Spec)
	}
	if !e.hasRecipe() {
		return strings.Join([]string{e.ExpName, e.Precision, middle, t.Node}, "_")
	}
	return cutStem(fmt.Sprintf("%s_%s_%s_a%d_%s", e.ExpName, e.Precision, middle, max(t.Conditions.Attempt, 1), t.Node) + when(e.fingerprint != "", "_recipe-"+e.fingerprint))
}

// cutStem keeps a name within 120 bytes, which usually loses the node.
func cutStem(stem string) string {
	if len(stem) <= 120 {
		return stem
	}
	return fmt.Sprintf("%s-%.10x", stem[:99], sha256.Sum256([]byte(stem)))
}

func (p Parallelism) sizes() string {
	return fmt.Sprintf("tp%d-pp%d-dcp%d-pcp%d-ep%d", p.TP, max(p.PP, 1), max(p.DCP, 1), max(p.PCP, 1), p.EP)
}

func (w Worker) stem() string {
	return fmt.Sprintf("%s-dp%t-nw%d", w.sizes(), w.DPAttention, w.Workers)
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
