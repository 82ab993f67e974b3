// Package commands turns the text of a comment into a typed command. One table
// feeds the parser, the help reply and the reference page.
package commands

import (
	"slices"
	"strings"

	"sweepbot/internal/matrix"
)

// Trigger is the word that addresses the bot.
const Trigger = "/sweep"

// DefaultBackend runs the sweeps of the forms that name no other.
const DefaultBackend = "actions"

// Verb is what a command asks for.
type Verb string

// The verbs.
const (
	Run       Verb = "run"
	Plan      Verb = "plan"
	Help      Verb = "help"
	Changelog Verb = "changelog"
	Waive     Verb = "waive"
	Status    Verb = "status"
	Cancel    Verb = "cancel"
	Retry     Verb = "retry"
	Approve   Verb = "approve"
	Ready     Verb = "ready"
	Accept    Verb = "accept"
)

// Command is one parsed request.
type Command struct {
	Verb Verb
	// Line is the command as it was typed, on one line and in plain characters.
	Line string

	// Select chooses the jobs of Run and Plan. Without a subcommand it means
	// its Keys, or else what the pull request changes.
	Select matrix.Command
	// Smoke keeps one point of each key, and Shared adds the advisory keys.
	Smoke, Shared bool
	// Switches are the boolean workflow inputs to turn on.
	Switches []string
	// Backend names the platform that runs it, and Arguments are the words that it parses itself.
	Backend   string
	Arguments []string
	// Baseline runs the chosen points on the base commit instead.
	Baseline bool
	// Official starts the repository's own sweep, by its label.
	Official bool
	// Confirm measures the regressed and doubtful curves again, on base and head.
	Confirm bool
	// Bisect searches for the commit at which its one key got slower. Good and Bad are its ends as they were typed, or "".
	Bisect    bool
	Good, Bad string
	// Tasks are the exact points that a confirmation or bisect runs. No comment can name them.
	Tasks []string
	// Repeat is how often each point runs, or 0 for once.
	Repeat int
	// Canary runs the smoke points first, and the rest only for keys that pass.
	Canary bool
	// Retries is how often failed jobs run again unasked.
	Retries int

	// Number names the sweep of Cancel, Retry and Approve, or is 0.
	Number int
	// GPUs narrow Cancel and Retry to some chains of a pipeline.
	GPUs []string

	// Force lets Run repeat benchmarks that hold or are running, and Changelog disturb those.
	Force bool
	// Reason is why the check is waived, or a regression accepted.
	Reason string
}

// Form is one way to continue after the trigger.
type Form struct {
	// Word is "" for the form that names keys, or nothing.
	Word      string
	Arguments string
	Help      string
	Verb      Verb
	// Access says who may give the command, and when. All forms of a verb have the first one's.
	Access Access
	// Backend is set where another than DefaultBackend runs the sweep. It parses the flags that the form does not list.
	Backend string
	// Sub is set where Word is one of the generator's subcommands.
	Sub matrix.Subcommand

	flags, required []string
	takes           operand
}

// operand is what a form's words mean where they follow no flag.
type operand int

const (
	nothing operand = iota
	keys
	sweepNumber
	optionalSweepNumber
)

// Usage is the form as help shows it.
func (f Form) Usage() string {
	return strings.Join(strings.Fields(Trigger+" "+f.Word+" "+f.Arguments), " ")
}

// RunsBase reports whether the form is the one that measures the base commit.
func (f Form) RunsBase() bool { return f.Word == baselineWord }

// IsOfficial reports whether the form is the one that starts the repository's own sweep.
func (f Form) IsOfficial() bool { return f.Word == officialWord }

// IsInquiry reports whether the form is one of those that look into a slowdown, round by round.
func (f Form) IsInquiry() bool { return f.Word == confirmWord || f.Word == bisectWord }

// Flag is an option of a comment: one of the generator's, or the bot's own.
type Flag struct {
	matrix.Flag
	// Input is the workflow input that the flag turns on, if that is its job.
	Input  string
	turnOn func(*Command)
	read   func(*Command, []string) error
}

// Usage is the flag as help shows it.
func (f Flag) Usage() string {
	switch {
	case f.Placeholder == "":
		return f.Name
	case f.read == nil && f.TakesMany():
		return f.Name + " " + f.Placeholder + "…"
	}
	return f.Name + " " + f.Placeholder
}

