package bench

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
)

const evalTask = "gsm8k"

// row is a result. Which fields it has depends on the date and the kind of job.
type row map[string]any

func (r row) add(fields row) { maps.Copy(r, fields) }

func (t Task) benchmarkRows() (rows []row) {
	if !t.Measures {
		return nil
	}
	for _, conc := range t.Entry.Conc {
		r := t.Entry.identity(conc)
		if t.Entry.Agentic() {
			r.add(t.agenticMetrics(conc))
		} else {
			r.add(t.fixedMetrics(conc))
		}
		rows = append(rows, r)
	}
	return rows
}

func (e Entry) identity(conc Count) row {
	r := row{"hw": e.Runner, "conc": conc, "model": e.Model, "framework": e.Framework, "precision": e.Precision}
	if e.Multinode() {
		r.add(e.workerFields())
	} else {
		r.add(e.fields("", e.era()))
	}
	if e.era() == nov2025 {
		return r
	}
	r.add(row{"image": e.Image, "infmax_model_prefix": e.ModelPrefix, "spec_decoding": e.Spec, "disagg": e.Disagg, "is_multinode": e.Multinode()})
	if e.Agentic() {
		r.add(row{
			"scenario_type": e.Scenario, "kv_offloading": cmp.Or(e.Offloading, "none"),
			"kv_offload_backend": e.OffloadBackend, "allocated_cpu_dram_gb": e.DRAM,
		})
	} else {
		r.add(row{"isl": e.ISL, "osl": e.OSL})
	}
	if e.era() == aug2026 {
		r["recipe_fingerprint"] = e.fingerprint
	}
	if e.hasRecipe() && e.Agentic() {
		r["num_gpus"] = e.gpus()
	} else if e.hasRecipe() {
		r["benchmark_outcome"] = row{"requested": 10 * conc, "completed": 10 * conc, "status": "completed"}
	}
	if e.Router != nil {
		r["router"] = e.Router
	}
	if e.Transfer != "" {
		r["kv_p2p_transfer"] = e.Transfer
	}
	return r
}

func (p Parallelism) fields(prefix string, date era) row {
	r := row{prefix + "tp": p.TP, prefix + "ep": p.EP, prefix + "dp_attention": strconv.FormatBool(p.DPAttention)}
	if date == aug2026 {
		r.add(row{prefix + "pp": max(p.PP, 1), prefix + "dcp_size": max(p.DCP, 1), prefix + "pcp_size": max(p.PCP, 1)})
	}
	return r
}

func (w Worker) fields(prefix string, date era) row {
	r := w.Parallelism.fields(prefix, date)
	r[prefix+"num_workers"] = w.Workers
	return r
}

func (e Entry) workerFields() row {
	prefill, decode := *e.Prefill, e.Decode
	if decode.Workers == 0 && e.era() == aug2026 {
		decode.Parallelism = Parallelism{DPAttention: decode.DPAttention}
	}
	r := row{"num_prefill_gpu": prefill.gpus(), "num_decode_gpu": decode.gpus()}
	r.add(prefill.fields("prefill_", e.era()))
	r.add(decode.fields("decode_", e.era()))
	if prefill.Hardware != "" {
		r.add(row{"prefill_hw": prefill.Hardware, "decode_hw": decode.Hardware})
	}
	if e.Agentic() {
		r.add(row{
			"tp": prefill.TP + decode.TP, "ep": max(prefill.EP, decode.EP),
			"dp_attention": strconv.FormatBool(prefill.DPAttention || decode.DPAttention),
		})
	}
	return r
}

func (t Task) evalRows() (rows []row) {
	e := t.Entry
	if !t.Evaluates || len(e.Conc) == 0 {
		return nil
	}
	concs := e.Conc
	if !e.EvalAllConcs {
		concs = Concurrencies{cmp.Or(e.EvalConc, slices.Max(e.Conc))}
	}
	const standardError = 0.006
	for _, conc := range concs {
		r := e.evalIdentity(conc)
		if e.era() == aug2026 && !e.Multinode() {
			r.add(row{"ep": 1, "dp_attention": "false"}) // InferenceX's scripts overwrite these with the prefill worker's.
		}
		r.add(row{
			"task": evalTask, "n_eff": 1319, "source": "eval_results/" + t.stem() + "/results.json",
			"score": t.score(), "score_name": "em_strict", "score_se": standardError,
			"em_strict": t.score(), "em_strict_se": standardError, "em_flexible": t.score(), "em_flexible_se": standardError,
		})
		rows = append(rows, r)
	}
	return rows
}

func (e Entry) evalIdentity(conc Count) row {
	r := row{
		"hw": strings.ToUpper(e.Runner), "conc": conc, "model": e.Model,
		"framework": e.Framework, "precision": e.Precision, "spec_decoding": e.Spec,
	}
	// An eval row never has the sizes that came in 2026-08.
	r.add(e.fields("", jan2026))
	prefill, decode := Worker{Parallelism: e.Parallelism, Workers: 1}, Worker{Parallelism: e.Parallelism, Workers: 1}
	if e.Multinode() {
		prefill, decode = *e.Prefill, e.Decode
		attention := strconv.FormatBool(prefill.DPAttention)
		if prefill.DPAttention != decode.DPAttention {
			attention = "prefill=" + attention + ",decode=" + strconv.FormatBool(decode.DPAttention)
		}
		r.add(row{"tp": 1, "ep": 1, "dp_attention": attention})
	}
	if e.era() == aug2026 {
		r.add(row{"is_multinode": e.Multinode(), "model_prefix": e.ModelPrefix, "isl": e.ISL, "osl": e.OSL})
		r.add(prefill.fields("prefill_", jan2026))
		r.add(decode.fields("decode_", jan2026))
	}
	return r
}
