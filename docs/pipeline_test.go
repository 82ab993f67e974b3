package docs

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"

	"sweepbot/internal/pipeline"
)

const (
	profilesSchema = "pipeline.schema.json"
	profilesPage   = "pipeline-reference.md"
)

func TestProfilesReference(t *testing.T) {
	const header = "| Field | Default | Effect |\n|---|---|---|\n"
	table := func(part string, rows []string) { expectPart(t, profilesPage, part, header+strings.Join(rows, "\n")) }
	file := pipeline.Defaults()
	table("file", slices.Concat(settingRows("source.", reflect.ValueOf(file.Source)), settingRows("ci.", reflect.ValueOf(file.CI))))
	isOfStages := func(row string) bool { return strings.HasPrefix(row, "| `stages.") }
	table("cluster", slices.DeleteFunc(settingRows("", reflect.ValueOf(pipeline.DefaultCluster())), isOfStages))
	// The page says once what every stage takes.
	common := regexp.MustCompile("\\.(runner|timeout)` \\|  \\|")
	table("stages", slices.DeleteFunc(settingRows("", reflect.ValueOf(file.Stages)), common.MatchString))

	rows := []string{"| Variable | Default | Effect |", "|---|---|---|"}
	for _, v := range pipeline.VariableTable {
		rows = append(rows, strings.ReplaceAll(fmt.Sprintf("| `%s` | `%s` | %s |", v.Name, v.Default, v.Help), "``", ""))
	}
	expectPart(t, profilesPage, "variables", strings.Join(rows, "\n"))
}

func TestSchemaFollowsTheProfiles(t *testing.T) {
	root := schemaOf(reflect.TypeFor[pipeline.File]())
	root.Schema, root.Description = "https://json-schema.org/draft/2020-12/schema", "The cluster profiles of sweepbot's multi-node pipeline"
	text, err := json.MarshalIndent(root, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	expectFile(t, profilesSchema, string(text)+"\n")
}

func TestProfilesSchemaAndReaderAgree(t *testing.T) {
	published, err := jsonschema.NewCompiler().Compile(profilesSchema)
	if err != nil {
		t.Fatal(err)
	}
	example := read(t, "../examples/pipeline/clusters.yml")
	anotherGPU := regexp.MustCompile("(?s)```yaml\n(  GB400:.*?)```").FindStringSubmatch(read(t, "pipeline.md"))[1]
	for text, want := range map[string]bool{
		example:              true,
		example + anotherGPU: true,
		strings.Replace(example, "account: perf", "account: 4711", 1):   true,
		strings.Replace(example, "partition: batch", "queue: batch", 1): false,
		strings.Replace(example, "    storage: /lustre/perf\n", "", 1):  false,
		strings.Replace(example, "kerberos", "telnet", 1):               false,
	} {
		var value any
		name := filepath.Join(t.TempDir(), "clusters.yml")
		if err := yaml.Unmarshal([]byte(text), &value); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		_, readErr := pipeline.Load(name)
		if schemaErr := published.Validate(value); (schemaErr == nil) != want || (readErr == nil) != want {
			t.Errorf("%s\nschema: %v\nreader: %v", text, schemaErr, readErr)
		}
	}
}
