package matrix

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"sweepbot/internal/lists"
	"sweepbot/internal/words"
	"sweepbot/internal/yamldoc"
)

// ValidationErrors lists the generator's validation errors in configs that sweepbot can
// still read. Any one of them fails every command of that generator.
func (g Generator) ValidationErrors() []*yamldoc.Error {
	v := &validator{Dialect: g.Dialect, generator: g}
	for _, config := range g.Configs {
		if config.Unreadable == "" {
			v.path, v.subject = config.Path, config.Key
			v.config(config)
		}
	}
	if v.Schema > SchemaOriginal && g.Runners.root != nil {
		v.path, v.subject = g.Runners.Path, "runners"
		v.runners(g.Runners)
	}
	return v.errs
}

type validator struct {
	Dialect
	generator     Generator
	path, subject string
	errs          []*yamldoc.Error
}

// expect records a validation error unless ok.
func (v *validator) expect(ok bool, line int, format string, args ...any) {
	if !ok {
		v.errs = append(v.errs, yamldoc.Errorf(v.path, line, "%s: %s", v.subject, fmt.Sprintf(format, args...)))
	}
}

func isSet(node *yamldoc.Node, name string) bool { return !node.Get(name).Is(yamldoc.Null) }

func (v *validator) config(c *Config) {
	// The original generator checks only the rows for unknown fields.
	closed := v.Schema > SchemaOriginal
	v.expect(!closed || !strings.Contains(c.Key, "*"), c.Line, "a key cannot hold *, which the changelog uses as a wildcard")
	fields := append(slices.Clone(entryForm), lengthsRule)
	groups := map[string]*yamldoc.Node{FixedLength: c.node.Get("seq-len-configs")}
	if v.Schema == SchemaScenarios {
		scenarios := c.node.Get("scenarios")
		fields[len(fields)-1] = scenariosRule
		groups = map[string]*yamldoc.Node{FixedLength: scenarios.Get(FixedLength), Agentic: scenarios.Get(Agentic), Video: scenarios.Get(Video)}
		v.mapping(scenarios, scenariosForm, true)
		v.expect(c.Multinode || !c.Disagg, c.Line, "disagg needs multinode: true")
		onCluster := strings.HasPrefix(c.Runner, clusterPrefix)
		v.expect(onCluster || len(groups[Agentic].Elements()) == 0, c.Line, "an agentic config needs a runner that starts with cluster:, not %s", c.Runner)
		v.expect(onCluster || len(groups[Video].Elements()) == 0, c.Line, "a video config needs a runner that starts with cluster:, not %s", c.Runner)
	}
	if c.Multinode {
		fields = append(fields, transferRule)
	}
	v.mapping(c.node, fields, closed)
	workloads := len(groups[FixedLength].Elements()) + len(groups[Agentic].Elements()) + len(groups[Video].Elements()) + len(c.Opaque)
	v.expect(v.Schema == SchemaMultinode || workloads > 0, c.Line, "there is no workload; add one")
	for _, scenario := range Scenarios {
		for _, group := range groups[scenario].Elements() {
			v.mapping(group, groupForms[scenario], closed)
			v.expect(closed || len(group.Get("search-space").Elements()) > 0, group.Line, "search-space is empty; add a row")
		}
	}
	for _, row := range c.Rows {
		v.row(row)
	}
	for _, part := range c.Opaque {
		v.expect(!part.IsRow, part.Line, "this row has an unknown shape")
	}
	v.noRepeats(c.node)
	if folder := c.node.Get("srt-recipe-dir"); folder.IsScalar() {
		v.expect(isPlainRelativePath(folder.Text), folder.Line, "srt-recipe-dir must be a plain relative path, with no .. or :")
	}
}

func isPlainRelativePath(name string) bool {
	return path.Clean(name) == name && !path.IsAbs(name) && !strings.HasPrefix(name, "..") && !strings.Contains(name, ":")
}

// noRepeats reports a field that is written twice, for the generators that refuse that.
func (v *validator) noRepeats(node *yamldoc.Node) {
	if !v.recipes {
		return
	}
	if again := node.FirstRepeated(); again != nil {
		v.expect(false, again.Line, "%s is written twice; keep one", again.Name)
	}
}

