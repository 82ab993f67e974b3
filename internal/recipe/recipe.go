// Package recipe resolves srt-slurm recipes: it merges a file over its shared
// blocks, makes its variants, and finds those that fit a point. It reads no file.
package recipe

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"sweepbot/internal/words"
	"sweepbot/internal/yamldoc"
)

// The top-level blocks of a bundle.
const (
	base           = "base"
	overridePrefix = "override_"
	zipPrefix      = "zip_override_"
)

// MaxWeight bounds all the variants that one selection makes. See Weight.
const MaxWeight = 16 << 20

// Weight is about the memory that a recipe takes once its values are listed.
func Weight(recipe *yamldoc.Node) int {
	const perValue = 128
	weight := 0
	for node := range recipe.Walk {
		weight += perValue + len(node.Text)
		for _, field := range node.Fields {
			weight += len(field.Name)
		}
	}
	return weight
}

// Variant is one whole recipe.
type Variant struct {
	// Name is the selector that picks it, and "" for a plain recipe.
	Name string
	Root *yamldoc.Node
}

var (
	selectorForm = regexp.MustCompile(`^(base|override_[\w-]+|zip_override_[\w-]+\[\d+])$`)
	zipSelector  = regexp.MustCompile(`^(zip_override_[\w-]+)\[(\d+)]$`)
)

// Variants merges a file over shared blocks, later ones winning, and makes the
// variants that a selector picks. With none, that is all but the base.
func Variants(file *yamldoc.Node, selector string, shared ...*yamldoc.Node) ([]Variant, error) {
	if !file.Is(yamldoc.Map) {
		return nil, fmt.Errorf("a recipe must be a mapping, but this is %s", file.Kind)
	}
	if again := file.FirstRepeated(); again != nil {
		return nil, fmt.Errorf("%s is written twice, the second time on line %d; keep one", again.Name, again.Line)
	}
	var under *yamldoc.Node
	for _, block := range shared {
		if block.Is(yamldoc.Map) {
			under = overlay(under, block)
		}
	}
	if file.Get(base) == nil {
		if selector != "" {
			return nil, fmt.Errorf("it has no base and so no variants; drop :%s", selector)
		}
		root := overlay(under, file)
		if Weight(root) > MaxWeight {
			return nil, ErrTooLarge
		}
		return []Variant{{Root: root}}, nil
	}
	if !file.Get(base).Is(yamldoc.Map) {
		return nil, fmt.Errorf("base must be a mapping, but is %s", file.Get(base).Kind)
	}
	b := &bundle{file: file, base: overlay(under, file.Get(base))}
	b.baseWeight = Weight(b.base)
	if schema := file.Get("schema"); schema != nil {
		b.schema = mapping(file.Line, []yamldoc.Field{{Name: "schema", Value: schema}})
		b.baseWeight += Weight(schema)
	}
	if selector == "" {
		return b.all()
	}
	return b.selected(selector)
}

// bundle is a file with a base, which is already merged over the shared blocks.
type bundle struct {
	file, base *yamldoc.Node
	// schema is a mapping with just that field, or nil.
	schema *yamldoc.Node
	// weight is that of the variants made so far.
	baseWeight, weight int
}

func (b *bundle) all() ([]Variant, error) {
	var all []Variant
	for _, block := range b.file.Fields {
		if !isVariantBlock(block.Name) {
			continue
		}
		length, err := variantCount(block)
		if err != nil {
			return nil, err
		}
		for index := range length {
			variant, err := b.variant(block, index)
			if err != nil {
				return nil, err
			}
			all = append(all, variant)
		}
	}
	if all == nil {
		return nil, errors.New("it has only a base; select that with :base")
	}
	return all, nil
}

// ErrTooLarge marks a selection past MaxWeight.
var ErrTooLarge = fmt.Errorf("it resolves to more than %d MiB, the most that sweepbot reads; split it, or select one variant", MaxWeight>>20)

func isVariantBlock(name string) bool {
	return strings.HasPrefix(name, overridePrefix) || strings.HasPrefix(name, zipPrefix)
}

func (b *bundle) selected(selector string) ([]Variant, error) {
	if !selectorForm.MatchString(selector) {
		return nil, fmt.Errorf("%q is not a selector; write base, override_NAME or zip_override_NAME[0]", words.Clip(selector, 100))
	}
	name, index := selector, 0
	if m := zipSelector.FindStringSubmatch(selector); m != nil {
		name = m[1]
		index, _ = strconv.Atoi(m[2]) // One that is too large is out of range below.
	}
	block := yamldoc.Field{Name: name, Value: b.file.Get(name)}
	if block.Value == nil {
		return nil, fmt.Errorf("it has no %s%s", name, words.Hint(name, b.blockNames()))
	}
	length, err := variantCount(block)
	if err != nil {
		return nil, err
	}
	if index >= length {
		return nil, fmt.Errorf("%s has only %s; select one from [0] to [%d]", name, words.Count(length, "variant"), length-1)
	}
	variant, err := b.variant(block, index)
	return []Variant{variant}, err
}

func (b *bundle) blockNames() []string {
	var names []string
	for _, block := range b.file.Fields {
		if isVariantBlock(block.Name) {
			names = append(names, block.Name)
		}
	}
	return names
}

// variantCount is how many variants a block has.
func variantCount(block yamldoc.Field) (int, error) {
	if !block.Value.Is(yamldoc.Map) {
		return 0, fmt.Errorf("%s must be a mapping, but is %s; write {} for one that changes nothing", block.Name, block.Value.Kind)
	}
	if !strings.HasPrefix(block.Name, zipPrefix) {
		return 1, nil
	}
	length, err := zipLength(block.Value)
	if err != nil {
		return 0, fmt.Errorf("%s %w", block.Name, err)
	}
	return length, nil
}

// variant makes one of a block's variants. It has the bundle's schema, unless it has its own.
func (b *bundle) variant(block yamldoc.Field, index int) (Variant, error) {
	v := Variant{Name: block.Name, Root: b.base}
	top := block.Value
	if strings.HasPrefix(block.Name, zipPrefix) {
		v.Name = fmt.Sprintf("%s[%d]", block.Name, index)
		top = zipSlice(top, index)
	}
	b.weight += b.baseWeight + Weight(top)
	if b.weight > MaxWeight {
		return Variant{}, ErrTooLarge
	}
	if block.Name != base {
		v.Root = override(b.base, top)
	}
	if top != block.Value {
		v.Root = withoutNulls(v.Root)
	}
	if b.schema != nil {
		v.Root = overlay(b.schema, v.Root)
	}
	return v, nil
}
