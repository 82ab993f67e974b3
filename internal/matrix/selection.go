package matrix

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"sweepbot/internal/lists"
	"sweepbot/internal/words"
)

// configs lists the configs that a command selects, in the order of their jobs.
func (g Generator) configs(c Command) ([]*Config, error) {
	if err := checkKnown("runner type", c.RunnerTypes, g.Runners.Labels); err != nil {
		return nil, err
	}
	configs := g.Configs
	if c.ConfigFiles != nil {
		configs = nil
		for _, file := range c.ConfigFiles {
			configs = append(configs, lists.Filter(g.Configs, func(config *Config) bool { return config.Path == file })...)
		}
	}
	if c.Keys != nil {
		var err error
		configs, err = g.named(c.Keys, configs)
		if err != nil {
			return nil, err
		}
	}
	return lists.Filter(configs, c.matchesConfig), nil
}

// Unexpanded lists the configs that a command may mean, and that have parts with no points.
func (g Generator) Unexpanded(c Command) []*Config {
	return lists.Filter(g.Configs, func(config *Config) bool {
		if config.Err == nil && config.Opaque == nil || c.Sub == Custom {
			return false
		}
		isNamed := c.Keys == nil || slices.ContainsFunc(c.Keys, func(key string) bool { return keyMatcher(key)(config) })
		return isNamed && c.mayMatchConfig(config)
	})
}

// mayMatchConfig is matchesConfig for a config of which only the key may be known.
func (c Command) mayMatchConfig(config *Config) bool {
	if config.Unreadable != "" {
		return Command{Prefixes: c.Prefixes}.matchesConfig(config)
	}
	return c.matchesConfig(config)
}

// allows reports whether a filter lets a value through. An unset filter lets all.
func allows[T comparable](values []T, value T) bool {
	return values == nil || slices.Contains(values, value)
}

func (c Command) matchesConfig(config *Config) bool {
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(config.Key, prefix) }
	if c.Prefixes != nil && !slices.ContainsFunc(c.Prefixes, hasPrefix) {
		return false
	}
	if c.SingleNode != c.MultiNode && c.MultiNode != config.Multinode {
		return false
	}
	return allows(c.Precisions, config.Precision) && allows(c.Frameworks, config.Framework) && allows(c.RunnerTypes, config.Runner)
}

func (g Generator) named(keys []string, configs []*Config) ([]*Config, error) {
	var named []*Config
	for _, key := range keys {
		isPattern := g.Dialect.keyPatterns && strings.ContainsAny(key, "*?")
		var matches []*Config
		if isPattern {
			matches = lists.Filter(configs, keyMatcher(key))
		} else if slices.Contains(configs, g.Config(key)) {
			matches = []*Config{g.Config(key)}
		}
		switch excluded := g.Config(key); {
		case matches != nil:
			named = append(named, matches...)
		case excluded != nil:
			return nil, fmt.Errorf("%s is in %s, which --config-files leaves out", key, excluded.Path)
		case isPattern:
			return nil, fmt.Errorf("no config key matches %q%s", key, words.Hint(key, g.Keys()))
		default:
			return nil, &words.UnknownError{What: "config key", Name: key, Valid: g.Keys()}
		}
	}
	return lists.Distinct(named), nil
}

