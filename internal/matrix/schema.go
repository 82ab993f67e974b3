package matrix

import (
	"slices"
	"strings"

	"sweepbot/internal/lists"
	"sweepbot/internal/repo"
)

// Schema is a generation of the config format.
type Schema uint8

// The schemas, oldest first.
const (
	// SchemaOriginal has single-node rows with concurrency ranges.
	SchemaOriginal Schema = iota
	// SchemaMultinode adds prefill and decode workers, lists and speculation.
	SchemaMultinode
	// SchemaScenarios adds agentic workloads and more kinds of parallelism.
	SchemaScenarios
)

// valueType is what a generator's validator requires of a field.
type valueType uint8

const (
	typeText valueType = iota
	typeName           // text that is not empty
	typeNumber
	typeExactNumber // not quoted, and no 8.0
	typeFlag
	typeExactFlag
	typeFraction // above 0, at most 1
	typeTexts
	typeNumbers
	typeNested // checked by a form of its own
)

type presence uint8

const (
	required presence = iota
	optional
	nullable // optional, and may be written as null
)

// fieldRule is one field of a form.
type fieldRule struct {
	name     string
	since    Schema
	presence presence
	kind     valueType
	choices  []string
	// feature, if set, reports whether a generator has the field.
	feature func(Dialect) bool
}

func hasGPUsPerWorker(d Dialect) bool { return d.gpusPerWorker }
func hasDRAMShare(d Dialect) bool     { return d.hostMemory != repo.NoHostMemory }

func (r fieldRule) isIn(d Dialect) bool {
	return r.since <= d.Schema && (r.feature == nil || r.feature(d))
}

// form lists the fields that one kind of mapping may have.
type form []fieldRule

var (
	entryForm = form{
		{name: "image"}, {name: "model"}, {name: "model-prefix"}, {name: "precision"}, {name: "framework"}, {name: "runner"},
		{name: "multinode", since: SchemaMultinode, kind: typeExactFlag},
		{name: "disagg", since: SchemaMultinode, presence: optional, kind: typeFlag},
		{name: "srt-recipe-dir", kind: typeName, feature: Dialect.HasRecipes},
		routerRule,
	}
	recipeRule       = fieldRule{name: "srt-recipe", kind: typeName, feature: Dialect.HasRecipes}
	requirePowerRule = fieldRule{name: "require-power", presence: optional, kind: typeFlag, feature: Dialect.HasRecipes}
	lengthsRule      = fieldRule{name: "seq-len-configs", kind: typeNested}
	scenariosRule    = fieldRule{name: "scenarios", kind: typeNested}
	routerRule       = fieldRule{name: "router", since: SchemaScenarios, presence: nullable, kind: typeNested}
	transferRule     = fieldRule{name: "kv-p2p-transfer", since: SchemaScenarios, presence: nullable, kind: typeName}

	scenariosForm = form{
		{name: FixedLength, presence: nullable, kind: typeNested},
		{name: Agentic, presence: nullable, kind: typeNested},
		{name: Video, presence: nullable, kind: typeNested, feature: Dialect.HasVideo},
	}
	groupForms = map[string]form{
		FixedLength: {{name: "isl", kind: typeExactNumber}, {name: "osl", kind: typeExactNumber}, {name: "search-space", kind: typeNested}, requirePowerRule},
		Agentic:     {{name: "search-space", kind: typeNested}, {name: "dram-utilization", presence: nullable, kind: typeFraction, feature: hasDRAMShare}},
		Video:       {{name: "spec", kind: typeName}, {name: "set", kind: typeName}, {name: "search-space", kind: typeNested}},
	}

	rowForm = form{
		{name: "conc-start", presence: nullable, kind: typeExactNumber},
		{name: "conc-end", presence: nullable, kind: typeExactNumber},
		{name: "conc-list", since: SchemaMultinode, presence: nullable, kind: typeNumbers},
		{name: "spec-decoding", since: SchemaMultinode, presence: optional, choices: []string{none, "mtp", "draft_model"}},
		{name: "cpu-power", presence: optional, kind: typeFlag, feature: Dialect.HasRecipes},
		routerRule, recipeRule,
	}
	videoRowForm  = form{{name: "gpus", kind: typeExactNumber}, {name: "conc-list", kind: typeNumbers}, recipeRule}
	multiNodeForm = form{
		{name: "eval-srt-recipe", presence: nullable, kind: typeName, feature: Dialect.HasRecipes},
		{name: "power", presence: optional, kind: typeFlag, feature: Dialect.HasRecipes},
		transferRule,
	}
	workerRowForm = form{{name: "worker", kind: typeNested}, {name: "num-nodes", presence: optional, kind: typeExactNumber}}
	parallelForm  = form{
		{name: "tp", kind: typeNumber},
		{name: "gpus-per-worker", kind: typeExactNumber, feature: hasGPUsPerWorker},
		{name: "pp", since: SchemaScenarios, presence: optional, kind: typeExactNumber},
		{name: "dcp-size", since: SchemaScenarios, presence: optional, kind: typeExactNumber},
		{name: "pcp-size", since: SchemaScenarios, presence: optional, kind: typeExactNumber},
	}
	expertForm  = form{{name: "ep", presence: nullable, kind: typeNumber}, {name: "dp-attn", presence: nullable, kind: typeFlag}}
	poolsForm   = form{{name: "prefill", kind: typeNested}, {name: "decode", kind: typeNested}}
	offloadForm = form{
		{name: "kv-offloading", presence: nullable, choices: []string{none, "dram"}},
		{name: "kv-offload-backend", presence: nullable, kind: typeNested},
		requirePowerRule,
	}
	poolForm = slices.Concat(serverForm, form{
		{name: "num-worker", kind: typeNumber},
		{name: "dwdp-size", presence: optional, kind: typeExactNumber, feature: Dialect.HasRecipes},
	})
	workerForm = slices.Concat(serverForm, form{{name: "num-worker", presence: optional, kind: typeNumber}})
	serverForm = slices.Concat(parallelForm, form{
		{name: "ep", kind: typeNumber}, {name: "dp-attn", kind: typeFlag},
		{name: "hardware", since: SchemaScenarios, presence: nullable, kind: typeName},
		{name: "additional-settings", presence: nullable, kind: typeTexts},
	})
	componentForms = map[string]form{
		"router":             {{name: "name", kind: typeName}, {name: "version", kind: typeName}},
		"kv-offload-backend": {{name: "name", kind: typeName}, {name: "version", presence: nullable, kind: typeName}},
	}

	hardwareForm = form{{name: "available-cpu-dram-mib", kind: typeNumber}, {name: "gpus-per-node", kind: typeNumber}}
)

// knownFields are the names that any schema has, at any level.
var knownFields = slices.Concat(entryForm, form{lengthsRule, scenariosRule}, scenariosForm, groupForms[FixedLength],
	groupForms[Agentic], groupForms[Video], rowForm, videoRowForm, multiNodeForm, workerRowForm, expertForm, poolsForm, offloadForm, poolForm).names()

func (f form) names() []string { return distinct(f, func(rule fieldRule) string { return rule.name }) }

func (f form) in(d Dialect) form {
	return lists.Filter(f, func(rule fieldRule) bool { return rule.isIn(d) })
}

// underscored is the other spelling that some validators accept, and that the
// generators then ignore.
func (r fieldRule) underscored() string { return strings.ReplaceAll(r.name, "-", "_") }
