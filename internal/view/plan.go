package view

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"sweepbot/internal/matrix"
	"sweepbot/internal/sweep"
	"sweepbot/internal/words"
)

// Details is a backend's part of the view. Each field that it leaves empty has a default.
type Details struct {
	// Platform is the name that users know, such as "GitHub".
	Platform string
	// Size is such as "12 jobs of 3 keys in 1 run", and EstimateBasis says how the estimate is known.
	Size, EstimateBasis string
	// RunNames has a name for each run, by its number.
	RunNames map[int]string
	// Plan shows what the runs will do, and Inputs exactly what is sent.
	Plan, Inputs []Block
	// Summary takes the place of the counts in the headline, and Progress that of the list of missing results.
	Summary  string
	Progress []Block
	// CancelWarning says what a cancellation may leave behind.
	CancelWarning string
	// Unmeasured means that a task passed without the figures that it should give.
	Unmeasured bool
}

// Plan is what a command would start, or what a sweep has yet to do.
type Plan struct {
	// Size is "" for a plan with no runs.
	Size, Commit string
	// Estimate is a sentence.
	Estimate string
	Reused   []Reused
	// Saving is what reuse saves, such as "12 GPU-hours".
	Saving         string
	Warnings       []string
	Blocks, Inputs []Block
}

// Reused is the tasks that are left to one other sweep.
type Reused struct {
	// What is such as "3 points", and State such as "already running".
	What, State string
	Sweep       int
}

// Sentence says where the tasks are. Source names the other sweep.
func (r Reused) Sentence(source Text) Text {
	return Format("%s: %s in %s.", Plain(r.What), Plain(r.State), source)
}

// OfPlan summarises a plan.
func OfPlan(p *sweep.Plan, details Details) Plan {
	v := Plan{
		Commit: p.Commit, Reused: OfReuse(p.Reused), Saving: gpuHours(p.SavedGPUHours),
		Warnings: p.Warnings, Blocks: details.Plan, Inputs: details.Inputs,
	}
	if len(p.Runs) > 0 {
		v.Size = cmp.Or(details.Size, words.Count(len(p.Tasks()), "task")+" in "+words.Count(len(p.Runs), "run"))
	}
	if e := p.Estimate; e.Jobs > 0 {
		v.Estimate = fmt.Sprintf("About %s, and %s on free runners: %s.", gpuHours(e.GPUHours), duration(e.Duration), cmp.Or(details.EstimateBasis, estimateBasis(e)))
	}
	return v
}

// OfReuse sums up reused tasks by the sweep that they are left to.
func OfReuse(reuses []sweep.Reuse) []Reused {
	type source struct {
		sweep   int
		running bool
		group   string
	}
	var all []Reused
	for _, same := range matrix.GroupBy(reuses, func(r sweep.Reuse) source { return source{r.Sweep, r.Running, r.Group} }) {
		reused := Reused{What: words.Count(len(same), "point"), State: "measured", Sweep: same[0].Sweep}
		if same[0].Group != "" {
			reused.What = "The chain of " + same[0].Group
			reused.State = "passed"
		}
		if same[0].Running {
			reused.State = "already running"
		}
		all = append(all, reused)
	}
	slices.SortStableFunc(all, func(a, b Reused) int { return a.Sweep - b.Sweep })
	return all
}

func estimateBasis(e sweep.Estimate) string {
	learnt := "from the times of " + words.Count(e.Samples, "finished job")
	switch e.LearntJobs {
	case 0:
		return "a guess, as no job like these has finished yet"
	case e.Jobs:
		return learnt
	}
	return fmt.Sprintf("%s, and a guess for %d of these", learnt, e.Jobs-e.LearntJobs)
}

func gpuHours(hours float64) string {
	if hours < 9.95 {
		return fmt.Sprintf("%.1f GPU-hours", hours)
	}
	return words.Count(int(math.Round(hours)), "GPU-hour")
}

func duration(d time.Duration) string {
	if d < 90*time.Minute {
		return words.Count(max(int(math.Round(d.Minutes())), 1), "minute")
	}
	return words.Count(int(math.Round(d.Hours())), "hour")
}
