package bench

import (
	"cmp"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strings"
)

// Artifact is a named set of files, by path.
type Artifact struct {
	Name  string
	Files map[string]string
}

// Uploads returns what the job leaves, given the jobs that have uploaded before it.
func (t Task) Uploads(earlier iter.Seq[Task]) ([]Artifact, error) {
	if t.uploads == nil {
		return nil, nil
	}
	return t.uploads(t, earlier)
}

// uploads gathers artifacts, and keeps the first error.
type uploads struct {
	artifacts []Artifact
	err       error
}

func (u *uploads) addText(artifact, file, text string) {
	if i := slices.IndexFunc(u.artifacts, func(a Artifact) bool { return a.Name == artifact }); i >= 0 {
		u.artifacts[i].Files[file] = text
	} else {
		u.artifacts = append(u.artifacts, Artifact{artifact, map[string]string{file: text}})
	}
}

func (u *uploads) addJSON(artifact, file string, value any) {
	text, err := json.MarshalIndent(value, "", "  ")
	if u.err == nil {
		u.err = err
	}
	u.addText(artifact, file, string(text))
}

// addRows adds a file for each row. Only a multi-node job's names tell the concurrency.
func (u *uploads) addRows(artifact, stem string, rows []row, multinode bool) {
	for _, r := range rows {
		u.addJSON(artifact, stem+when(multinode, fmt.Sprint("_conc", r["conc"]))+".json", r)
	}
}

func (t Task) jobsModeArtifacts(index int) ([]Artifact, error) {
	var u uploads
	e := t.Entry
	stem := fmt.Sprintf("%s_%s_%s_job%d", e.ExpName, e.Precision, e.Framework, index)
	u.addRows("bmk_"+stem, "agg_"+stem, t.benchmarkRows(), e.Multinode())
	u.addRows("eval_"+stem, "eval_"+stem, t.evalRows(), e.Multinode())
	return u.artifacts, u.err
}

func (t Task) templateArtifacts() ([]Artifact, error) {
	var u uploads
	e, stem := t.Entry, t.stem()
	switch {
	case e.era() == nov2025:
		u.addRows(stem, "agg_"+stem, t.benchmarkRows(), false)
		return u.artifacts, u.err
	case e.Video():
		u.addJSON(fmt.Sprintf("h3-results-%s-%s", strings.ReplaceAll(t.Conditions.Trial, " ", "-"), cmp.Or(e.fingerprint, e.ExpName)), "clips.json", row{"clips": 4})
	case e.Agentic():
		u.addRows("bmk_agentic_"+stem, stem, t.benchmarkRows(), e.Multinode())
	default:
		u.addRows("bmk_"+stem, "agg_"+stem, t.benchmarkRows(), e.Multinode())
	}
	if t.Evaluates {
		// The harness's raw output. Only the aggregate has rows.
		name := "eval_" + when(!e.Multinode(), e.ExpName+"_") + stem
		u.addJSON(name, "meta_env.json", row{"hw": e.Runner, "framework": e.Framework, "precision": e.Precision})
		u.addJSON(name, "results.json", row{"results": row{evalTask: row{"exact_match,strict-match": t.score()}}})
	}
	if e.hasRecipe() {
		u.addJSON("job_event_"+stem, "job_event.json", row{"hw": e.Runner, "state": "completed"})
	}
	u.addText(when(e.Multinode(), "multinode_")+"server_logs_"+stem, "server.log", "This server was simulated.\n")
	return u.artifacts, u.err
}

// aggregate is an artifact with one array of all jobs' rows.
type aggregate struct {
	artifact, file string
	rows           func(Task) []row
}

func collector(name string, aggregates ...aggregate) Task {
	t := hosted(name)
	t.Aggregates = true
	t.uploads = func(_ Task, earlier iter.Seq[Task]) ([]Artifact, error) {
		var u uploads
		for _, a := range aggregates {
			rows := []row{}
			for other := range earlier {
				rows = append(rows, a.rows(other)...)
			}
			// The real arrays are unordered, so nothing may rely on the jobs' order.
			slices.Reverse(rows)
			u.addJSON(a.artifact, a.file, rows)
		}
		return u.artifacts, u.err
	}
	return t
}

// runStats is noise for a reader of results: it takes every upload for a success.
func runStats(_ Task, earlier iter.Seq[Task]) ([]Artifact, error) {
	type tally struct {
		Succeeded int `json:"n_success"`
		Total     int `json:"total"`
	}
	stats := map[string]tally{}
	for t := range earlier {
		if t.Matrix != "" {
			n := stats[t.Label].Total + 1
			stats[t.Label] = tally{n, n}
		}
	}
	var u uploads
	u.addJSON("run-stats", "run_stats.json", stats)
	return u.artifacts, u.err
}
