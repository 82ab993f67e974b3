package sweep

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"sweepbot/internal/commands"
	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
	"sweepbot/internal/results"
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

// commonInputs are the inputs that every run of the command gets.
func (t *Target) commonInputs(command *commands.Command) (map[string]string, error) {
	w, settingsFile := t.Workflow, repo.SettingsFile(t.pull.Default)
	if !w.Declares(inputCommand) && !w.JobsMode() {
		return nil, fmt.Errorf("%s has no workflow_dispatch input named %s or %s; add one, or name another workflow in %s",
			w.Path, inputCommand, inputJobs, settingsFile)
	}
	ours := []string{inputCommand, inputJobs, inputRef, inputName}
	inputs := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(t.Settings.Inputs)) {
		switch {
		case slices.Contains(ours, name):
			return nil, fmt.Errorf("%s sets the input %s, which sweepbot fills in itself; remove it there", settingsFile, name)
		case !w.Declares(name) && !w.Missing:
			return nil, fmt.Errorf("%s sets the input %q, which %s does not declare%s", settingsFile, name, w.Path, words.Hint(name, w.inputNames()))
		}
		inputs[name] = t.Settings.Inputs[name]
	}
	for _, name := range command.Switches {
		if !w.Declares(name) {
			return nil, fmt.Errorf("%s has no input %s; drop --%s", w.Path, name, name)
		}
		inputs[name] = "true"
	}
	if w.Declares(inputRef) {
		inputs[inputRef] = t.Tree.Commit()
	}
	for _, name := range w.inputNames() {
		filled := name == t.selectionInput() || name == inputName && w.prints(inputName)
		if _, given := inputs[name]; w.inputs[name].Required && !given && !filled {
			return nil, fmt.Errorf("%s requires the input %s; give it a default there, or a value under inputs in %s", w.Path, name, settingsFile)
		}
	}
	if len(inputs)+2 > maxInputs {
		return nil, fmt.Errorf("a run takes at most %d inputs; remove some from %s", maxInputs, settingsFile)
	}
	return inputs, nil
}

// selectionInput is the input that says what to run.
func (t *Target) selectionInput() string {
	if t.Workflow.JobsMode() {
		return inputJobs
	}
	return inputCommand
}

// fits reports whether the workflow can run these jobs together.
func (t *Target) fits(jobs []matrix.Job) bool {
	mixed := slices.ContainsFunc(jobs, func(j matrix.Job) bool { return j.IsMultinode() != jobs[0].IsMultinode() })
	return len(jobs) <= MaxJobsPerRun && (!mixed || !t.Workflow.oneMatrix)
}

func (t *Target) orderAtOnce(plan *Plan, wants []want, inputs map[string]string) error {
	for _, w := range wants {
		if err := t.order(plan, w, inputs); err != nil {
			return err
		}
	}
	return nil
}

// order adds the runs of some wanted jobs to a plan.
func (t *Target) order(plan *Plan, w want, common map[string]string) error {
	room := MaxInputsSize - tokenRoom - len(t.selectionInput())
	for name, value := range common {
		room -= len(name) + len(value) + len(`"":"",`)
	}
	add := func(selection string, jobs []matrix.Job) error {
		if encodedSize(selection) > room {
			return fmt.Errorf("the inputs for %s would pass GitHub's limit of %d characters", jobs[0].Key, MaxInputsSize)
		}
		order := Order{Backend: Actions, Inputs: maps.Clone(common), Jobs: jobs}
		order.Inputs[t.selectionInput()] = selection
		if err := t.Workflow.checkInputs(order.Inputs); err != nil {
			return err
		}
		if !t.Workflow.JobsMode() && !t.Workflow.prints(inputName) && t.Workflow.prints(inputCommand) {
			order.Title = selection[:min(len(selection), titleLength)]
		}
		plan.Orders = append(plan.Orders, order)
		return nil
	}

	generator := t.Impact.Head
	if t.Workflow.JobsMode() {
		jobs := generator.Dialect.MarkAsked(matrix.Once(w.jobs), w.asked)
		if err := generator.CountNodes(jobs); err != nil {
			return err
		}
		for _, run := range t.pack(jobs, room) {
			if err := add(string(matrix.EncodeJobs(run.jobs)), run.jobs); err != nil {
				return err
			}
		}
		return nil
	}
	batches, err := generator.Cover(w.jobs, w.asked, matrix.Limits{Fit: t.fits, Distinct: results.Distinguishable})
	if err != nil {
		return inexpressible(w.asked, err)
	}
	for _, batch := range batches {
		line, err := shellLine(generator.Dialect, batch.Command.In(generator.Project))
		if err != nil {
			return err
		}
		if err := generator.CountNodes(batch.Jobs); err != nil {
			return err
		}
		if err := add(line, batch.Jobs); err != nil {
			return err
		}
		plan.Extra = append(plan.Extra, batch.Extra...)
	}
	return nil
}

// encodedSize is the size of text inside a JSON string, since it is not known
// whether GitHub counts the inputs before or after decoding them.
func encodedSize(text string) int {
	return len(text) + strings.Count(text, `"`) + strings.Count(text, `\`)
}

// parcel is a run that is being packed.
type parcel struct {
	jobs   []matrix.Job
	room   int
	claims results.Claims
}

// pack puts each job into the first run that has room for it.
func (t *Target) pack(jobs []matrix.Job, room int) []*parcel {
	var all, open []*parcel
	sizes := make([]int, len(jobs))
	smallest := room
	for i := range jobs {
		sizes[i] = encodedSize(string(matrix.EncodeJobs(jobs[i : i+1])))
		smallest = min(smallest, sizes[i])
	}
	for i, job := range jobs {
		at := slices.IndexFunc(open, func(p *parcel) bool {
			return sizes[i] <= p.room && t.fits([]matrix.Job{p.jobs[0], job}) && p.claims.Claim(job)
		})
		if at < 0 {
			fresh := &parcel{room: room, claims: results.Claims{}}
			fresh.claims.Claim(job)
			at, open, all = len(open), append(open, fresh), append(all, fresh)
		}
		p := open[at]
		if p.jobs, p.room = append(p.jobs, job), p.room-sizes[i]; len(p.jobs) == MaxJobsPerRun || p.room < smallest {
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
