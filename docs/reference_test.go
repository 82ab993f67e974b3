package docs

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"

	"sweepbot/internal/commands"
	"sweepbot/internal/pipeline"
	"sweepbot/internal/repo"
	"sweepbot/internal/report"
	"sweepbot/internal/yamldoc"
)

var update = flag.Bool("update", false, "rewrite the generated parts of the manual")

const schemaFile = "sweepbot.schema.json"

func read(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func expectFile(t *testing.T, name, want string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(name, []byte(want), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(read(t, name), want); diff != "" {
		t.Errorf("%s is out of date; run go test ./docs -update\n%s", name, diff)
	}
}

// expectPart checks the text between <!-- part --> and <!-- /part -->.
func expectPart(t *testing.T, name, part, want string) {
	t.Helper()
	start, end := "<!-- "+part+" -->\n", "\n<!-- /"+part+" -->"
	before, rest, _ := strings.Cut(read(t, name), start)
	_, after, found := strings.Cut(rest, end)
	if !found {
		t.Fatalf("%s has no part %s", name, part)
	}
	expectFile(t, name, before+start+want+end+after)
}

func TestCommandReference(t *testing.T) {
	expectPart(t, "commands.md", "forms", report.FormTable(commands.Forms))
	expectPart(t, "commands.md", "flags", report.FlagTable(commands.SweepFlags()))
}

func settingRows(prefix string, settings reflect.Value) (rows []string) {
	for _, field := range yamldoc.Fields(settings.Type()) {
		value := settings.FieldByIndex(field.Index)
		name := prefix + field.Tag.Get("yaml")
		if value.Kind() == reflect.Struct {
			rows = append(rows, settingRows(name+".", value)...)
			continue
		}
		standard, effect := "", strings.ReplaceAll(field.Tag.Get("doc"), "*", `\*`)
		if value.Kind() == reflect.Bool || !value.IsZero() {
			standard = "`" + fmt.Sprint(value) + "`"
		}
		if value.Kind() == reflect.Slice {
			standard = strings.NewReplacer("`[", "`", "]`", "`", " ", "`, `").Replace(standard)
		}
		if field.Tag.Get("required") != "" {
			standard = "needed"
		}
		if choices := field.Tag.Get("enum"); choices != "" {
			effect += " `" + strings.ReplaceAll(choices, ",", "` or `") + "`."
		}
		rows = append(rows, fmt.Sprintf("| `%s` | %s | %s |", name, standard, effect))
		if value.Kind() == reflect.Slice && field.Type.Elem().Kind() == reflect.Struct {
			rows = append(rows, settingRows(name+"[].", reflect.Zero(field.Type.Elem()))...)
		}
	}
	return rows
}

func TestSettingsReference(t *testing.T) {
	rows := settingRows("", reflect.ValueOf(repo.DefaultSettings()))
	expectPart(t, "settings.md", "settings", "| Setting | Default | Effect |\n|---|---|---|\n"+strings.Join(rows, "\n"))
}

type schema struct {
	Schema      string            `json:"$schema,omitempty"`
	Description string            `json:"description,omitempty"`
	Type        []string          `json:"type"`
	Enum        []string          `json:"enum,omitempty"`
	Items       *schema           `json:"items,omitempty"`
	Properties  map[string]schema `json:"properties,omitempty"`
	Required    []string          `json:"required,omitempty"`
	// Additional is false, or the schema of a map's values.
	Additional any `json:"additionalProperties,omitempty"`
}

// schemaOf describes what yamldoc.Decode takes for a type.
func schemaOf(kind reflect.Type) schema {
	switch kind.Kind() {
	case reflect.Pointer:
		return schemaOf(kind.Elem())
	case reflect.Bool:
		return schema{Type: []string{"boolean"}}
	case reflect.Int:
		return schema{Type: []string{"integer"}}
	case reflect.Slice:
		list := schema{Type: []string{"array"}, Items: new(schemaOf(kind.Elem()))}
		if kind.Elem().Kind() == reflect.String {
			list.Type = append(list.Type, "string")
		}
		return list
	case reflect.Map:
		values := schemaOf(kind.Elem())
		if kind.Elem() == reflect.TypeFor[string]() {
			values.Type = append(values.Type, "number", "boolean")
		}
		return schema{Type: []string{"object"}, Additional: values}
	case reflect.Struct:
		object := schema{Type: []string{"object", "null"}, Properties: map[string]schema{}, Additional: false}
		for _, field := range yamldoc.Fields(kind) {
			property := schemaOf(field.Type)
			property.Description = field.Tag.Get("doc")
			property.Enum = strings.FieldsFunc(field.Tag.Get("enum"), func(r rune) bool { return r == ',' })
			object.Properties[field.Tag.Get("yaml")] = property
			if field.Tag.Get("required") != "" {
				object.Required = append(object.Required, field.Tag.Get("yaml"))
			}
		}
		return object
	}
	// An account or a time limit is often a number.
	if kind == reflect.TypeFor[pipeline.Name]() || kind == reflect.TypeFor[pipeline.SlurmTime]() {
		return schema{Type: []string{"string", "integer"}}
	}
	return schema{Type: []string{"string"}}
}

func TestSchemaFollowsTheSettings(t *testing.T) {
	root := schemaOf(reflect.TypeFor[repo.Settings]())
	root.Schema, root.Description = "https://json-schema.org/draft/2020-12/schema", "sweepbot's settings for one repository: "+repo.SettingsPath
	text, err := json.MarshalIndent(root, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	expectFile(t, schemaFile, string(text)+"\n")
}

func TestSchemaAndDecoderAgree(t *testing.T) {
	published, err := jsonschema.NewCompiler().Compile(schemaFile)
	if err != nil {
		t.Fatal(err)
	}
	valid := map[string]bool{
		read(t, "../deploy/inferencex/sweepbot.yml"): true,
		"configs: a.yaml":           true,
		"config: [a.yaml]":          false,
		"evals: [true]":             false,
		"check: {removals: ignore}": false,
		"inputs: {a: {b: c}}":       false,
	}
	for _, example := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(read(t, "settings.md"), -1) {
		valid[example[1]] = true
	}
	for text, want := range valid {
		var value any
		if err := yaml.NewDecoder(bytes.NewBufferString(text)).Decode(&value); err != nil {
			t.Fatal(err)
		}
		_, decodeErr := repo.LoadSettings(repo.FromFiles("", map[string]string{repo.SettingsPath: text}))
		if schemaErr := published.Validate(value); (schemaErr == nil) != want || (decodeErr == nil) != want {
			t.Errorf("%s\nschema: %v\ndecoder: %v", text, schemaErr, decodeErr)
		}
	}
}
