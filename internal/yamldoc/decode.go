package yamldoc

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"sweepbot/internal/words"
)

// Validator is a decoded value that has rules beyond its type.
type Validator interface {
	Validate() error
}

// Decode fills the struct that target points to from its `yaml` tags. Unlike
// the library's decoder it names the line and the nearest valid field in words
// meant for users. Absent and null values keep what target holds, a lone
// scalar reads as a list of one, an `enum` tag lists a field's choices, and a
// `required` tag refuses its absence.
func Decode(path string, node *Node, target any) *Error {
	return decoder{path}.value("", node, reflect.ValueOf(target).Elem())
}

type decoder struct{ path string }

func (d decoder) value(name string, node *Node, out reflect.Value) *Error {
	if node.Is(Null) {
		return nil
	}
	if len(node.Repeated) > 0 {
		again := node.Repeated[0]
		return Errorf(d.path, again.Line, "%q is written twice; keep one", again.Name)
	}
	if out.Kind() == reflect.Pointer {
		out.Set(reflect.New(out.Type().Elem()))
		out = out.Elem()
	}
	if err := d.fill(name, node, out); err != nil {
		return err
	}
	if validator, ok := reflect.TypeAssert[Validator](out); ok {
		if err := validator.Validate(); err != nil {
			return Errorf(d.path, node.Line, "%s: %v", cmp.Or(name, "the file"), err)
		}
	}
	return nil
}

func (d decoder) fill(name string, node *Node, out reflect.Value) *Error {
	switch out.Kind() {
	case reflect.String:
		if !node.IsScalar() {
			return d.wrongKind(name, node, String)
		}
		out.SetString(node.Text)
		return nil
	case reflect.Bool:
		value, ok := node.Bool()
		if !ok {
			return d.wrongKind(name, node, Bool)
		}
		out.SetBool(value)
		return nil
	case reflect.Int:
		value, ok := node.Int()
		if !ok {
			return d.wrongKind(name, node, Int)
		}
		out.SetInt(int64(value))
		return nil
	case reflect.Slice:
		if node.Is(Map) {
			return d.wrongKind(name, node, List)
		}
		return d.list(name, node, out)
	}
	if !node.Is(Map) {
		return d.wrongKind(name, node, Map)
	}
	if out.Kind() == reflect.Map {
		return d.mapping(name, node, out)
	}
	return d.structure(name, node, out)
}

func (d decoder) wrongKind(name string, node *Node, want Kind) *Error {
	return Errorf(d.path, node.Line, "%s must be %s, but is %s", cmp.Or(name, "the file"), want, node.Kind)
}

func (d decoder) list(name string, node *Node, out reflect.Value) *Error {
	items := node.Items
	if node.IsScalar() {
		items = []*Node{node}
	}
	out.Set(reflect.MakeSlice(out.Type(), len(items), len(items)))
	for i, item := range items {
		if item.Is(Null) {
			return Errorf(d.path, item.Line, "%s has an empty item; remove it", name)
		}
		if err := d.value(name, item, out.Index(i)); err != nil {
			return err
		}
	}
	return nil
}

func (d decoder) mapping(name string, node *Node, out reflect.Value) *Error {
	out.Set(reflect.MakeMap(out.Type()))
	for _, field := range node.Fields {
		item := reflect.New(out.Type().Elem()).Elem()
		if field.Value.Is(Null) {
			return Errorf(d.path, field.Line, "%s has no value; give it one or remove it", join(name, field.Name))
		}
		if err := d.value(join(name, field.Name), field.Value, item); err != nil {
			return err
		}
		out.SetMapIndex(reflect.ValueOf(field.Name), item)
	}
	return nil
}

func (d decoder) structure(name string, node *Node, out reflect.Value) *Error {
	fields := Fields(out.Type())
	known := make([]string, len(fields))
	for i, field := range fields {
		known[i] = field.Tag.Get("yaml")
	}
	for _, field := range node.Fields {
		i := slices.Index(known, field.Name)
		if i < 0 || field.Name == "" {
			return Errorf(d.path, field.Line, "unknown field %q%s", join(name, field.Name), words.Hint(field.Name, known))
		}
		if err := d.value(join(name, field.Name), field.Value, out.FieldByIndex(fields[i].Index)); err != nil {
			return err
		}
		enum, limited := fields[i].Tag.Lookup("enum")
		if choices := strings.Split(enum, ","); limited && field.Value.IsScalar() && !slices.Contains(choices, field.Value.Text) {
			return Errorf(d.path, field.Line, "%s cannot be %q%s", join(name, field.Name), field.Value.Text, words.Hint(field.Value.Text, choices))
		}
	}
	for i, field := range fields {
		if field.Tag.Get("required") != "" && node.Get(known[i]).Is(Null) {
			return Errorf(d.path, node.Line, "%s is missing. %s", join(name, known[i]), field.Tag.Get("doc"))
		}
	}
	return nil
}

// Fields are those that Decode fills in a struct, with an embedded struct's in its place.
func Fields(structure reflect.Type) []reflect.StructField {
	return slices.DeleteFunc(reflect.VisibleFields(structure), func(field reflect.StructField) bool { return field.Anonymous })
}

func join(parent, name string) string {
	if parent == "" {
		return name
	}
	return parent + "." + name
}