func own(name, help string, turnOn func(*Command)) Flag {
	return Flag{Flag: matrix.Flag{Name: name, Help: help}, turnOn: turnOn}
}

func workflowSwitch(input, help string) Flag {
	flag := own("--"+input, help, func(c *Command) { c.Switches = append(c.Switches, input) })
	flag.Input = input
	return flag
}

var ownFlags = []Flag{
	own("--smoke", "only the cheapest representative point of each key", func(c *Command) { c.Smoke = true }),
	own("--shared", "add the keys that only a shared file affects", func(c *Command) { c.Shared = true }),
	own("--evals", "run accuracy evals too", func(c *Command) { c.Select.RunEvals = true }),
	own("--force", "run points again that have a result or are running", func(c *Command) { c.Force = true }),
	own("--canary", "run the smoke points first, and the rest only for keys that pass", func(c *Command) { c.Canary = true }),
	{Flag: matrix.Flag{Name: "--retries", Placeholder: "N", Help: "run failed jobs again, up to N times"}, read: readRetries},
	{Flag: matrix.Flag{Name: "--repeat", Placeholder: "N", Help: "run every point N times, whether or not it has a result"}, read: readRepeat},
	{Flag: matrix.Flag{Name: "--good", Placeholder: "REF", Help: "a commit that was fast"}, read: readRef("--good", func(c *Command) *string { return &c.Good })},
	{Flag: matrix.Flag{Name: "--bad", Placeholder: "REF", Help: "a later one that is slow"}, read: readRef("--bad", func(c *Command) *string { return &c.Bad })},
	{Flag: matrix.Flag{Name: "--gpu", Placeholder: "GPU", Help: "only these chains of a pipeline"}, read: readGPUs},
	workflowSwitch("fail-fast", "stop the run at its first failed job"),
	workflowSwitch("agentx-fast", "shorten agentic jobs, for quick feedback"),
}

func flagNamed(name string) Flag {
	if i := slices.IndexFunc(ownFlags, func(f Flag) bool { return f.Name == name }); i >= 0 {
		return ownFlags[i]
	}
	flag, _ := matrix.FlagNamed(name) // The table names only flags that exist.
	return Flag{Flag: flag}
}

// Groups of flags that several forms take.
const (
	filterFlags = "--model-prefix --precision --framework --runner-type --single-node --multi-node "
	pointFlags  = "--smoke --canary --test-mode --scenario-type --seq-lens --conc --min-conc --max-conc --step-size --max-tp --max-ep --runner-node "
	commonFlags = "--runner-node-filter --evals --run-evals --no-evals --evals-only --all-evals "
	runFlags    = "--force --repeat --retries --fail-fast --agentx-fast --config-files --runner-config "
	customFlags = "--runner-label --image --model --framework --precision --exp-name "
)

func generatorForm(sub matrix.Subcommand, arguments, help, flags, required string) Form {
	form := Form{
		Word: string(sub), Arguments: arguments, Help: help, Verb: Run, Sub: sub,
		flags: strings.Fields(flags + runFlags), required: strings.Fields(required),
	}
	if sub == matrix.TestConfig {
		form.takes = keys
	}
	return form
}

const (
	baselineWord = "baseline"
	bisectWord   = "bisect"
	confirmWord  = "confirm"
	disaggWord   = "disagg"
	officialWord = "official"
)

var keyFlags = strings.Fields("--shared " + filterFlags + pointFlags + commonFlags + runFlags)

