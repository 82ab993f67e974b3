package results

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"sweepbot/internal/lists"
	"sweepbot/internal/matrix"
)

// Point is one planned measurement and the rows that report it.
type Point struct {
	Job matrix.Job
	// JobIndex is the job's place among those that were matched.
	JobIndex int
	Conc     int
	// Rows is empty where the result is missing.
	Rows  []Row
	Evals []Row
}

// Matched is a run's rows, assigned to the points of its plan.
type Matched struct {
	// Points has every planned point, in the plan's order.
	Points []Point
	// Unmatched rows fit no job, and Ambiguous ones several. Neither is guessed.
	Unmatched, Ambiguous []Row
}

// Match assigns each row to the one job that agrees with all its labels.
func Match(jobs []matrix.Job, rows []Row) Matched {
	var m Matched
	var labels []map[string]string
	atConc := map[string][]int{}
	for at, job := range jobs {
		concs := job.Concs
		if job.EvalOnly {
			concs = job.EvalConcs()
		}
		for _, conc := range concs {
			atConc[strconv.Itoa(conc)] = append(atConc[strconv.Itoa(conc)], len(m.Points))
			m.Points = append(m.Points, Point{Job: job, JobIndex: at, Conc: conc})
			labels = append(labels, expectedLabels(job))
		}
	}
	for _, row := range rows {
		isEval := row.Task() != ""
		fitting := func(expected func(i int) map[string]string) []int {
			return slices.DeleteFunc(slices.Clone(atConc[row.Labels["conc"]]), func(i int) bool {
				job := m.Points[i].Job
				isWrongKind := (isEval && !job.RunEval) || (!isEval && job.EvalOnly)
				return isWrongKind || !row.fits(job, expected(i))
			})
		}
		candidates := fitting(func(i int) map[string]string { return labels[i] })
		if len(candidates) == 0 && row.Labels["is_multinode"] == "false" {
			candidates = fitting(func(i int) map[string]string { return asSingleNode(m.Points[i].Job) })
		}
		// These fields may be reported under another name, and so can only break a tie.
		candidates = lists.Prefer(candidates, func(i int) bool {
			return (m.Points[i].Job.EvalSuite == "") == (row.Task() == defaultEvalTask) || !isEval
		})
		candidates = lists.Prefer(candidates, func(i int) bool { return m.Points[i].Job.Prefill.DWDP == row.worker("prefill_").DWDP })
		candidates = lists.Prefer(candidates, func(i int) bool { return m.Points[i].Job.Model == row.Labels["model"] })
		candidates = lists.Prefer(candidates, func(i int) bool { return m.Points[i].Job.Image == row.Labels["image"] })
		candidates = lists.Prefer(candidates, func(i int) bool { return strings.Contains(row.Labels["source"], m.Points[i].Job.ExpName+"_") })
		switch {
		case len(candidates) == 0:
			m.Unmatched = append(m.Unmatched, row)
		case len(candidates) > 1:
			m.Ambiguous = append(m.Ambiguous, row)
		case isEval:
			m.Points[candidates[0]].Evals = append(m.Points[candidates[0]].Evals, row)
		default:
			m.Points[candidates[0]].Rows = append(m.Points[candidates[0]].Rows, row)
		}
	}
	return m
}

// defaultEvalTask is what a job evaluates that has no vendor's suite.
const defaultEvalTask = "gsm8k"

// expectedLabels are the values that a row of the job must have, for the labels that it has.
func expectedLabels(job matrix.Job) map[string]string {
	labels := map[string]string{
		"hw": job.Runner, "framework": job.Framework, "precision": job.Precision,
		"spec_decoding": job.SpecDecoding, "is_multinode": strconv.FormatBool(job.IsMultinode()),
		"scenario_type": job.Workload.Scenario, "kv_offloading": job.KVOffloading, "kv_offload_backend.name": job.KVBackend,
	}
	if job.Workload.Scenario == matrix.FixedLength {
		labels["isl"] = strconv.Itoa(job.Workload.ISL)
		labels["osl"] = strconv.Itoa(job.Workload.OSL)
	}
	describe := func(role string, w matrix.Worker) {
		for name, size := range map[string]int{"tp": w.TP, "ep": w.EP, "pp": w.PP, "dcp_size": w.DCP, "pcp_size": w.PCP} {
			labels[role+name] = strconv.Itoa(size)
		}
		if w.DWDP > 1 {
			labels[role+"dwdp_size"] = strconv.Itoa(w.DWDP)
		}
		labels[role+"dp_attention"] = strconv.FormatBool(w.DPAttn)
	}
	if !job.IsMultinode() {
		describe("", job.Server)
		return labels
	}
	labels["prefill_num_workers"] = strconv.Itoa(job.Prefill.Count)
	labels["decode_num_workers"] = strconv.Itoa(job.Decode.Count)
	describe("prefill_", job.Prefill)
	if job.Decode.Count > 0 { // Without a decode pool, rows report zeroes.
		describe("decode_", job.Decode)
	}
	return labels
}

