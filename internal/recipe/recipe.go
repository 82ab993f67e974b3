// Package recipe resolves srt-slurm recipes: it lays a file over its shared
// blocks, makes its variants, and finds those that fit a point. It reads no file.
package recipe

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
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

// maxVariants bounds one file. The largest real one has under a hundred.
const maxVariants = 2000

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

// Variants lays a file over shared blocks, later ones winning, and makes the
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
			under = layOver(under, block)
		}
	}
	if file.Get(base) == nil {
		if selector != "" {
			return nil, fmt.Errorf("it has no base and so no variants; drop :%s", selector)
		}
		return []Variant{{Root: layOver(under, file)}}, nil
	}
	if !file.Get(base).Is(yamldoc.Map) {
		return nil, fmt.Errorf("base must be a mapping, but is %s", file.Get(base).Kind)
	}
	b := bundle{file: file, base: layOver(under, file.Get(base))}
	if selector == "" {
		return b.all()
	}
	return b.selected(selector)
}

// bundle is a file with a base, which already lies over the shared blocks.
type bundle struct{ file, base *yamldoc.Node }

func (b bundle) all() ([]Variant, error) {
	var all []Variant
	for _, block := range b.file.Fields {
		if !isVariantBlock(block.Name) {
			continue
		}
		variants, err := b.block(block.Name)
		if err != nil {
			return nil, err
		}
		all = append(all, variants...)
		if len(all) > maxVariants {
			return nil, errTooManyVariants
		}
	}
	if all == nil {
		return nil, errors.New("it has only a base; select that with :base")
	}
	return all, nil
}

var errTooManyVariants = fmt.Errorf("it has more than %d variants, the most that sweepbot reads; split it", maxVariants)

func isVariantBlock(name string) bool {
	return strings.HasPrefix(name, overridePrefix) || strings.HasPrefix(name, zipPrefix)
}

func (b bundle) selected(selector string) ([]Variant, error) {
	if !selectorForm.MatchString(selector) {
		return nil, fmt.Errorf("%q is no selector; write base, override_NAME or zip_override_NAME[0]", words.Clip(selector, 100))
	}
	if selector == base {
		return []Variant{b.variant(base, b.base)}, nil
	}
	name, index := selector, 0
	if m := zipSelector.FindStringSubmatch(selector); m != nil {
		name = m[1]
		index, _ = strconv.Atoi(m[2]) // One that is too large is out of range below.
	}
	if b.file.Get(name) == nil {
		return nil, fmt.Errorf("it has no %s%s", name, words.Hint(name, b.blockNames()))
	}
	variants, err := b.block(name)
	if err != nil {
		return nil, err
	}
	if index >= len(variants) {
		return nil, fmt.Errorf("%s has only %s; select one from [0] to [%d]", name, words.Count(len(variants), "variant"), len(variants)-1)
	}
	return variants[index : index+1], nil
}

func (b bundle) blockNames() []string {
	var names []string
	for _, block := range b.file.Fields {
		if isVariantBlock(block.Name) {
			names = append(names, block.Name)
		}
	}
	return names
}

// block makes the variants of one override or zip group.
func (b bundle) block(name string) ([]Variant, error) {
	block := b.file.Get(name)
	if !block.Is(yamldoc.Map) {
		return nil, fmt.Errorf("%s must be a mapping, but is %s; write {} for one that changes nothing", name, block.Kind)
	}
	if !strings.HasPrefix(name, zipPrefix) {
		return []Variant{b.variant(name, override(b.base, block))}, nil
	}
	length, err := zipLength(block)
	if err != nil {
		return nil, fmt.Errorf("%s %w", name, err)
	}
	if length > maxVariants {
		return nil, errTooManyVariants
	}
	variants := make([]Variant, length)
	for i := range variants {
		root := withoutNulls(override(b.base, zipSlice(block, i)))
		variants[i] = b.variant(fmt.Sprintf("%s[%d]", name, i), root)
	}
	return variants, nil
}

// variant gives a recipe the bundle's schema, unless it has its own.
func (b bundle) variant(name string, root *yamldoc.Node) Variant {
	at := slices.IndexFunc(b.file.Fields, func(field yamldoc.Field) bool { return field.Name == "schema" })
	if at >= 0 {
		root = layOver(mapping(root.Line, b.file.Fields[at:at+1]), root)
	}
	return Variant{name, root}
}
