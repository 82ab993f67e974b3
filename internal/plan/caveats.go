package plan

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sweepbot/internal/commands"
	"sweepbot/internal/diffscan"
	"sweepbot/internal/matrix"
	"sweepbot/internal/results"
	"sweepbot/internal/words"
)

// explainNothing says why a command selects no job.
func (t *Target) explainNothing(c *commands.Command) string {
	asked, keys := c.Select, t.Impact.Head.Keys()
	changes := slices.ContainsFunc(t.Impact.Direct, func(k diffscan.Key) bool { return k.Points() != nil || k.Evals != nil })
	namesUnchanged := slices.ContainsFunc(keys, func(key string) bool { return !t.Changes(key) && t.EntryNames(key) })
	switch {
	case asked.Sub == matrix.RunnerSweep || asked.Sub == matrix.RunnerModelSweep:
		return "A runner sweep runs 1k1k jobs, and no key that passes the filters has that workload on a matching node. Try " +
			commands.Trigger + " KEY --smoke --runner-node-filter TEXT."
	case !infers(c) && asked.NodeFilter != "":
		return fmt.Sprintf("No point that passes the filters runs on a node whose name holds %q; %s lists the nodes.", asked.NodeFilter, t.Impact.Head.Runners.Path)
	case !infers(c) && (asked.EvalsOnly || asked.AllEvals):
		return "No point that passes the filters can have an eval."
	case asked.Sub != "" && asked.Scenarios == nil && t.Impact.Head.Dialect.HasVideo():
		return fmt.Sprintf("No configured point passes all of these filters. As in the generator, video jobs need --scenario-type %s.", matrix.Video)
	case !infers(c):
		return "No configured point passes all of these filters. Drop one, or try " + commands.Trigger + " plan KEY to see a key's points."
	case changes || namesUnchanged || c.Shared && t.Impact.Advisory != nil:
		return "Of the points that this pull request changes or its entries name, none passes the filters or has the eval that is asked for."
	case t.Impact.Advisory != nil:
		return fmt.Sprintf("This pull request changes no key directly. It changes shared files that %s reach; %s --shared runs them.",
			words.Count(len(t.Impact.Advisory), "key"), commands.Trigger)
	case t.Impact.Direct != nil:
		return "This pull request only takes points away."
	case t.Impact.Unreached != nil:
		return fmt.Sprintf("No key is seen to reach %s. To run some anyway, name them: %s KEY.", words.List(t.Impact.Unreached, 3), commands.Trigger)
	case t.Entries != nil:
		return "This pull request changes no benchmark, and its changelog entries name no key that exists."
	}
	return "This pull request changes no benchmark. To run some anyway, name them: " + commands.Trigger + " KEY."
}

// caveats collects the things that a reader of a plan should know.
type caveats []string

func (c *caveats) addIf(applies bool, format string, args ...any) {
	if applies {
		*c = append(*c, fmt.Sprintf(format, args...))
	}
}

func (s *Selection) caveats(runs []PackedRun) (c caveats) {
	t := s.Target
	jobs, extra := jobsOf(runs)
	if jobs == nil {
		return nil
	}
	c.addIf(t.Workflow.Missing, "There is no %s, so this plan assumes one that takes %s.", t.Workflow.Path, InputCommand)
	c.addIf(extra != nil, "The generator cannot select more narrowly, so the plan is rounded up by %s.", words.Count(len(extra), "job"))
	c.aboutFilters(s.Command.Select, slices.Concat(jobs, s.jobs))
	c.addIf(!s.Command.Baseline && !s.Command.Official && s.Command.Tasks == nil && t.Pull.Gated(),
		"Only the runs that this repository starts by itself count toward a merge. This sweep measures; %s official starts the one that counts.", commands.Trigger)
	c.addIf(slices.ContainsFunc(jobs, isVideo), "Video jobs write no result rows, so they are run and not judged.")
	c.addIf(s.Command.Retries > 0, "Failed jobs run again up to %s, which the estimate leaves out.", words.Count(s.Command.Retries, "time"))
	for i, run := range runs {
		c.addIf(!results.Distinguishable(run.Jobs), "Run %d has keys whose results look alike, and no command parts them. Those results will be listed apart.", i+1)
		c.addIf(len(matrix.Dedupe(run.Jobs)) < len(run.Jobs), "Run %d runs a point twice, because a conc-list repeats it.", i+1)
	}
	var unknown []string
	for _, job := range jobs {
		if job.Row() != nil {
			unknown = append(unknown, job.Row().UnknownFields()...)
		}
	}
	slices.Sort(unknown)
	c.addIf(unknown != nil, "This plan is an estimate: the configs have fields that sweepbot does not know (%s).", words.List(slices.Compact(unknown), 10))
	if t.Workflow.JobsMode() {
		return c
	}
	dialect := t.Impact.Head.Dialect
	c.addIf(dialect.EarlyEvals() && slices.ContainsFunc(jobs, runsEval), "The evals in this plan are an estimate: this commit's generator picks them by older rules.")
	for _, fileErr := range t.Impact.Head.Errors {
		if slices.ContainsFunc(jobs, func(j matrix.Job) bool { return j.Row() != nil && j.Row().Config.Path == fileErr.Path }) {
			c = append(c, fmt.Sprintf("The generator may refuse every key of a file that has an error: %v.", fileErr))
			break
		}
	}
	// Where the base draws objections too, this generator has rules of its own.
	if objections := t.Impact.Head.ValidationErrors(); objections != nil {
		c.addIf(t.Impact.Base.ValidationErrors() == nil, "The generator may refuse to run: %v.", objections[0])
	}
	return c
}

func isVideo(job matrix.Job) bool { return job.Workload.Scenario == matrix.Video }

func runsEval(job matrix.Job) bool { return job.RunEval }

// aboutFilters tells of what was typed and has no effect, or another than one might think.
func (c *caveats) aboutFilters(asked matrix.Command, jobs []matrix.Job) {
	var idleConcs, idleKeys []string
	for _, conc := range asked.Concs {
		if !slices.ContainsFunc(jobs, func(j matrix.Job) bool { return slices.Contains(j.Concs, conc) }) {
			idleConcs = append(idleConcs, strconv.Itoa(conc))
		}
	}
	for _, key := range asked.Keys {
		if !strings.ContainsAny(key, "*?") && !slices.ContainsFunc(jobs, func(j matrix.Job) bool { return j.Key == key }) {
			idleKeys = append(idleKeys, key)
		}
	}
	c.addIf(idleConcs != nil, "No selected point has concurrency %s.", words.List(idleConcs, 10))
	c.addIf(idleKeys != nil, "Nothing of %s runs: no point of it passes the filters.", words.List(idleKeys, 10))
	c.addIf(asked.RunEvals && !slices.ContainsFunc(jobs, runsEval), "None of these points can have an eval.")
	if asked.Sub != "" && (asked.Lengths != nil || asked.MaxTP != nil && asked.Sub == matrix.FullSweep) {
		c.addIf(slices.ContainsFunc(jobs, func(j matrix.Job) bool { return j.Workload.Scenario == matrix.Agentic }),
			"As in the generator, --seq-lens and --max-tp let agentic jobs pass; add --scenario-type %s to leave them out.", matrix.FixedLength)
	}
}