func (v *validator) row(r *Row) {
	if r.Workload.Scenario == Video {
		v.mapping(r.node, videoRowForm, true)
		return
	}
	fields := slices.Concat(rowForm, parallelForm, expertForm)
	switch {
	case r.IsMultinode() && v.workerRows && !r.Config.Disagg:
		fields = slices.Concat(rowForm, multiNodeForm, workerRowForm)
		v.mapping(r.node.Get("worker"), workerForm, true)
		v.expect(v.gpusPerWorker || isSet(r.node, "num-nodes"), r.Line, "num-nodes is missing; add it")
	case r.IsMultinode():
		fields = slices.Concat(rowForm, multiNodeForm, poolsForm)
		v.pools(r)
	}
	if v.recipes {
		v.recipeRow(r)
	}
	if r.Workload.Scenario == Agentic {
		fields = append(fields, offloadForm...)
		if r.IsMultinode() {
			fields = append(fields, expertForm...)
		}
		v.offloading(r)
	}
	v.mapping(r.node, fields, true)
	if v.Schema == SchemaOriginal {
		return
	}
	v.expect(r.concList == nil || !isSet(r.node, "conc-start") || !isSet(r.node, "conc-end"), r.Line, "give conc-list or conc-start and conc-end, not both")
	v.expect(r.concStart <= r.concEnd, r.Line, "conc-start (%d) is above conc-end (%d)", r.concStart, r.concEnd)
	for _, w := range []Worker{r.Server, r.Prefill, r.Decode} {
		v.expect(w.DCP == 0 || w.TP%w.DCP == 0, r.Line, "dcp-size (%d) must divide tp (%d)", w.DCP, w.TP)
	}
	for _, name := range []string{routerRule.name, transferRule.name} {
		v.expect(!isSet(r.node, name) || !isSet(r.Config.node, name), r.Line, "%s is on both the config and this row; keep one", name)
	}
}

// recipeRow applies the rules that came with recipes.
func (v *validator) recipeRow(r *Row) {
	v.expect(r.concList == nil || !isSet(r.node, "conc-start") && !isSet(r.node, "conc-end"), r.Line, "conc-list cannot go with conc-start or conc-end")
	v.expect(len(lists.Distinct(r.concList)) == len(r.concList), r.Line, "conc-list repeats a value")
	v.expect(r.Server.TP+r.Prefill.TP > 0, r.Line, "tp must be above 0")
	fixedSingle := !r.IsMultinode() && r.Workload.Scenario == FixedLength
	v.expect(fixedSingle || !r.node.Get("cpu-power").IsTrue() || r.node.Get("power").IsTrue(), r.Line, "cpu-power needs power: true")
	v.expect(!r.group.Get("require-power").IsTrue() || r.Workload == Lengths["8k1k"], r.group.Line, "require-power is only for 8192/1024")
	for _, item := range r.AdditionalSettings() {
		name, _, _ := strings.Cut(item, "=")
		v.expect(name != "CONFIG_FILE" && name != "EVAL_CONFIG_FILE", r.Line, "name the recipe in srt-recipe, not in %s", name)
	}
	if v.gpusPerWorker && r.IsMultinode() {
		v.wholeNodes(r)
	}
	if w := r.Prefill; w.DWDP > 1 {
		v.expect(max(w.TP, w.EP, w.PP, w.DCP, w.PCP) == 1 && !w.DPAttn, r.Line, "with dwdp-size, every other size must be 1 and dp-attn false")
	}
}

// wholeNodes checks a multi-node row's GPUs against the size of its nodes.
func (v *validator) wholeNodes(r *Row) {
	perNode := v.generator.Runners.gpusPerNode(r.Config.Runner)
	if perNode <= 0 || r.uses("hardware") {
		return
	}
	for _, each := range []int{gpusOfWorker(r.Prefill, r.pool("prefill")), gpusOfWorker(r.Decode, r.pool("decode"))} {
		v.expect(each <= perNode || each%perNode == 0, r.Line, "a worker of %d GPUs must fill whole nodes of %d", each, perNode)
	}
	// A recipe can add nodes, but a single pool shares none.
	stated, isStated := r.node.Get("num-nodes").Int()
	needed, _ := v.generator.roleNodes(r)
	v.expect(!isStated || stated >= needed, r.Line, "num-nodes is %d, but the workers need %d", stated, needed)
}

func (v *validator) pools(r *Row) {
	prefill, decode := r.node.Get("prefill"), r.node.Get("decode")
	v.mapping(prefill, poolForm, true)
	v.mapping(decode, poolForm, true)
	v.expect(isSet(prefill, "hardware") == isSet(decode, "hardware"), r.Line, "give hardware for both prefill and decode, or for neither")
	v.expect(v.Schema < SchemaScenarios || !r.Config.Disagg || r.inherited(transferRule.name) != nil, r.Line,
		"disagg needs a kv-p2p-transfer on the config or on every row")
}

func (v *validator) offloading(r *Row) {
	dram := r.KVOffloading == "dram"
	v.expect(r.IsMultinode() || isSet(r.node, "kv-offloading"), r.Line, "kv-offloading is missing; set it to none or dram")
	v.expect(dram == isSet(r.node, "kv-offload-backend"), r.Line, "kv-offload-backend goes with kv-offloading: dram, and only with it")
	v.expect(!dram || !v.hasHostMemory(r) || isSet(r.group, "dram-utilization"), r.Line, "offloading to dram needs a dram-utilization beside search-space")
}

