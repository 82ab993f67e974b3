package main

import (
	"encoding/json"
	"slices"

	"sweepbot/internal/checks"
	"sweepbot/internal/diffscan"
	"sweepbot/internal/lists"
	"sweepbot/internal/matrix"
	"sweepbot/internal/plan"
	"sweepbot/internal/report"
	"sweepbot/internal/sweep"
)

// Other programs read these forms: fields may be added, but never changed, and
// a list is never null.

type checkOutput struct {
	Conclusion     string           `json:"conclusion"`
	Affected       []affectedOutput `json:"affected"`
	Variables      []variableOutput `json:"variables"`
	Advisory       []keyOutput      `json:"advisory"`
	Unreached      []string         `json:"unreached"`
	Problems       []problemOutput  `json:"problems"`
	SuggestedEntry string           `json:"suggested_entry"`
	SuggestedJobs  int              `json:"suggested_jobs"`
}

type keyOutput struct {
	Key     string         `json:"key"`
	Reasons []reasonOutput `json:"reasons"`
}

type affectedOutput struct {
	keyOutput
	Change  diffscan.Change `json:"change"`
	Covered bool            `json:"covered"`
}

type variableOutput struct {
	reasonOutput
	Name    string          `json:"name"`
	Change  diffscan.Change `json:"change"`
	From    string          `json:"from"`
	To      string          `json:"to"`
	Keys    []string        `json:"keys"`
	Covered bool            `json:"covered"`
}

type reasonOutput struct {
	Path   string   `json:"path"`
	Line   int      `json:"line"`
	Detail string   `json:"detail"`
	Via    []string `json:"via,omitempty"`
}

type problemOutput struct {
	Level   checks.Level `json:"level"`
	Path    string       `json:"path"`
	Line    int          `json:"line"`
	Message string       `json:"message"`
}

type planOutput struct {
	Keys     []string        `json:"keys"`
	Jobs     json.RawMessage `json:"jobs"`
	Runs     []runOutput     `json:"runs"`
	Estimate estimateOutput  `json:"estimate"`
	Warnings []string        `json:"warnings"`
	// Error is why the comment was refused, and Corrected what was probably meant.
	Error     string `json:"error,omitempty"`
	Corrected string `json:"corrected,omitempty"`
}

// estimateOutput rests on default times, as a clone has no finished jobs to learn from.
type estimateOutput struct {
	GPUHours float64 `json:"gpu_hours"`
	Seconds  float64 `json:"seconds"`
}

type runOutput struct {
	Backend string            `json:"backend"`
	Inputs  map[string]string `json:"inputs"`
}

type explainOutput struct {
	Links []linkOutput `json:"links"`
}

type linkOutput struct {
	Key     string   `json:"key"`
	Path    string   `json:"path"`
	Via     []string `json:"via"`
	Own     bool     `json:"own"`
	Missing bool     `json:"missing"`
}

func checkJSON(v *checks.Verdict) checkOutput {
	return checkOutput{
		Conclusion: report.Check{Passed: v.Passed()}.Conclusion(),
		Affected: lists.Map(v.Affected, func(a checks.Affected) affectedOutput {
			return affectedOutput{keyJSON(a.Key), a.Change, a.Covered}
		}),
		Variables: lists.Map(v.Variables, variableJSON),
		Advisory:  lists.Map(v.Advisory, keyJSON),
		Unreached: append([]string{}, v.Unreached...),
		Problems: lists.Map(v.Problems, func(p checks.Problem) problemOutput {
			return problemOutput{p.Level, p.Path, p.Line, p.Message}
		}),
		SuggestedEntry: v.Suggestion,
		SuggestedJobs:  v.SuggestionJobs,
	}
}

func keyJSON(key diffscan.Key) keyOutput {
	return keyOutput{key.Name, lists.Map(key.Reasons, reasonJSON)}
}

func reasonJSON(r diffscan.Reason) reasonOutput { return reasonOutput{r.Path, r.Line, r.Detail, r.Via} }

func variableJSON(v checks.Variable) variableOutput {
	return variableOutput{reasonJSON(v.Reason), v.Name, v.Change, v.From, v.To, append([]string{}, v.Keys...), v.Covered}
}

func planJSON(p *plan.Plan) planOutput {
	return planOutput{
		Keys:     append([]string{}, p.Keys()...),
		Jobs:     matrix.EncodeJobs(p.Jobs),
		Runs:     lists.Map(p.Runs, func(r *sweep.Run) runOutput { return runOutput{p.Backend, r.Spec.Inputs} }),
		Warnings: slices.DeleteFunc(append([]string{p.Nothing}, p.Warnings...), func(w string) bool { return w == "" }),
		Estimate: estimateOutput{p.Estimate.GPUHours, p.Estimate.Duration.Seconds()},
	}
}

func explainJSON(links []diffscan.Link) explainOutput {
	return explainOutput{lists.Map(links, func(l diffscan.Link) linkOutput {
		return linkOutput{l.Key, l.Path, append([]string{}, l.Via...), l.Own, l.Missing}
	})}
}
