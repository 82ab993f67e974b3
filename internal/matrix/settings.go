package matrix

import (
	"slices"
	"strconv"

	"sweepbot/internal/yamldoc"
)

// Setting is one field of a config in a form that compares by meaning.
type Setting struct {
	// Name is the field's path, such as "image" or "prefill.tp".
	Name  string
	Value string
	// Items are set where the value is a list.
	Items []string
	Line  int
}

// Writing one of these out changes nothing.
var defaults = map[string]string{
	"multinode": "false", "disagg": "false", "dp-attn": "false",
	"ep": "1", "pp": "1", "dcp-size": "1", "pcp-size": "1",
	"spec-decoding": none, "kv-offloading": none, "additional-settings": "[]",
}

// DefaultValue is what a setting means when it is left out, or "".
func DefaultValue(name string) string {
	for i := len(name) - 1; i >= 0; i-- {
		if name[i] == '.' {
			return defaults[name[i+1:]]
		}
	}
	return defaults[name]
}

// Settings lists the fields that hold for every row, unknown ones included.
func (c *Config) Settings() []Setting {
	return flatten(nil, "", c.node, "scenarios", "seq-len-configs")
}

// UnknownScenarios lists the scenarios that cannot be expanded into points.
func (c *Config) UnknownScenarios() []Setting {
	return flatten(nil, "scenarios.", c.node.Get("scenarios"), Scenarios...)
}

// Settings lists the fields of the row and of the mapping around it, unknown
// ones included, but not its workload or concurrency.
func (r *Row) Settings() []Setting {
	around := flatten(nil, "", r.group, "search-space", "isl", "osl")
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
		setting := Setting{Name: prefix + field.Name, Value: meaning(field), Line: field.Value.Line}
		for _, item := range field.Value.Items {
			setting.Items = append(setting.Items, item.Canonical())
		}
		if standard, ok := defaults[field.Name]; !ok || setting.Value != standard {
			settings = append(settings, setting)
		}
	}
	return settings
}

func meaning(field yamldoc.Field) string {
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

// UnknownFields names the fields that bear on the row and that no known
// generator has. What a generator makes of them can only be estimated.
func (r *Row) UnknownFields() []string {
	var unknown []string
	for _, node := range []*yamldoc.Node{r.Config.node, r.Config.node.Get("scenarios"), r.group, r.node, r.node.Get("prefill"), r.node.Get("decode")} {
		for _, field := range node.Entries() {
			if !slices.Contains(knownFields, field.Name) {
				unknown = append(unknown, field.Name)
			}
		}
	}
	return unknown
}