// Forms lists what may follow the trigger. Each verb needs a handler in package reconcile.
var Forms = []Form{
	{
		Arguments: "[KEY…] [flags]", Verb: Run, Access: WritersOrApproval, flags: keyFlags, takes: keys,
		Help: "Run the points that the pull request changes, or else these keys. A * in a key matches any text.",
	},
	generatorForm(matrix.FullSweep, "[flags]", "Run every key that passes the filters.", filterFlags+pointFlags+commonFlags, ""),
	generatorForm(matrix.TestConfig, "--config-keys KEY… [flags]", "Run these keys. --key means the same.",
		"--config-keys --key "+filterFlags+pointFlags+commonFlags, "--config-keys"),
	generatorForm(matrix.RunnerModelSweep, "--runner-type LABEL [flags]", "Run one 1k1k job of each of the label's keys on each of its nodes.",
		filterFlags+"--conc "+commonFlags, "--runner-type"),
	generatorForm(matrix.RunnerSweep, "--runner-type LABEL --model-prefix TEXT [flags]", "The same, for one model.",
		filterFlags+"--conc "+commonFlags, "--runner-type --model-prefix"),
	generatorForm(matrix.Custom, "--runner-label LABEL --image IMAGE --model MODEL --framework NAME --precision NAME --exp-name NAME",
		"Run one 1k1k job that no config describes.", customFlags, customFlags),
	{
		Word: baselineWord, Arguments: "[KEY…] [flags]", Verb: Run, flags: keyFlags, takes: keys,
		Help: "Measure on the base commit what the points of the latest sweep, or else these, lack to be compared with.",
	},
	{
		Word: disaggWord, Arguments: "[flags]", Verb: Run, Backend: "gitlab", flags: []string{"--force", "--repeat", "--retries"},
		Help: "Start the multi-node pipeline on GitLab.",
	},
	{
		Word: officialWord, Arguments: "[--canary] [--force]", Verb: Run, flags: []string{"--canary", "--force"},
		Help: "Start the repository's own sweep of the new entries, which is the run that it publishes.",
	},
	{
		Word: confirmWord, Arguments: "[KEY…] [--force]", Verb: Run, flags: []string{"--force", "--runner-node"}, takes: keys,
		Help: "Measure a few points of each regressed or doubtful curve again, on base and head, until it is clear whether the loss is real.",
	},
	{
		Word: bisectWord, Arguments: "KEY [--good REF] [--bad REF]", Verb: Run, takes: keys,
		flags: []string{"--good", "--bad", "--seq-lens", "--conc", "--runner-node", "--force"},
		Help:  "Find the commit at which a key got slower. It also works on a merged pull request.",
	},
	{Word: "plan", Arguments: "…", Verb: Plan, Access: Anyone, Help: "Show what any of the above would run and cost, and start nothing."},
	{Word: "status", Verb: Status, Access: Anyone, Help: "List this pull request's sweeps."},
	{Word: "ready", Verb: Ready, Access: Anyone, Help: "Say whether merging now would publish the right results, or else what to do next."},
	{Word: "approve", Arguments: "N", Verb: Approve, Access: WritersEvenWhenClosed, takes: sweepNumber, Help: "Start sweep N, which waits for approval, exactly as it was planned."},
	{
		Word: "cancel", Arguments: "[N] [--gpu GPU…]", Verb: Cancel, Access: WritersAnyTime, flags: []string{"--gpu"}, takes: optionalSweepNumber,
		Help: "Stop sweep N, or all that have not ended.",
	},
	{
		Word: "retry", Arguments: "[N] [--gpu GPU…]", Verb: Retry, Access: WritersEvenAfterPush, flags: []string{"--gpu"}, takes: optionalSweepNumber,
		Help: "Run what failed or never ran of sweep N, or of the latest that has any, on the same commit.",
	},
	{Word: "changelog", Arguments: "[--force]", Verb: Changelog, flags: []string{"--force"}, Help: "Commit the missing changelog entry, correct its keys and link, or clear its conflict with the base."},
	{Word: "waive", Arguments: "REASON", Verb: Waive, Help: "Pass the changelog check for its present findings, on record."},
	{Word: "accept", Arguments: "REASON", Verb: Accept, Access: WritersEvenWhenClosed, Help: "Put the present regressions on record as intended. They then pass the sweep check, and are not reported again."},
	{Word: "help", Verb: Help, Access: Anyone, Help: "Show what works in this repository."},
}

// SweepFlags lists the flags of the form that names keys, in the order for help.
func SweepFlags() []Flag {
	flags := make([]Flag, len(Forms[0].flags))
	for i, name := range Forms[0].flags {
		flags[i] = flagNamed(name)
		if name == "--test-mode" {
			flags[i].Help = "the same as --smoke; after a subcommand, the generator's own test mode"
		}
	}
	return flags
}
