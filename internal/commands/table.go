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

// Verb is what a command asks for.
type Verb string

// The verbs.
const (
	Run       Verb = "run"
	Plan      Verb = "plan"
	Help      Verb = "help"
	Changelog Verb = "changelog"
	Waive     Verb = "waive"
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

	// Force lets Run repeat, and Changelog disturb, benchmarks that are running.
	Force bool
	// Reason is why the check is waived.
	Reason string
}

// Form is one way to continue after the trigger.
type Form struct {
	// Word is "" for the form that names keys, or nothing.
	Word      string
	Arguments string
	Help      string
	Verb      Verb
	// Sub is set where Word is one of the generator's subcommands.
	Sub matrix.Subcommand

	flags, required []string
}

// Usage is the form as help shows it.
func (f Form) Usage() string {
	return strings.Join(strings.Fields(Trigger+" "+f.Word+" "+f.Arguments), " ")
}

// Flag is an option of a comment: one of the generator's, or the bot's own.
type Flag struct {
	matrix.Flag
	// Input is the workflow input that the flag turns on, if that is its job.
	Input  string
	turnOn func(*Command)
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
	own("--smoke", "only the cheapest telling point of each key", func(c *Command) { c.Smoke = true }),
	own("--shared", "add the keys that only a shared file affects", func(c *Command) { c.Shared = true }),
	own("--evals", "run accuracy evals too", func(c *Command) { c.Select.RunEvals = true }),
	own("--force", "go ahead although the same jobs are running", func(c *Command) { c.Force = true }),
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
	pointFlags  = "--smoke --test-mode --scenario-type --seq-lens --conc --min-conc --max-conc --step-size --max-tp --max-ep --runner-node "
	commonFlags = "--runner-node-filter --evals --run-evals --no-evals --evals-only --all-evals "
	runFlags    = "--force --fail-fast --agentx-fast --config-files --runner-config "
	customFlags = "--runner-label --image --model --framework --precision --exp-name "
)

func generatorForm(sub matrix.Subcommand, arguments, help, flags, required string) Form {
	return Form{string(sub), arguments, help, Run, sub, strings.Fields(flags + runFlags), strings.Fields(required)}
}

// Forms lists what may follow the trigger.
var Forms = []Form{
	{
		Arguments: "[KEY…] [flags]", Verb: Run, flags: strings.Fields("--shared " + filterFlags + pointFlags + commonFlags + runFlags),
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
	{Word: "plan", Arguments: "…", Verb: Plan, Help: "Show what any of the above would run, and start nothing."},
	{Word: "changelog", Arguments: "[--force]", Verb: Changelog, flags: []string{"--force"}, Help: "Commit the missing changelog entry, or correct its keys and link."},
	{Word: "waive", Arguments: "REASON", Verb: Waive, Help: "Pass the changelog check for its present findings, on record."},
	{Word: "help", Verb: Help, Help: "Show what works in this repository."},
}

// reserved words will be commands, so they must never be taken for keys.
var reserved = []string{"status", "cancel", "retry", "approve", "baseline", "disagg"}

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

// Words lists the words that can follow the trigger, other than keys and flags.
func Words() []string {
	var all []string
	for _, form := range Forms[1:] {
		all = append(all, form.Word)
	}
	return all
}