func (v *validator) runners(runners Runners) {
	root := runners.root
	labels := root
	v.noRepeats(root)
	if v.Schema == SchemaScenarios {
		v.mapping(root, form{{name: "labels", kind: typeNested}, {name: v.hardwareField(), presence: optional, kind: typeNested}}, true)
		labels = root.Get("labels")
		for _, hardware := range root.Get("hardware").Entries() {
			v.mapping(hardware.Value, hardwareForm, true)
			for _, field := range hardware.Value.Fields {
				amount, _ := field.Value.Int()
				v.expect(amount > 0, field.Line, "%s must be above 0", field.Name)
			}
		}
	}
	v.expect(labels.Is(yamldoc.Map), root.Line, "expected a mapping from runner labels to their nodes")
	for _, label := range labels.Entries() {
		v.expect(len(label.Value.Items) > 0 && v.fits(label.Value, typeTexts), label.Line, "%s must be a list of one or more node names", label.Name)
		if v.clusters && strings.HasPrefix(label.Name, clusterPrefix) {
			v.expect(runners.hardware(label.Name) != nil, label.Line, "%s has no record under clusters; add one", label.Name)
		}
	}
}

// mapping checks a node against a form. A closed form allows no other fields.
func (v *validator) mapping(node *yamldoc.Node, fields form, closed bool) {
	if node == nil {
		return
	}
	if !node.Is(yamldoc.Map) {
		v.expect(false, node.Line, "expected a mapping with %s, but found %s", fields[0].name, node.Kind)
		return
	}
	for _, rule := range fields {
		if rule.isIn(v.Dialect) {
			v.field(node, rule)
		}
	}
	for _, field := range node.Fields {
		mayBeUnderscored := v.takesUnderscores() && strings.Contains(field.Name, "_")
		known := slices.ContainsFunc(fields, func(rule fieldRule) bool {
			if !rule.isIn(v.Dialect) {
				return false
			}
			isAlias := mayBeUnderscored && rule.underscored() == field.Name && node.Get(rule.name) == nil
			return rule.name == field.Name || isAlias
		})
		if closed && !known {
			v.expect(false, field.Line, "%v", &words.UnknownError{What: "field", Name: field.Name, Valid: fields.in(v.Dialect).names()})
		}
	}
}

func (v *validator) takesUnderscores() bool { return v.Schema > SchemaOriginal && !v.recipes }

var typeDescriptions = map[valueType]string{
	typeText: "text (put it in quotes)", typeName: "text that is not empty (put it in quotes)",
	typeNumber: "a whole number without quotes", typeExactNumber: "a whole number without quotes",
	typeFlag: "true or false without quotes", typeExactFlag: "true or false without quotes",
	typeFraction: "a number above 0 and at most 1", typeTexts: "a list of texts", typeNumbers: "a list of whole numbers without quotes",
	typeNested: "filled in",
}

func (v *validator) field(parent *yamldoc.Node, rule fieldRule) {
	value := parent.Get(rule.name)
	if value == nil && v.takesUnderscores() {
		value = parent.Get(rule.underscored())
	}
	switch {
	case value == nil:
		v.expect(rule.presence != required, parent.Line, "%s is missing; add it", rule.name)
	case value.Is(yamldoc.Null) && rule.presence == nullable:
	case !v.fits(value, rule.kind):
		v.expect(false, value.Line, "%s must be %s, but is %s", rule.name, typeDescriptions[rule.kind], value.Kind)
	case rule.choices != nil && !slices.Contains(rule.choices, value.Text):
		v.expect(false, value.Line, "%v", &words.UnknownError{What: rule.name, Name: value.Text, Valid: rule.choices})
	case componentForms[rule.name] != nil:
		v.mapping(value, componentForms[rule.name], true)
		v.expect(!strings.HasPrefix(value.Get("version").Scalar(), "image:"), value.Line, "%s needs its own version, not an image", rule.name)
	}
}

func (v *validator) fits(value *yamldoc.Node, kind valueType) bool {
	coerces := v.Schema > SchemaOriginal
	all := func(kind valueType) bool {
		return value.Is(yamldoc.List) && !slices.ContainsFunc(value.Items, func(item *yamldoc.Node) bool { return !v.fits(item, kind) })
	}
	switch kind {
	case typeText, typeName:
		return value.Is(yamldoc.String) && (kind == typeText || value.Text != "")
	case typeNumber, typeExactNumber:
		_, ok := value.Int()
		return value.Is(yamldoc.Int) || ok && coerces && kind == typeNumber
	case typeFlag, typeExactFlag:
		_, ok := value.Bool()
		return value.Is(yamldoc.Bool) || ok && coerces && kind == typeFlag
	case typeFraction:
		share, err := strconv.ParseFloat(value.Text, 64)
		return err == nil && share > 0 && share <= 1
	case typeTexts:
		return all(typeText)
	case typeNumbers:
		return all(typeExactNumber)
	}
	return !value.Is(yamldoc.Null)
}
