package recipe

import (
	"errors"
	"fmt"
	"slices"

	"sweepbot/internal/words"
	"sweepbot/internal/yamldoc"
)

// The functions of this file make new mappings, and share all other values with their inputs.

func mapping(line int, fields []yamldoc.Field) *yamldoc.Node {
	return &yamldoc.Node{Kind: yamldoc.Map, Line: line, Fields: fields}
}

// overlay merges mappings recursively. Any other value of top wins, null included.
func overlay(under, top *yamldoc.Node) *yamldoc.Node { return merge(under, top, false) }

// override is overlay, except that null deletes a field.
func override(under, top *yamldoc.Node) *yamldoc.Node { return merge(under, top, true) }

func merge(under, top *yamldoc.Node, nullDeletes bool) *yamldoc.Node {
	if !under.Is(yamldoc.Map) || !top.Is(yamldoc.Map) {
		return top
	}
	// Look-ups go through maps, as a mapping can have very many fields.
	below := make(map[string]*yamldoc.Node, len(under.Fields))
	for _, field := range under.Fields {
		below[field.Name] = field.Value
	}
	fields := make([]yamldoc.Field, 0, len(under.Fields)+len(top.Fields))
	for _, field := range top.Fields {
		if !nullDeletes || !field.Value.Is(yamldoc.Null) {
			field.Value = merge(below[field.Name], field.Value, nullDeletes)
			fields = append(fields, field)
		}
		delete(below, field.Name)
	}
	for _, field := range under.Fields {
		if below[field.Name] != nil {
			fields = append(fields, field)
		}
	}
	return mapping(top.Line, fields)
}

// zipLength is how many variants a zip group has. Each list in it is a column.
func zipLength(group *yamldoc.Node) (int, error) {
	lengths := columnLengths(group)
	if lengths == nil || slices.Contains(lengths, 0) {
		return 0, errors.New("needs at least one list, and no empty one")
	}
	slices.Sort(lengths)
	longer := slices.DeleteFunc(slices.Compact(lengths), func(length int) bool { return length == 1 })
	switch len(longer) {
	case 0:
		return 1, nil
	case 1:
		return longer[0], nil
	}
	return 0, fmt.Errorf("has lists of %s items; give each the same number, or one", words.Join(longer, " and "))
}

func columnLengths(group *yamldoc.Node) []int {
	var lengths []int
	for _, field := range group.Fields {
		if field.Value.Is(yamldoc.List) {
			lengths = append(lengths, len(field.Value.Items))
		}
		lengths = append(lengths, columnLengths(field.Value)...)
	}
	return lengths
}

// zipSlice takes one item of each column. A column of one item serves all.
func zipSlice(node *yamldoc.Node, index int) *yamldoc.Node {
	if node.Is(yamldoc.List) {
		return node.Items[min(index, len(node.Items)-1)]
	}
	if !node.Is(yamldoc.Map) {
		return node
	}
	fields := slices.Clone(node.Fields)
	for i := range fields {
		fields[i].Value = zipSlice(fields[i].Value, index)
	}
	return mapping(node.Line, fields)
}

func withoutNulls(node *yamldoc.Node) *yamldoc.Node {
	if !node.Is(yamldoc.Map) {
		return node
	}
	var fields []yamldoc.Field
	for _, field := range node.Fields {
		if !field.Value.Is(yamldoc.Null) {
			field.Value = withoutNulls(field.Value)
			fields = append(fields, field)
		}
	}
	return mapping(node.Line, fields)
}
