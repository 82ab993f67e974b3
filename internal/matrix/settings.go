package matrix

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sweepbot/internal/words"
	"sweepbot/internal/yamldoc"
)

// Setting is one field of a config in a form that compares by meaning.
type Setting struct {
	// Name is the field's path, such as "image" or "prefill.tp".
	Name  string
	Value string
	// Items are set where the value is a list.
	Items []string
	// Path is "" for the config's own file.
	Path string
	Line int
}

// defaults are the values of omitted fields. Writing one out does not count as a change.
var defaults = map[string]string{
	"multinode": "false", "disagg": "false", "dp-attn": "false",
	"ep": "1", "pp": "1", "dcp-size": "1", "pcp-size": "1",
	"spec-decoding": none, "kv-offloading": none, "additional-settings": "[]",
	"dwdp-size": "1", "power": "false", "cpu-power": "false", "require-power": "false", "worker.num-worker": "1",
}

// DefaultValue is what a setting means when it is left out, or "".
func DefaultValue(name string) string {
	return cmp.Or(defaults[name], defaults[name[strings.LastIndexByte(name, '.')+1:]])
}

// Settings lists the fields that apply to every row, unknown ones included.
// Recipe paths are left out, because recipes are compared by content.
func (c *Config) Settings() []Setting {
	if slices.ContainsFunc(c.Rows, func(row *Row) bool { return row.Recipe.Path != "" }) {
		return flatten(nil, "", c.node, "scenarios", "seq-len-configs", "srt-recipe-dir")
	}
	return flatten(nil, "", c.node, "scenarios", "seq-len-configs")
}

// Settings lists the fields of the row and of the mapping around it, unknown
// ones included, but not its workload, concurrency or recipes.
func (r *Row) Settings() []Setting {
	around := flatten(nil, "", r.group, "search-space", "isl", "osl")
	if r.Recipe.Path != "" {
		return flatten(around, "", r.node, "conc-start", "conc-end", "conc-list", "srt-recipe", "eval-srt-recipe")
	}
	return flatten(around, "", r.node, "conc-start", "conc-end", "conc-list")
}

// Range lists the row's conc-start and conc-end, and nothing if it has a list.
func (r *Row) Range() []Setting {
	if r.concList != nil {
		return nil
	}
	return []Setting{
		{Name: "conc-start", Value: strconv.Itoa(r.concStart), Line: r.node.Get("conc-start").Line},
		{Name: "conc-end", Value: strconv.Itoa(r.concEnd), Line: r.node.Get("conc-end").Line},
	}
}

// ConcLine is the line on which the row states its concurrency.
func (r *Row) ConcLine() int {
	if r.concList != nil {
		return r.node.Get("conc-list").Line
	}
	return r.node.Get("conc-start").Line
}

func flatten(settings []Setting, prefix string, node *yamldoc.Node, skip ...string) []Setting {
	for _, field := range node.Entries() {
		if field.Value.Is(yamldoc.Null) || slices.Contains(skip, field.Name) {
			continue
		}
		if field.Value.Is(yamldoc.Map) {
			settings = flatten(settings, prefix+field.Name+".", field.Value)
			continue
		}
		setting := Setting{Name: prefix + field.Name, Value: normalizedValue(field), Line: field.Value.Line}
		for _, item := range field.Value.Items {
			setting.Items = append(setting.Items, item.Canonical())
		}
		if standard := cmp.Or(defaults[setting.Name], defaults[field.Name]); standard == "" || setting.Value != standard {
			settings = append(settings, setting)
		}
	}
	return settings
}

func normalizedValue(field yamldoc.Field) string {
	if set, ok := field.Value.Bool(); ok && defaults[field.Name] == "false" {
		return strconv.FormatBool(set)
	}
	if field.Name == "dram-utilization" {
		if share, err := strconv.ParseFloat(field.Value.Text, 64); err == nil {
			return strconv.FormatFloat(share, 'f', -1, 64)
		}
	}
	return field.Value.Canonical()
}

// leaves lists every value of a mapping in a file. Unlike flatten it keeps default
// values. otherFiles maps the values that come from another file to that file.
func leaves(root *yamldoc.Node, file string, otherFiles map[*yamldoc.Node]string) []Setting {
	if len(root.Entries()) == 0 {
		return nil
	}
	return appendLeaves(nil, Setting{Path: file}, root, otherFiles)
}

func appendLeaves(settings []Setting, at Setting, node *yamldoc.Node, otherFiles map[*yamldoc.Node]string) []Setting {
	name := shortName(at.Name)
	if len(node.Fields) > 0 {
		for _, field := range node.Fields {
			at.Name = strings.TrimPrefix(name+"."+field.Name, ".")
			settings = appendLeaves(settings, at, field.Value, otherFiles)
		}
		return settings
	}
	if slices.ContainsFunc(node.Items, func(item *yamldoc.Node) bool { return item.Is(yamldoc.Map) }) {
		for i, item := range node.Items {
			at.Name = name + "[" + strconv.Itoa(i) + "]"
			settings = appendLeaves(settings, at, item, otherFiles)
		}
		return settings
	}
	at.Path = cmp.Or(otherFiles[node], at.Path)
	at.Line = node.Line
	at.Value = node.Typed()
	for _, item := range node.Items {
		at.Items = append(at.Items, item.Canonical())
	}
	return append(settings, at)
}

// shortName keeps a long name from being repeated for all that is below it.
func shortName(name string) string {
	if len(name) <= 200 {
		return name
	}
	return fmt.Sprintf("%s%.8x", words.Clip(name, 100), sha256.Sum256([]byte(name)))
}

// UnknownFields names the fields that apply to the row and that no known
// generator has. What a generator makes of them can only be estimated.
func (r *Row) UnknownFields() []string {
	var unknown []string
	for _, node := range r.mappings() {
		unknown = append(unknown, unknownFields(node)...)
	}
	return unknown
}
