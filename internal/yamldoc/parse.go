package yamldoc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v4"
)

// Limits on one document, counted with its aliases written out. The largest
// real config has about 30,000 values, 350 KB of text and 9 levels.
const (
	MaxValues = 1_000_000
	MaxText   = 32 << 20
	MaxDepth  = 100
)

// MaxMarks bounds the punctuation marks that can start a value, of which the largest real
// file has 14,000. The parser builds all values, at some 400 bytes each, before
// they can be counted.
const MaxMarks = 200_000

// IsTooDense reports whether a text is past MaxMarks. Such a text should not be parsed in parts either.
func IsTooDense[T string | []byte](text T) bool {
	marks := 0
	for i := 0; i < len(text) && len(text) > MaxMarks; i++ {
		switch text[i] {
		case ',', ':', '?', '[', '{':
			marks++
		case '-':
			// Within a word it is a hyphen.
			if i+1 == len(text) || text[i+1] <= ' ' || text[i+1] > '~' {
				marks++
			}
		}
	}
	return marks > MaxMarks
}

var conflictMarker = regexp.MustCompile(`(?m)^(<{7}|>{7}) `)

// Parse reads a file's one document. An empty file gives a Null node.
func Parse(path string, data []byte) (*Node, *Error) { return ParseAt(path, 1, data) }

// ParseLiteral is Parse for a file of sweepbot's own, in which 0123 and 12.10 are names: each scalar but null is the text that was typed.
func ParseLiteral(path string, data []byte) (*Node, *Error) {
	return builder{path: path, literal: true}.parse(data)
}

// ParseAt reads a part of a file that starts on the given line.
func ParseAt(path string, line int, data []byte) (*Node, *Error) {
	node, err := builder{path: path, offset: line - 1}.parse(data)
	if err != nil && err.Line > 0 {
		err.Line += line - 1
	}
	return node, err
}

func (b builder) parse(data []byte) (*Node, *Error) {
	path := b.path
	if IsTooDense(data) {
		return nil, Errorf(path, 0, "the file has more than %d commas, colons, dashes and brackets, the most that sweepbot reads; split it", MaxMarks)
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	var document, next yaml.Node
	switch err := decoder.Decode(&document); {
	case errors.Is(err, io.EOF):
		return &Node{Line: b.offset + 1}, nil
	case err != nil:
		return nil, syntaxError(path, data, err)
	}
	switch err := decoder.Decode(&next); {
	case err == nil:
		return nil, Errorf(path, next.Line, "a second YAML document starts here; remove the --- line")
	case !errors.Is(err, io.EOF):
		return nil, syntaxError(path, data, err)
	}
	b.anchored = map[*yaml.Node]*built{}
	root, err := b.build(document.Content[0], 1)
	return root.node, err
}

func syntaxError(path string, data []byte, err error) *Error {
	lineAt := func(offset int) int { return 1 + bytes.Count(data[:min(offset, len(data))], []byte("\n")) }
	if marker := conflictMarker.FindIndex(data); marker != nil {
		return Errorf(path, lineAt(marker[0]), "not valid YAML: a merge conflict marker is left here; resolve the conflict")
	}
	load, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return Errorf(path, 0, "not valid YAML: %v", err)
	}
	if load.Stage == yaml.ReaderStage {
		return Errorf(path, lineAt(load.Mark.Index), "not valid YAML: %s; save the file as UTF-8", load.Message)
	}
	message := load.Message
	if start := load.ContextMark.Line; load.ContextMsg != "" && start != load.Mark.Line {
		message += fmt.Sprintf(" (%s that starts on line %d)", load.ContextMsg, start)
	}
	return Errorf(path, load.Mark.Line, "not valid YAML: %s", message)
}

// built is a node with the size that it has when its aliases are expanded.
type built struct {
	node                 *Node
	values, text, height int
}

func (b *built) add(child built) {
	b.values += child.values
	b.text += child.text
	b.height = max(b.height, child.height+1)
}

