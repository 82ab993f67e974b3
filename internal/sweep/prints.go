package sweep

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"slices"

	"sweepbot/internal/diffscan"
	"sweepbot/internal/matrix"
)

// Prints has the fingerprints of points, by their names. A point that no config
// describes has none, so its results count for nothing.
type Prints map[string]diffscan.Fingerprint

// pointName tells a point from those of other keys, shapes and runners. It is stored.
func pointName(job matrix.Job, conc int) string {
	name := job.Key
	if name == "" {
		name = fmt.Sprint(job.Image, " ", job.Model, " ", job.Framework, " ", job.Precision)
	}
	return fmt.Sprintf("%s %s %s c%d @%s", name, job.Workload, job.Layout(), conc, job.Runner)
}

func digest(values ...any) string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendln(nil, values...)))
}

// Prints fingerprints the points of jobs as they are on the target. The jobs may
// be stored ones, of another commit.
func (t *Target) Prints(jobs []matrix.Job) (Prints, error) {
	named := map[string][]matrix.Point{}
	var all []matrix.Point
	for _, job := range jobs {
		for _, conc := range job.Concs {
			if name := pointName(job, conc); named[name] == nil {
				named[name] = t.pointsAt(job, conc)
				all = append(all, named[name]...)
			}
		}
	}
	found, err := t.Impact.Fingerprints(all)
	prints := Prints{}
	for name, points := range named {
		var owns []string
		for _, point := range points {
			prints[name], owns = found[point], append(owns, found[point].Own)
		}
		// Rows that differ only in what no result tells stand or fall together.
		if slices.Sort(owns); len(owns) > 1 {
			prints[name] = diffscan.Fingerprint{Own: digest(owns), Shared: prints[name].Shared, Eval: prints[name].Eval}
		}
	}
	return prints, err
}

func (t *Target) pointsAt(job matrix.Job, conc int) (points []matrix.Point) {
	if config := t.Impact.Head.Config(job.Key); config != nil {
		for _, row := range config.Rows {
			if row.Shape == job.Shape {
				points = append(points, matrix.Point{Row: row, Conc: conc})
			}
		}
	}
	return prefer(points, func(p matrix.Point) bool { return slices.Contains(p.Concs(), conc) })
}

// variant is the workflow inputs that can change what a job measures.
func variant(inputs map[string]string, job matrix.Job) string {
	inputs = maps.Clone(inputs)
	maps.DeleteFunc(inputs, func(name, _ string) bool {
		return slices.Contains([]string{inputCommand, inputJobs, inputRef, inputFailFast}, name) || name == inputFast && job.Workload.Scenario != matrix.Agentic
	})
	if len(inputs) == 0 {
		return ""
	}
	return fmt.Sprint(inputs)
}

// print is the whole fingerprint of a task, or "" if its point has none.
func (s setting) print(t task) string {
	own, beyond := s.prints[t.name().point].Own, variant(s.inputs, t.job)
	if t.eval {
		beyond += s.edits + s.prints[t.name().point].Eval
	}
	if own == "" || beyond == "" {
		return own
	}
	return digest(own, beyond)
}

// edits is a digest of the pull request's changes to anything but configs, the changelog and prose, or "" for none.
func (t *Target) edits() string {
	var edited []string
	for _, name := range t.Impact.Changed() {
		if entry, _ := t.Tree.Entry(name); name != string(t.Settings.Changelog) && path.Ext(name) != ".md" && !slices.Contains(t.Impact.Head.Files, name) {
			edited = append(edited, name, entry.ID)
		}
	}
	if edited == nil {
		return ""
	}
	return digest(edited)
}

// usual is the setting of a sweep of the target that has no inputs of its own.
func (t *Target) usual(prints Prints) setting {
	return setting{prints, t.Head, t.edits(), t.Settings.Inputs}
}

// Holding lists the fingerprints at which results of these jobs hold for the
// target, run as its settings have it.
func (t *Target) Holding(jobs []matrix.Job) ([]string, error) {
	prints, err := t.Prints(jobs)
	var holding []string
	usual := t.usual(prints)
	for _, task := range tasksOf(jobs) {
		if whole := usual.print(task); whole != "" {
			holding = append(holding, whole)
		}
	}
	slices.Sort(holding)
	return slices.Compact(holding), err
}
