package matrix

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"sweepbot/internal/repo"
	"sweepbot/internal/words"
)

// Subcommand is one of the generator's ways to select jobs.
type Subcommand string

// The subcommands that any generator has had.
const (
	FullSweep        Subcommand = "full-sweep"
	TestConfig       Subcommand = "test-config"
	RunnerSweep      Subcommand = "runner-sweep"
	RunnerModelSweep Subcommand = "runner-model-sweep"
	Custom           Subcommand = "custom"
)

const defaultStep = 2

// Command is a generator's command line as typed values, in no particular
// dialect. A zero field selects everything.
type Command struct {
	Sub          Subcommand
	ConfigFiles  []string
	RunnerConfig string

	// Keys may contain wildcards.
	Keys []string
	// Prefixes match the start of a key, not the model-prefix field.
	Prefixes, Precisions, Frameworks, RunnerTypes []string
	ExpNames                                      []string
	Lengths, Scenarios                            []string
	SingleNode, MultiNode                         bool

	Concs                                []int
	Step, MinConc, MaxConc, MaxTP, MaxEP *int
	TestMode                             bool

	// Node is one exact node; NodeFilter is a part of the names of several.
	Node, NodeFilter string

	NoEvals, RunEvals, EvalsOnly, AllEvals bool

	// These trim what the rest selects. Only the generator's own command line has them.
	TrimConc, Smoke bool

	// These describe the job of Custom.
	RunnerLabel, Image, Model, ExpName string
}

// Flag is one option of a generator.
type Flag struct {
	Name string
	// Placeholder stands for the value in help; a switch has none.
	Placeholder string
	Help        string
	// field points at a *bool, *string, *[]string, *[]int or **int.
	field func(*Command) any
}

// Flags lists the flags of every dialect, in the order that they are written.
var Flags = []Flag{
	{"--key", "KEY", "one config key", func(c *Command) any { return &c.Keys }},
	{"--config-keys", "KEY", "config keys; * and ? are wildcards", func(c *Command) any { return &c.Keys }},
	{"--model-prefix", "TEXT", "only keys that start like this", func(c *Command) any { return &c.Prefixes }},
	{"--precision", "NAME", "only these precisions", func(c *Command) any { return &c.Precisions }},
	{"--framework", "NAME", "only these frameworks", func(c *Command) any { return &c.Frameworks }},
	{"--runner-type", "LABEL", "only keys with exactly these runner labels", func(c *Command) any { return &c.RunnerTypes }},
	{"--single-node", "", "only single-node keys", func(c *Command) any { return &c.SingleNode }},
	{"--multi-node", "", "only multi-node keys", func(c *Command) any { return &c.MultiNode }},
	{"--scenario-type", "SCENARIO", "only fixed-seq-len, agentic-coding or video-generation", func(c *Command) any { return &c.Scenarios }},
	{"--seq-lens", "LENGTH", "only these sequence lengths, such as 8k1k", func(c *Command) any { return &c.Lengths }},
	{"--conc", "N", "only these of the configured concurrencies", func(c *Command) any { return &c.Concs }},
	{"--exp-names", "NAME", "only the jobs of exactly these names", func(c *Command) any { return &c.ExpNames }},
	{"--min-conc", "N", "no lower concurrency than this", func(c *Command) any { return &c.MinConc }},
	{"--max-conc", "N", "no higher concurrency than this", func(c *Command) any { return &c.MaxConc }},
	{"--step-size", "N", "multiply concurrency by this, not by 2", func(c *Command) any { return &c.Step }},
	{"--max-tp", "N", "drop single-node rows with a higher tp", func(c *Command) any { return &c.MaxTP }},
	{"--max-ep", "N", "lower the ep of single-node rows to this", func(c *Command) any { return &c.MaxEP }},
	{"--test-mode", "", "only the lowest concurrency", func(c *Command) any { return &c.TestMode }},
	{"--runner-node", "NODE", "run on this node", func(c *Command) any { return &c.Node }},
	{"--runner-node-filter", "TEXT", "run once on every node whose name holds this", func(c *Command) any { return &c.NodeFilter }},
	{"--no-evals", "", "run no accuracy evals", func(c *Command) any { return &c.NoEvals }},
	{"--run-evals", "", "run accuracy evals too", func(c *Command) any { return &c.RunEvals }},
	{"--evals-only", "", "run only the jobs that have an eval", func(c *Command) any { return &c.EvalsOnly }},
	{"--all-evals", "", "run every possible eval and no benchmarks", func(c *Command) any { return &c.AllEvals }},
	{"--runner-label", "LABEL", "the runner label or node of a custom job", func(c *Command) any { return &c.RunnerLabel }},
	{"--image", "IMAGE", "the image of a custom job", func(c *Command) any { return &c.Image }},
	{"--model", "MODEL", "the model of a custom job", func(c *Command) any { return &c.Model }},
	{"--exp-name", "NAME", "the experiment name of a custom job", func(c *Command) any { return &c.ExpName }},
	{"--config-files", "FILE", "only keys of these master files", func(c *Command) any { return &c.ConfigFiles }},
	{"--runner-config", "FILE", "the runners file", func(c *Command) any { return &c.RunnerConfig }},
}

