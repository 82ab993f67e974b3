package diffscan_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"sweepbot/internal/diffscan"
	"sweepbot/internal/matrix"
)

// recordedEdit is a line of testdata/edits.jsonl: a made-up edit, and the points
// that it changes, as recorded by running each job in bash with logging stubs.
// The first line has the repository that the others lay their base over.
type recordedEdit struct {
	Name string
	// A nil text deletes a file.
	Base, Head map[string]*string
	Keys       []string
	Points     [][2]json.RawMessage
}

func readRecordedEdits(t *testing.T) []recordedEdit {
	t.Helper()
	return readEdits(t, "testdata/edits.jsonl")
}

func readEdits(t *testing.T, name string) []recordedEdit {
	t.Helper()
	content, err := os.ReadFile(name)
	check(t, err)
	var all []recordedEdit
	for line := range strings.Lines(string(content)) {
		var edit recordedEdit
		check(t, json.Unmarshal([]byte(line), &edit))
		all = append(all, edit)
	}
	return all
}

func (f files) under(layer map[string]*string) files {
	tree := files{}
	maps.Copy(tree, f)
	for name, text := range layer {
		if text == nil {
			delete(tree, name)
		} else {
			tree[name] = strings.Replace(*text, "symlink:", "-> ", 1)
		}
	}
	return tree
}

func pointName(point matrix.Point) string { return fmt.Sprint(point.Config.Key, " ", point.Conc) }

func pointNames(keys ...[]diffscan.Key) []string {
	var names []string
	for _, key := range slices.Concat(keys...) {
		for _, point := range key.Points() {
			names = append(names, pointName(point))
		}
	}
	return names
}

// reused lists the points whose results from before a change would be taken to hold after it.
func reused(t *testing.T, base, head files) []string {
	t.Helper()
	own := func(impact *diffscan.Impact) map[string]string {
		found, err := impact.Fingerprints(allPoints(impact))
		check(t, err)
		byName := map[string]string{}
		for point, fingerprint := range found {
			byName[pointName(point)] = fingerprint.Own
		}
		return byName
	}
	before, after := own(scan(t, base, base)), own(scan(t, base, head))
	maps.DeleteFunc(after, func(name, fingerprint string) bool { return before[name] != fingerprint })
	return slices.Sorted(maps.Keys(after))
}

func TestRecordedEdits(t *testing.T) {
	all := readRecordedEdits(t)
	for _, edit := range all[1:] {
		t.Run(edit.Name, func(t *testing.T) {
			base := files{}.under(all[0].Base).under(edit.Base)
			head := base.under(edit.Head)
			impact := scan(t, base, head)
			named, holding := pointNames(impact.Direct, impact.Advisory), reused(t, base, head)
			for _, point := range edit.Points {
				name := strings.Trim(string(point[0]), `"`) + " " + string(point[1])
				if !slices.Contains(named, name) {
					t.Errorf("%s changes, but the scan gives %q", name, summary(impact))
				}
				if slices.Contains(holding, name) {
					t.Errorf("%s changes, but keeps its fingerprint", name)
				}
			}
			if edit.Points != nil && len(edit.Points) == 0 && (summary(impact) != nil || len(holding) != len(allPoints(impact))) {
				t.Errorf("nothing changes, but the scan gives %q and only %q hold", summary(impact), holding)
			}
			checkClass(t, edit, impact)
		})
	}
}

// These edits have only their keys. Those of scripts were run in bash too, and those of workflows are model-labelled.
func TestMoreEdits(t *testing.T) {
	start := files{}.under(readRecordedEdits(t)[0].Base)
	for _, edit := range readEdits(t, "testdata/more_edits.jsonl") {
		t.Run(edit.Name, func(t *testing.T) {
			base := start.under(edit.Base)
			head := base.under(edit.Head)
			impact, holding := scan(t, base, head), reused(t, base, head)
			named := slices.Concat(impact.Direct, impact.Advisory)
			for _, name := range edit.Keys {
				at := slices.IndexFunc(named, func(key diffscan.Key) bool { return key.Name == name })
				if at < 0 {
					t.Fatalf("%s changes, but the scan gives %q", name, summary(impact))
				}
				if points := pointNames(named[at : at+1]); points != nil && !slices.ContainsFunc(points, func(p string) bool { return !slices.Contains(holding, p) }) {
					t.Errorf("%s changes, but keeps its fingerprints", name)
				}
			}
			for _, key := range impact.Direct {
				if !slices.Contains(edit.Keys, key.Name) {
					t.Errorf("%s does not change, but the scan gives %q", key.Name, summary(impact))
				}
			}
		})
	}
}

// checkClass demands that the keys are direct if they are of one model, and that no other key is.
func checkClass(t *testing.T, edit recordedEdit, impact *diffscan.Impact) {
	t.Helper()
	var direct, models []string
	for _, key := range impact.Direct {
		direct = append(direct, key.Name)
		if !slices.Contains(edit.Keys, key.Name) {
			t.Errorf("%s does not change, but the scan gives %q", key.Name, summary(impact))
		}
	}
	for _, key := range edit.Keys {
		models = append(models, impact.Head.Config(key).ModelPrefix)
	}
	if len(slices.Compact(models)) == 1 && len(direct) != len(edit.Keys) {
		t.Errorf("only %q change, but the scan gives %q", edit.Keys, summary(impact))
	}
}
