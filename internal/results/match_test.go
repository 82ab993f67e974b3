package results_test

import (
	"testing"

	"sweepbot/internal/matrix"
	"sweepbot/internal/results"
)

func TestRowsThatTheirJobsShapeDoesNotForetell(t *testing.T) {
	pool := func(tp int) matrix.Worker { return matrix.Worker{Count: 1, TP: tp, PP: 1, DCP: 1, PCP: 1, EP: tp} }
	job := func(change func(*matrix.Job)) matrix.Job {
		j := matrix.Job{Runner: "h200", ModelPrefix: "m", Concs: []int{4}}
		j.Workload.Scenario = matrix.Agentic
		change(&j)
		return j
	}
	jobs := []matrix.Job{
		0: job(func(j *matrix.Job) { j.Prefill = pool(8) }),
		1: job(func(j *matrix.Job) { j.Prefill = pool(4) }),
		2: job(func(j *matrix.Job) { j.Prefill, j.Decode = pool(2), pool(2) }),
		3: job(func(j *matrix.Job) { j.Server, j.RunEval, j.EvalSuite = pool(1), true, "maker/tools" }),
		4: job(func(j *matrix.Job) { j.Server, j.RunEval, j.EvalOnly = pool(1), true, true }),
		5: job(func(j *matrix.Job) { j.Prefill = pool(1) }),
		6: job(func(j *matrix.Job) { j.Prefill = pool(1); j.Prefill.DWDP = 4 }),
	}
	const singleNode, multiNode = `"is_multinode": false, "ep": 1, `, `"is_multinode": true, "decode_num_workers": 0, `
	for fields, want := range map[string]int{
		singleNode + `"tp": 8`:                                0, // Its recipe sets IS_MULTINODE to false.
		singleNode + `"tp": 4`:                                1,
		singleNode + `"tp": 2`:                                -1,
		singleNode + `"tp": 1`:                                3,
		singleNode + `"tp": 1, "task": "tool_calls"`:          3,
		singleNode + `"tp": 1, "task": "gsm8k"`:               4,
		multiNode + `"prefill_tp": 1, "prefill_dwdp_size": 1`: 5,
		multiNode + `"prefill_tp": 1`:                         5,
		multiNode + `"prefill_tp": 1, "prefill_dwdp_size": 4`: 6,
	} {
		rows, err := results.ParseRows("row.json", []byte(`{"hw": "h200", "infmax_model_prefix": "m", "scenario_type": "agentic-coding", "conc": 4, `+fields+`}`))
		if err != nil {
			t.Fatal(err)
		}
		got := -1
		for i, point := range results.Match(jobs, rows).Points {
			if point.Rows != nil || point.Evals != nil {
				got = i
			}
		}
		if got != want {
			t.Errorf("%s: got job %d, want %d", fields, got, want)
		}
	}
}