// trimFlags are those that a generator may have, but that sweepbot never sends it.
var trimFlags = []Flag{
	{"--trim-conc", "", "only the lowest concurrency of each deployment", func(c *Command) any { return &c.TrimConc }},
	{"--smoke", "", "as --trim-conc, with the evals as jobs of their own", func(c *Command) any { return &c.Smoke }},
}

// FlagNamed looks one of Flags up by its whole name.
func FlagNamed(name string) (Flag, bool) { return flagAmong(Flags, name) }

func flagAmong(flags []Flag, name string) (Flag, bool) {
	i := slices.IndexFunc(flags, func(f Flag) bool { return f.Name == name })
	if i < 0 {
		return Flag{}, false
	}
	return flags[i], true
}

// TakesMany reports whether some dialect lets the flag take several values.
func (f Flag) TakesMany() bool { return f.valueIn(&Command{}).Kind() == reflect.Slice }

func (f Flag) valueIn(c *Command) reflect.Value { return reflect.ValueOf(f.field(c)).Elem() }

// IsSet reports whether the command uses the flag, or another spelling of it.
func (f Flag) IsSet(c *Command) bool { return !f.valueIn(c).IsZero() }

// Store puts the flag's values in the command.
func (f Flag) Store(c *Command, values []string) error {
	switch {
	case f.Placeholder == "" && len(values) > 0:
		return fmt.Errorf("%s takes no value, but %q follows it", f.Name, words.Clip(values[0], 40))
	case f.Placeholder != "" && len(values) == 0:
		return fmt.Errorf("%s needs a value: %s %s", f.Name, f.Name, f.Placeholder)
	case len(values) > 1 && !f.TakesMany():
		return fmt.Errorf("%s takes one value, but %q follows it too", f.Name, words.Clip(values[1], 40))
	}
	switch field := f.field(c).(type) {
	case *bool:
		*field = true
	case *string:
		*field = values[0]
	case *[]string:
		*field = values
	case *[]int:
		numbers, err := f.numbers(values)
		*field = numbers
		return err
	case **int:
		numbers, err := f.numbers(values)
		*field = &numbers[0]
		return err
	}
	return nil
}

func (f Flag) numbers(values []string) ([]int, error) {
	numbers := make([]int, len(values))
	for i, value := range values {
		number, err := strconv.Atoi(strings.TrimSpace(value))
		if err != nil || number > maxNumber {
			return numbers, fmt.Errorf("%s takes whole numbers up to %d, not %q", f.Name, maxNumber, words.Clip(value, 40))
		}
		numbers[i] = number
	}
	return numbers, nil
}

// values is the inverse of Store: it formats the flag's values in a command.
func (f Flag) values(c Command) []string {
	switch field := f.field(&c).(type) {
	case *string:
		return []string{*field}
	case *[]string:
		return *field
	case *[]int:
		return words.Strings(*field)
	case **int:
		return []string{strconv.Itoa(**field)}
	}
	return nil
}

// WithoutEvalFlags is the command with all eval flags cleared.
func (c Command) WithoutEvalFlags() Command {
	c.NoEvals = false
	c.RunEvals = false
	c.EvalsOnly = false
	c.AllEvals = false
	return c
}

// In is the command with its paths relative to the project, where the generator runs.
func (c Command) In(project repo.Project) Command {
	c.ConfigFiles = slices.Clone(c.ConfigFiles)
	for i, file := range c.ConfigFiles {
		c.ConfigFiles[i] = project.Relative(file)
	}
	c.RunnerConfig = project.Relative(c.RunnerConfig)
	return c
}

// Values lists the values of all the command's flags.
func (c Command) Values() []string {
	var values []string
	for _, flag := range Flags {
		if flag.IsSet(&c) {
			values = append(values, flag.values(c)...)
		}
	}
	return values
}

// Contradiction explains flags that cannot be used together, or returns nil.
func (c Command) Contradiction() error {
	onlyEvals := c.EvalsOnly || c.AllEvals
	switch {
	case c.Step != nil && *c.Step < 2 && !c.TestMode:
		return fmt.Errorf("--step-size must be 2 or more, not %d", *c.Step)
	case c.MinConc != nil && c.MaxConc != nil && *c.MinConc > *c.MaxConc:
		return fmt.Errorf("--min-conc %d is above --max-conc %d", *c.MinConc, *c.MaxConc)
	case c.NoEvals && (c.RunEvals || onlyEvals), c.RunEvals && onlyEvals:
		return errors.New("the eval flags contradict each other; keep one")
	case c.Smoke && (c.TrimConc || c.NoEvals || onlyEvals):
		return errors.New("--smoke cannot go with --trim-conc or an eval flag; drop one")
	case c.Node != "" && c.NodeFilter != "":
		return errors.New("give --runner-node or --runner-node-filter, not both")
	}
	return nil
}