// asSingleNode is expectedLabels for an agentic job of one multi-node pool whose
// recipe tells the client that it is single-node. Of its parallelism, such a row has only tp right.
func asSingleNode(job matrix.Job) map[string]string {
	if !job.IsMultinode() || job.Decode.Count > 0 || job.Workload.Scenario != matrix.Agentic {
		return expectedLabels(job)
	}
	job.Server = job.Prefill
	job.Prefill = matrix.Worker{}
	job.Decode = matrix.Worker{}
	labels := expectedLabels(job)
	for _, unreliable := range []string{"ep", "pp", "dcp_size", "pcp_size", "dp_attention"} {
		delete(labels, unreliable)
	}
	return labels
}

func (r Row) fits(job matrix.Job, expected map[string]string) bool {
	agentic := job.Workload.Scenario == matrix.Agentic
	if r.Labels["hw"] == "" || r.Task() == "" && r.isAgentic() != agentic {
		return false
	}
	if job.Workload.Scenario == matrix.Video || r.integer("prefill_dwdp_size") > 1 && job.Prefill.DWDP == 0 {
		return false
	}
	if isl := r.Labels["isl"]; agentic && isl != "" && isl != "0" {
		return false
	}
	for name, want := range expected {
		if got, ok := r.Labels[name]; ok && !strings.EqualFold(got, want) {
			return false
		}
	}
	if prefix := cmp.Or(r.Labels["infmax_model_prefix"], r.Labels["model_prefix"]); prefix != "" {
		return prefix == job.ModelPrefix
	}
	// The client reports the model as it was served: by another name, or a local path.
	reported, planned := strings.ToLower(path.Base(r.Labels["model"])), strings.ToLower(path.Base(job.Model))
	return r.Labels["exp_prefix"] == job.ModelPrefix || strings.HasPrefix(reported, planned) || strings.HasPrefix(planned, reported)
}

// Distinguishable reports whether the rows of one run of these jobs can be told
// apart by key. A row does not name its key, so two keys must not share a point.
func Distinguishable(jobs []matrix.Job) bool {
	if !slices.ContainsFunc(jobs, func(j matrix.Job) bool { return j.Key != jobs[0].Key }) {
		return true
	}
	claims := make(Claims, len(jobs))
	for _, job := range jobs {
		if !claims.Claim(job) {
			return false
		}
	}
	return true
}

// Claims maps each point of a run to the key that owns it.
type Claims map[claim]string

// claim is the part of a point's identity that a row reports.
type claim struct {
	runner, prefix, framework, precision string
	shape                                matrix.Shape
	conc                                 int
}

// Claim adds a job's points and reports true, unless another key has one of them.
func (c Claims) Claim(job matrix.Job) bool {
	if job.Decode.Count == 0 {
		job.Decode = matrix.Worker{}
	}
	point := claim{runner: job.Runner, prefix: job.ModelPrefix, framework: job.Framework, precision: job.Precision, shape: job.Shape}
	for _, point.conc = range job.Concs {
		if owner, taken := c[point]; taken && owner != job.Key {
			return false
		}
	}
	for _, point.conc = range job.Concs {
		c[point] = job.Key
	}
	return true
}

// Measured is a benchmark or an eval that has a good row.
type Measured struct {
	Job  matrix.Job
	Conc int
	Eval bool
}

// Measured lists the benchmarks and evals that have a good row.
func (m Matched) Measured() []Measured {
	type identity struct {
		key, runner string
		shape       matrix.Shape
		conc        int
	}
	var measured []Measured
	for _, twins := range matrix.GroupBy(m.Points, func(p Point) identity { return identity{p.Job.Key, p.Job.Runner, p.Job.Shape, p.Conc} }) {
		if slices.ContainsFunc(m.benchmarkRows(twins), Row.IsGood) {
			measured = append(measured, Measured{Job: twins[0].Job, Conc: twins[0].Conc})
		}
		if slices.ContainsFunc(twins, func(p Point) bool { return slices.ContainsFunc(p.Evals, Row.IsGood) }) {
			measured = append(measured, Measured{Job: twins[0].Job, Conc: twins[0].Conc, Eval: true})
		}
	}
	return measured
}

// benchmarkRows are those of points that no row can tell apart. They share the
// ambiguous rows, if there are enough for each to have one.
func (m Matched) benchmarkRows(twins []Point) []Row {
	var rows []Row
	for _, point := range twins {
		rows = append(rows, point.Rows...)
	}
	if len(twins) == 1 || rows != nil {
		return rows
	}
	alone := twins[0].Job
	alone.Concs = []int{twins[0].Conc}
	alone.RunEval, alone.EvalOnly = false, false
	if shared := Match([]matrix.Job{alone}, m.Ambiguous).Points[0].Rows; len(shared) >= len(twins) {
		return shared
	}
	return nil
}
