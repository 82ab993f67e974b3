package diffscan_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestMissingScripts(t *testing.T) {
	gone := []string{"heron [8] " + heronMTP}
	for name, c := range map[string]struct {
		changes []change
		want    []string
	}{
		"nothing missing":              {},
		"every launcher lacks it":      {edits(remove(heronMTP), write(west, "-> launch_h200-east.sh")), gone},
		"launcher hands on to another": {edits(remove(heronMTP)), gone},
		"guard that exits": {
			edits(remove(heronMTP), remove(west), replace(east, "PROXY", "[ -f \"$SCRIPT\" ] || { echo missing; exit 1; }\nPROXY")), gone,
		},
		"one launcher has a script":    {changes: edits(remove(heronMTP), write(west, "bash "+heron+"\n"))},
		"no launchers":                 {changes: edits(remove(heronMTP), remove(east), remove(west))},
		"branch that may not be taken": {changes: edits(remove(heronMTP), replace(east, "srun", "sinfo && srun"))},
		"launcher may end before":      {changes: edits(remove(heronMTP), replace(east, "PROXY", "if cached; then exit 0; fi\nPROXY"))},
		"launcher writes the script":   {changes: edits(remove(heronMTP), replace(east, "PROXY", "generate > \"$SCRIPT\"\nPROXY"))},
		"launcher fetches the script":  {changes: edits(remove(heronMTP), replace(east, "PROXY", "curl -o \"$SCRIPT\" \"$URL\"\nPROXY"))},
		"launcher falls back":          {changes: edits(remove(heronMTP), replace(east, `bash "$SCRIPT"`, `bash "$SCRIPT" || bash "$BASE.sh"`))},
		"failure is ignored":           {changes: edits(remove(heronMTP), replace(east, `bash "$SCRIPT"`, `bash "$SCRIPT" || serve`))},
		"name is not known":            {changes: edits(remove(heronMTP), replace(east, `_h200"`, `_$(hostname)"`))},
	} {
		t.Run(name, func(t *testing.T) {
			tree := repository(t).with(t, c.changes...)
			impact := scan(t, tree, tree)
			var got []string
			for _, config := range impact.Head.Configs {
				missing, err := impact.MissingScripts(config.Points())
				check(t, err)
				for _, m := range missing {
					got = append(got, fmt.Sprint(m.Key, " ", concs(m.Points), " ", m.Script))
				}
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestMissingScriptsAnswersForTheGivenPoints(t *testing.T) {
	tree := repository(t).with(t, remove(heronMTP))
	impact := scan(t, tree, tree)
	if missing, err := impact.MissingScripts(impact.Head.Config("heron").Points()[:2]); missing != nil || err != nil {
		t.Errorf("points without MTP: %v, %v", missing, err)
	}
}
