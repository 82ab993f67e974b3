package matrix

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"sweepbot/internal/words"
)

// Dialect is everything in which one generator differs from another.
type Dialect struct {
	Schema Schema
	// usage lists the flags of each subcommand that the generator has.
	usage map[Subcommand][]option
	// lengths are the sequence lengths that have a name.
	lengths []string
	// margin is added to the sequence lengths to give max-model-len.
	margin int
	// agenticBatch is how many concurrencies one multi-node agentic job runs.
	agenticBatch int
	evals        evalPolicy

	// oneNodeKind means that sweeps need exactly one of --single-node and --multi-node.
	oneNodeKind bool
	// listsCrash means that full-sweep fails on a single-node row with a conc-list.
	listsCrash bool
	// keysIgnoreNodes means that test-config takes --runner-node-filter but ignores it.
	keysIgnoreNodes bool
	// wildcards means that test-config expands patterns.
	wildcards bool
	// earlyScenarios means that the generator has scenarios, but predates the rules that Objections knows for them.
	earlyScenarios bool
	// EarlyEvals means that the generator picks its evals by older rules, which ours only approximate.
	EarlyEvals bool
}

// option is a flag as one subcommand takes it.
type option struct {
	Flag
	many, required bool
}

// options reads flags written as "--name", with + for several values and ! for required.
func options(spec ...string) []option {
	var all []option
	for word := range strings.FieldsSeq(strings.Join(spec, " ")) {
		if flag, known := FlagNamed(strings.TrimRight(word, "+!")); known {
			all = append(all, option{flag, strings.Contains(word, "+"), strings.Contains(word, "!")})
		}
	}
	return all
}

// The generators of InferenceX in November 2025, January 2026 and August 2026.
var dialects = func() map[string]Dialect {
	const (
		files   = "--config-files+! --runner-config"
		filters = "--model-prefix+ --precision+ --framework+"
		bounds  = "--runner-type+ --seq-lens+ --step-size --min-conc --max-conc --max-tp --max-ep --single-node --multi-node"
		january = files + " --runner-node-filter --run-evals --evals-only"
		august  = files + " --runner-node-filter --scenario-type+ --no-evals --evals-only --all-evals"
	)
	return map[string]Dialect{
		"2025-11": {
			Schema: SchemaOriginal, lengths: []string{"1k1k", "1k8k", "8k1k"}, margin: 200,
			usage: map[Subcommand][]option{
				FullSweep:        options(files, filters, "--runner-type+ --seq-lens+ --step-size --test-mode"),
				TestConfig:       options(files+"!", "--key! --runner-node --seq-lens+ --step-size --test-mode"),
				RunnerModelSweep: options(files+"!", "--runner-type!"),
				RunnerSweep:      options(files+"!", "--runner-type! --model-prefix! --precision --framework"),
				Custom:           options(files+"!", "--runner-label! --image! --model! --framework! --precision! --exp-name!"),
			},
		},
		"2026-01": {
			Schema: SchemaMultinode, lengths: []string{"1k1k", "1k8k", "8k1k"}, margin: 200, evals: evalsOnRequest,
			oneNodeKind: true, listsCrash: true, keysIgnoreNodes: true,
			usage: map[Subcommand][]option{
				FullSweep:        options(january, filters, bounds),
				TestConfig:       options(january, "--config-keys+! --conc+"),
				RunnerModelSweep: options(january, filters, "--runner-type! --conc --single-node --multi-node"),
			},
		},
		"2026-08": {
			Schema: SchemaScenarios, lengths: []string{"1k1k", "8k1k"}, margin: 256, evals: evalsByDefault,
			agenticBatch: 1, wildcards: true,
			usage: map[Subcommand][]option{
				FullSweep:  options(august, filters, bounds),
				TestConfig: options(august, "--config-keys+! --conc+ --seq-lens+"),
			},
		},
	}
}()

// DialectNames lists the named dialects, one for each schema, oldest first.
func DialectNames() []string { return slices.Sorted(maps.Keys(dialects)) }

