package matrix

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"sweepbot/internal/repo"
	"sweepbot/internal/words"
)

// Dialect is everything in which one generator differs from another.
type Dialect struct {
	Schema Schema
	// usage lists the flags of each subcommand that the generator has.
	usage map[Subcommand][]option
	features
	evals evalPolicy

	// oneNodeKind means that sweeps need exactly one of --single-node and --multi-node.
	oneNodeKind bool
	// crashesOnConcList means that full-sweep fails on a single-node row with a conc-list.
	crashesOnConcList bool
	// ignoresHostMemoryErrors means that a row which lacks its host memory still gives its jobs.
	ignoresHostMemoryErrors bool
}

// option is a flag as one subcommand takes it.
type option struct {
	Flag
	many, required bool
}

// options reads flags written as "--name", with + for several values and ! for required.
func options(spec ...string) []option {
	flags := slices.Concat(Flags, trimFlags)
	var all []option
	for word := range strings.FieldsSeq(strings.Join(spec, " ")) {
		if flag, known := flagAmong(flags, strings.TrimRight(word, "+!")); known {
			all = append(all, option{flag, strings.Contains(word, "+"), strings.Contains(word, "!")})
		}
	}
	return all
}

// dialects are the generators of InferenceX at five dates.
var dialects = func() map[string]Dialect {
	const (
		files   = "--config-files+! --runner-config"
		filters = "--model-prefix+ --precision+ --framework+"
		bounds  = "--runner-type+ --seq-lens+ --step-size --min-conc --max-conc --max-tp --max-ep --single-node --multi-node"
		byKey   = "--config-keys+! --conc+"
		january = files + " --runner-node-filter --run-evals --evals-only"
		august  = files + " --runner-node-filter --scenario-type+ --no-evals --evals-only --all-evals"
		october = august + " --smoke --trim-conc"
	)
	early := features{
		lengths: []string{"1k1k", "1k8k", "8k1k"}, lengthMargin: 200,
		hostMemory: repo.NoHostMemory, agenticEvals: repo.NoAgenticEvals, agenticBatch: 1,
	}
	scenarios := features{
		lengths: []string{"1k1k", "8k1k"}, lengthMargin: 256, keyPatterns: true, keyNodeFilter: true,
		hostMemory: repo.AllHostMemory, agenticEvals: repo.AgenticEvalsOnRequest, agenticBatch: 1,
	}
	recipes := scenarios
	recipes.recipes = true
	recipes.workerRows = true
	recipes.clusters = true
	recipes.video = true
	recipes.agenticEvals = repo.AgenticEvalsByDefault
	recipes.vendorEvals = vendorEvals
	statedGPUs := recipes
	statedGPUs.gpusPerWorker = true
	statedGPUs.hostMemory = repo.NoHostMemory
	recipeUsage := map[Subcommand][]option{
		FullSweep:  options(october, filters, bounds),
		TestConfig: options(october, byKey, "--exp-names+ --seq-lens+"),
	}
	return map[string]Dialect{
		"2025-11": {
			Schema: SchemaOriginal, features: early,
			usage: map[Subcommand][]option{
				FullSweep:        options(files, filters, "--runner-type+ --seq-lens+ --step-size --test-mode"),
				TestConfig:       options(files+"!", "--key! --runner-node --seq-lens+ --step-size --test-mode"),
				RunnerModelSweep: options(files+"!", "--runner-type!"),
				RunnerSweep:      options(files+"!", "--runner-type! --model-prefix! --precision --framework"),
				Custom:           options(files+"!", "--runner-label! --image! --model! --framework! --precision! --exp-name!"),
			},
		},
		"2026-01": {
			Schema: SchemaMultinode, features: early, evals: evalsOnRequest, oneNodeKind: true, crashesOnConcList: true,
			usage: map[Subcommand][]option{
				FullSweep:        options(january, filters, bounds),
				TestConfig:       options(january, byKey),
				RunnerModelSweep: options(january, filters, "--runner-type! --conc --single-node --multi-node"),
			},
		},
		"2026-08": {
			Schema: SchemaScenarios, features: scenarios, evals: evalsByDefault,
			usage: map[Subcommand][]option{
				FullSweep:  options(august, filters, bounds),
				TestConfig: options(august, byKey, "--seq-lens+"),
			},
		},
		"2026-10": {Schema: SchemaScenarios, features: recipes, evals: evalsByDefault, usage: recipeUsage},
		"2026-11": {Schema: SchemaScenarios, features: statedGPUs, evals: evalsByDefault, usage: recipeUsage},
	}
}()

// DialectNames lists the named dialects, oldest first. The first three are one for each schema.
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
	return d.lengthMargin
}

// Lenient is the generator without its limitations: it selects what a command means even
// if the real generator lacks the flags, and an error in one key does not stop it.
func (g Generator) Lenient() Generator {
	d := &g.Dialect
	d.lengths = slices.Sorted(maps.Keys(Lengths))
	d.crashesOnConcList, d.ignoresHostMemoryErrors = false, true
	d.keyNodeFilter, d.keyPatterns = true, true
	return g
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
		flag.valueIn(&rest).SetZero()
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
	if err := checkKnown("sequence length", c.Lengths, d.lengths); err != nil {
		return err
	}
	return checkKnown("scenario", c.Scenarios, d.Scenarios())
}

func checkKnown(what string, names, valid []string) error {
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
		o.valueIn(&kept).Set(o.valueIn(&c))
	}
	return kept
}