var fnmatchToPath = strings.NewReplacer("[!", "[^", "[^", `[\^`, `\`, `\\`, "/", "\x00")

// keyMatcher is Python's fnmatch, in which / and \ are ordinary characters.
func keyMatcher(pattern string) func(*Config) bool {
	pattern = fnmatchToPath.Replace(pattern)
	return func(config *Config) bool {
		ok, _ := path.Match(pattern, strings.ReplaceAll(config.Key, "/", "\x00"))
		return ok
	}
}

// nodes lists what each job of a config runs on: its label, or single nodes.
func (g Generator) nodes(c Command, config *Config) []string {
	nodes := g.Runners.Nodes(config.Runner)
	matchesFilter := func(node string) bool { return strings.Contains(node, c.NodeFilter) }
	switch {
	case c.Node != "":
		return lists.Filter(nodes, func(node string) bool { return node == c.Node })
	case c.sweepsRunners():
		return lists.Filter(nodes, matchesFilter)
	case c.NodeFilter == "" || c.Sub == TestConfig && !g.Dialect.keyNodeFilter:
		return []string{config.Runner}
	case c.Sub == TestConfig:
		return lists.Distinct(lists.Filter(slices.Concat([]string{config.Runner}, nodes), matchesFilter))
	}
	return lists.Filter(nodes, matchesFilter)
}

func (c Command) sweepsRunners() bool { return c.Sub == RunnerSweep || c.Sub == RunnerModelSweep }

// checkNode refuses a --runner-node that none of the configs can run on.
func (g Generator) checkNode(c Command, configs []*Config) error {
	if c.Node == "" || configs == nil {
		return nil
	}
	labels := distinct(configs, func(config *Config) string { return config.Runner })
	var nodes []string
	for _, label := range labels {
		nodes = append(nodes, g.Runners.Nodes(label)...)
	}
	if slices.Contains(nodes, c.Node) {
		return nil
	}
	return fmt.Errorf("%q is not a node of %s, where %s runs; its nodes are %s", c.Node, words.List(labels, 5),
		words.List(distinct(configs, func(config *Config) string { return config.Key }), 3), cmp.Or(words.List(nodes, 20), "not listed"))
}

// rows lists the rows of a config that a command selects.
func (g Generator) rows(c Command, config *Config) ([]*Row, error) {
	rows := lists.Filter(config.Rows, c.matchesRow)
	groups := func() [][]*Row { return GroupBy(rows, func(r *Row) any { return r.group }) }
	switch {
	case c.sweepsRunners():
		for _, group := range groups() {
			if group[0].Workload == Lengths["1k1k"] {
				return []*Row{representativeRow(group)}, nil
			}
		}
		if g.Dialect.Schema == SchemaOriginal {
			return nil, fmt.Errorf("%s:%d: %s has no 1k1k workload, which %s runs", config.Path, config.Line, config.Key, c.Sub)
		}
		return nil, nil
	case c.TestMode && c.Sub == FullSweep:
		return distinct(groups(), representativeRow), nil
	}
	return rows, nil
}

// matchesRow reports whether a row passes the command's filters. Those on
// lengths and parallelism only apply to fixed-length rows.
func (c Command) matchesRow(r *Row) bool {
	if !c.includes(r.Workload.Scenario) {
		return false
	}
	if r.Workload.Scenario != FixedLength {
		return true
	}
	if c.Lengths != nil && !slices.Contains(c.Lengths, r.Workload.String()) {
		return false
	}
	if r.IsMultinode() {
		return true
	}
	fitsTP := c.MaxTP == nil || *c.MaxTP >= max(r.Server.TP, 1)
	fitsEP := c.MaxEP == nil || *c.MaxEP > 0
	return fitsTP && fitsEP
}

// includes reports whether a command selects a scenario. A generator runs video only when told to.
func (c Command) includes(scenario string) bool {
	if c.Scenarios == nil {
		return c.Sub == "" || scenario != Video
	}
	return slices.Contains(c.Scenarios, scenario)
}

// representativeRow picks the row that shows soonest whether a config works: the first
// with the highest tp, or the multi-node row with the lowest concurrency.
func representativeRow(rows []*Row) *Row {
	return slices.MaxFunc(rows, func(a, b *Row) int {
		if a.IsMultinode() {
			return b.lowestConc() - a.lowestConc()
		}
		return a.Server.TP - b.Server.TP
	})
}

func (r *Row) lowestConc() int {
	if r.concList != nil {
		return slices.Min(r.concList)
	}
	return r.concStart
}

// concs lists the concurrencies of a row that a command selects. Some flags add values that the row lacks.
func (c Command) concs(r *Row) []int {
	if c.sweepsRunners() && c.Concs != nil {
		return c.Concs
	}
	values := []int{r.lowestConc()}
	if !c.TestMode && !c.sweepsRunners() {
		values = c.boundedConcs(r)
	}
	return lists.Filter(values, func(conc int) bool { return allows(c.Concs, conc) })
}

func (c Command) boundedConcs(r *Row) []int {
	low := valueOr(c.MinConc, 1)
	high := valueOr(c.MaxConc, maxNumber)
	step := valueOr(c.Step, defaultStep)
	values := r.concList
	if values == nil {
		values = steps(r.concStart, r.concEnd, step)
	}
	fromLow := lists.Filter(values, func(conc int) bool { return conc >= low })
	within := lists.Filter(fromLow, func(conc int) bool { return conc <= high })
	switch {
	case r.Workload.Scenario != FixedLength:
		return within
	case low <= 0 || high <= 0 || fromLow == nil:
		return nil
	case r.concList == nil && !r.IsMultinode():
		// The bounds move the ends before stepping, which makes new values.
		return steps(min(max(r.concStart, low), high), min(r.concEnd, high), step)
	case within == nil:
		return []int{high}
	}
	return within
}

func valueOr[T any](value *T, otherwise T) T {
	if value == nil {
		return otherwise
	}
	return *value
}

// CheckFilters names a filter value that no config has. It returns nil if each occurs somewhere.
func (c *Catalog) CheckFilters(command Command) error {
	keys := c.Keys()
	for _, prefix := range command.Prefixes {
		if !slices.ContainsFunc(keys, func(key string) bool { return strings.HasPrefix(key, prefix) }) {
			return &words.UnknownError{What: "model prefix", Name: prefix, Valid: c.Values(func(c *Config) string { return c.ModelPrefix })}
		}
	}
	return cmp.Or(
		checkKnown("precision", command.Precisions, c.Values(func(c *Config) string { return c.Precision })),
		checkKnown("framework", command.Frameworks, c.Values(func(c *Config) string { return c.Framework })),
	)
}
