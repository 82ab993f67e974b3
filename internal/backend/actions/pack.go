package actions

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"sweepbot/internal/matrix"
	"sweepbot/internal/plan"
	"sweepbot/internal/results"
	"sweepbot/internal/sweep"
	"sweepbot/internal/words"
)

// GitHub's limits on one run.
const (
	MaxJobsPerRun = 256
	MaxInputsSize = 65_535
	maxInputs     = 25
)

// tokenRoom is kept free in the inputs for the token.
const tokenRoom = 128

// GitHub cuts long titles, so only the start of a command is looked for in one.
const titleLength = 100

// safeWord is what means the same to bash whether or not it is quoted. The
// workflow pastes the command into a script.
var safeWord = regexp.MustCompile(`^[A-Za-z0-9._:/-]+$`)

// packer packs jobs into the runs of one workflow.
type packer struct {
	target *plan.Target
	// inputs are those that every run gets.
	inputs map[string]string
	runs   []packedRun
}

// packedRun is a run whose spec is yet to be encoded.
type packedRun struct {
	inputs map[string]string
	after  []sweep.TaskID
	spec
}

// selectionInput is the input that says what to run.
func selectionInput(w plan.Workflow) string {
	if w.JobsMode() {
		return plan.InputJobs
	}
	return plan.InputCommand
}

// fits reports whether the workflow can run these jobs together.
func (p *packer) fits(jobs []matrix.Job) bool {
	mixed := slices.ContainsFunc(jobs, func(j matrix.Job) bool { return j.IsMultinode() != jobs[0].IsMultinode() })
	return len(jobs) <= MaxJobsPerRun && (!mixed || !p.target.Workflow.OneMatrix)
}

// room is how long the selection of one run may be.
func (p *packer) room() int {
	room := MaxInputsSize - tokenRoom - len(selectionInput(p.target.Workflow))
	for name, value := range p.inputs {
		room -= len(name) + len(value) + len(`"":"",`)
	}
	return room
}

func (p *packer) packAll(wants []plan.Want) error {
	for _, w := range wants {
		if err := p.pack(w); err != nil {
			return err
		}
	}
	return nil
}

// pack adds the runs for some wanted jobs.
func (p *packer) pack(w plan.Want) error {
	if p.target.Workflow.JobsMode() {
		return p.packAsJobs(w)
	}
	return p.packAsCommands(w)
}

func (p *packer) packAsJobs(w plan.Want) error {
	generator := p.target.Impact.Head
	jobs := generator.Dialect.MarkAsked(matrix.Dedupe(w.Jobs), w.Command)
	if err := generator.CountNodes(jobs); err != nil {
		return err
	}
	for _, b := range p.firstFit(jobs) {
		if err := p.add(string(matrix.EncodeJobs(b.jobs)), spec{Jobs: b.jobs}); err != nil {
			return err
		}
	}
	return nil
}

func (p *packer) packAsCommands(w plan.Want) error {
	generator := p.target.Impact.Head
	batches, err := generator.Cover(w.Jobs, w.Command, matrix.Limits{Fit: p.fits, Distinct: results.Distinguishable})
	if err != nil {
		return inexpressible(w.Command, err)
	}
	for _, batch := range batches {
		line, err := shellLine(generator.Dialect, batch.Command.In(generator.Project))
		if err != nil {
			return err
		}
		if err := generator.CountNodes(batch.Jobs); err != nil {
			return err
		}
		if err := p.add(line, spec{Jobs: batch.Jobs, Extra: batch.Extra}); err != nil {
			return err
		}
	}
	return nil
}

// add adds the run whose jobs a selection gives.
func (p *packer) add(selection string, detail spec) error {
	workflow := p.target.Workflow
	if encodedSize(selection) > p.room() {
		return fmt.Errorf("the inputs for %s would pass GitHub's limit of %d characters", detail.Jobs[0].Key, MaxInputsSize)
	}
	inputs := maps.Clone(p.inputs)
	inputs[selectionInput(workflow)] = selection
	if err := workflow.CheckInputs(inputs); err != nil {
		return err
	}
	if !workflow.JobsMode() && !workflow.TitleShows(plan.InputName) && workflow.TitleShows(plan.InputCommand) {
		detail.Title = selection[:min(len(selection), titleLength)]
	}
	p.runs = append(p.runs, packedRun{inputs: inputs, spec: detail})
	return nil
}

// encodedSize is the size of text inside a JSON string, since it is not known
// whether GitHub counts the inputs before or after decoding them.
func encodedSize(text string) int {
	return len(text) + strings.Count(text, `"`) + strings.Count(text, `\`)
}

// bin is a run that is being filled.
type bin struct {
	jobs   []matrix.Job
	room   int
	claims results.Claims
}

// firstFit puts each job into the first run that has room for it.
func (p *packer) firstFit(jobs []matrix.Job) []*bin {
	var all, open []*bin
	sizes := make([]int, len(jobs))
	smallest := p.room()
	for i := range jobs {
		sizes[i] = encodedSize(string(matrix.EncodeJobs(jobs[i : i+1])))
		smallest = min(smallest, sizes[i])
	}
	for i, job := range jobs {
		at := slices.IndexFunc(open, func(b *bin) bool {
			return sizes[i] <= b.room && p.fits([]matrix.Job{b.jobs[0], job}) && b.claims.Claim(job)
		})
		if at < 0 {
			fresh := &bin{room: p.room(), claims: results.Claims{}}
			fresh.claims.Claim(job)
			at = len(open)
			open = append(open, fresh)
			all = append(all, fresh)
		}
		b := open[at]
		b.jobs = append(b.jobs, job)
		b.room -= sizes[i]
		if len(b.jobs) == MaxJobsPerRun || b.room < smallest {
			open = slices.Delete(open, at, at+1)
		}
	}
	return all
}

// shellLine writes a command from its typed values, refusing any word that bash
// or the generator could take for something else.
func shellLine(dialect matrix.Dialect, command matrix.Command) (string, error) {
	for _, value := range command.Values() {
		if !safeWord.MatchString(value) || strings.HasPrefix(value, "-") {
			return "", fmt.Errorf("%q cannot be passed to the workflow, which pastes its input into a shell script: "+
				"a word may hold only letters, digits and ._:/- and cannot start with -; a workflow with a jobs input takes any text",
				words.Clip(value, 100))
		}
	}
	args, err := dialect.Args(command)
	return strings.Join(args, " "), err
}

func inexpressible(asked matrix.Command, cause error) error {
	wayOut := "Ask for whole keys, or for --smoke"
	if asked.Sub == matrix.Custom {
		wayOut = "Add a config for it"
	}
	return fmt.Errorf("this repository's generator cannot run just this selection: %w. %s, or give the workflow a jobs input, which takes any selection", cause, wayOut)
}