type builder struct {
	path string
	// offset is added to the lines of nodes.
	offset  int
	literal bool
	// anchored holds nil for a node that is still being built.
	anchored map[*yaml.Node]*built
}

func (b *builder) build(raw *yaml.Node, depth int) (built, *Error) {
	if raw.Kind == yaml.AliasNode {
		return b.alias(raw, depth)
	}
	if depth > MaxDepth {
		return built{}, b.tooDeep(raw)
	}
	if raw.Anchor != "" {
		b.anchored[raw] = nil
	}
	out := built{node: &Node{Line: b.offset + raw.Line}, values: 1, text: len(raw.Value)}
	children := make([]*Node, len(raw.Content))
	for i, content := range raw.Content {
		child, err := b.build(content, depth+1)
		if err != nil {
			return built{}, err
		}
		children[i] = child.node
		out.add(child)
		if out.values > MaxValues || out.text > MaxText {
			return built{}, Errorf(b.path, content.Line,
				"the file expands to more than %d values or %d MiB; use fewer nested aliases", MaxValues, MaxText>>20)
		}
	}
	out.node.Size = out.values + out.text
	switch raw.Kind {
	case yaml.SequenceNode:
		out.node.Kind, out.node.Items = List, children
	case yaml.MappingNode:
		if err := b.fill(out.node, raw, children); err != nil {
			return built{}, err
		}
	default:
		out.node.Kind, out.node.Text = resolveScalar(raw)
		if b.literal && out.node.Kind != Null {
			out.node.Kind, out.node.Text = String, raw.Value
		}
	}
	if raw.Anchor != "" {
		b.anchored[raw] = new(out)
	}
	return out, nil
}

func (b *builder) alias(raw *yaml.Node, depth int) (built, *Error) {
	target := b.anchored[raw.Alias]
	if target == nil {
		return built{}, Errorf(b.path, raw.Line, "the alias *%s is inside the value that it names", raw.Value)
	}
	if depth+target.height > MaxDepth {
		return built{}, b.tooDeep(raw)
	}
	return *target, nil
}

func (b *builder) tooDeep(raw *yaml.Node) *Error {
	return Errorf(b.path, raw.Line, "values are nested more than %d levels deep", MaxDepth)
}

// fill sets a mapping's fields from its keys and values. Merged fields come
// first; a field written out wins over them, and so does an earlier merge source.
func (b *builder) fill(node *Node, raw *yaml.Node, children []*Node) *Error {
	node.Kind = Map
	var merged, own []Field
	for i := 0; i < len(children); i += 2 {
		key, value := raw.Content[i], children[i+1]
		switch {
		case children[i].Is(List) || children[i].Is(Map):
			return Errorf(b.path, key.Line, "a field's name must be plain text; check the brackets on this line")
		case key.Kind == yaml.AliasNode:
			own = append(own, Field{children[i].Text, b.offset + key.Line, value})
		case key.ShortTag() != "!!merge":
			own = append(own, Field{key.Value, b.offset + key.Line, value})
		default:
			sources := value.Items
			if !value.Is(List) {
				sources = []*Node{value}
			}
			for _, source := range slices.Backward(sources) {
				if !source.Is(Map) {
					return Errorf(b.path, key.Line, "<< merges mappings, but this is %s", source.Kind)
				}
				merged = append(merged, source.Fields...)
			}
		}
	}
	type place struct {
		index int
		own   bool
	}
	seen := make(map[string]place, len(own))
	node.Fields = make([]Field, 0, len(own))
	for i, field := range append(merged, own...) {
		at, ok := seen[field.Name]
		if ok {
			node.Fields[at.index] = field
		} else {
			at.index = len(node.Fields)
			node.Fields = append(node.Fields, field)
		}
		if at.own {
			node.Repeated = append(node.Repeated, field)
		}
		seen[field.Name] = place{at.index, i >= len(merged)}
	}
	return nil
}