// DialectNamed returns one of the dialects that DialectNames lists.
func DialectNamed(name string) (Dialect, error) {
	dialect, ok := dialects[name]
	if !ok {
		return Dialect{}, &words.UnknownError{What: "dialect", Name: name, Valid: DialectNames()}
	}
	return dialect, nil
}

func dialectOf(schema Schema) Dialect { return dialects[DialectNames()[schema]] }

// The rest follows from the schema.

// failsWhenEmpty reports whether selecting nothing is an error.
func (d Dialect) failsWhenEmpty(sub Subcommand) bool {
	return d.Schema == SchemaOriginal && (sub == FullSweep || sub == RunnerSweep)
}

// marginOf is the margin that a subcommand adds to max-model-len.
func (d Dialect) marginOf(sub Subcommand) int {
	if d.Schema == SchemaOriginal && sub == TestConfig {
		return 0
	}
	return d.margin
}

// Unbound is the dialect without its gaps: it selects what a command means,
// whether or not the generator can be told to.
func (d Dialect) Unbound() Dialect {
	d.lengths = slices.Sorted(maps.Keys(Lengths))
	d.listsCrash, d.keysIgnoreNodes, d.wildcards = false, false, true
	return d
}

// HasSubcommand reports whether the generator has the subcommand.
func (d Dialect) HasSubcommand(sub Subcommand) bool { return d.usage[sub] != nil }

// HasFlag reports whether any subcommand takes the flag.
func (d Dialect) HasFlag(name string) bool {
	for sub := range d.usage {
		if d.takes(sub, name) {
			return true
		}
	}
	return false
}

func (d Dialect) takes(sub Subcommand, name string) bool {
	return slices.ContainsFunc(d.usage[sub], func(o option) bool { return o.Name == name })
}

// Args writes the command in this dialect, or says why it cannot be.
func (d Dialect) Args(c Command) ([]string, error) {
	if !d.HasSubcommand(c.Sub) {
		return nil, fmt.Errorf("the generator has no %s", c.Sub)
	}
	args, rest := []string{string(c.Sub)}, c
	for _, flag := range Flags {
		if !flag.IsSet(&c) {
			continue
		}
		i := slices.IndexFunc(d.usage[c.Sub], func(o option) bool { return o.Name == flag.Name })
		if i < 0 {
			continue
		}
		values := flag.values(c)
		if len(values) > 1 && !d.usage[c.Sub][i].many {
			return nil, fmt.Errorf("the generator's %s takes one value for %s", c.Sub, flag.Name)
		}
		args = append(append(args, flag.Name), values...)
		flag.in(&rest).SetZero()
	}
	for _, flag := range Flags {
		if flag.IsSet(&rest) {
			return nil, fmt.Errorf("the generator's %s has no %s", c.Sub, flag.Name)
		}
	}
	return args, d.check(c)
}

// check applies the rules of the generator's argument parser.
func (d Dialect) check(c Command) error {
	var missing []string
	for _, o := range d.usage[c.Sub] {
		if o.required && !o.IsSet(&c) {
			missing = append(missing, o.Name)
		}
	}
	if missing != nil {
		return fmt.Errorf("%s needs %s", c.Sub, strings.Join(missing, ", "))
	}
	if d.oneNodeKind && d.takes(c.Sub, "--single-node") && c.SingleNode == c.MultiNode {
		return fmt.Errorf("%s needs either --single-node or --multi-node", c.Sub)
	}
	return d.checkChoices(c)
}

func (d Dialect) checkChoices(c Command) error {
	if err := allKnown("sequence length", c.Lengths, d.lengths); err != nil {
		return err
	}
	return allKnown("scenario", c.Scenarios, Scenarios)
}

func allKnown(what string, names, valid []string) error {
	for _, name := range names {
		if !slices.Contains(valid, name) {
			return &words.UnknownError{What: what, Name: name, Valid: valid}
		}
	}
	return nil
}

// restrict drops the flags that the command's subcommand lacks, which widens it.
func (d Dialect) restrict(c Command) Command {
	kept := Command{Sub: c.Sub}
	for _, o := range d.usage[c.Sub] {
		o.in(&kept).Set(o.in(&c))
	}
	return kept
}
