package repo_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sweepbot/internal/repo"
	"sweepbot/internal/testkit"
)

func TestNamesOfTheSettingsFile(t *testing.T) {
	const short, long, on = ".github/sweepbot.yml", ".github/sweepbot.yaml", "evals: true\n"
	type files = map[string]string
	for name, c := range map[string]struct {
		files, links files
		fault        string
	}{
		"short":           {files: files{short: on}},
		"long":            {files: files{long: on}},
		"a copy":          {files: files{short: on, long: on}},
		"a link":          {files: files{long: on}, links: files{short: "sweepbot.yaml"}},
		"other files":     {files: files{long: on, ".github/sweepbot.yml.orig": "", ".github/workflows/sweepbot.yml": ""}},
		"both":            {files: files{short: on, long: ""}, fault: long + ": " + short + " exists too"},
		"capitals":        {files: files{".github/SweepBot.yml": on}, fault: "rename the file to " + short},
		"saved as text":   {files: files{short + ".txt": on}, fault: "rename the file to " + short},
		"a dangling link": {files: files{".github/other": ""}, links: files{long: "absent"}, fault: "leads to no file"},
	} {
		t.Run(name, func(t *testing.T) {
			r := testkit.NewRepo(t, c.files)
			for link, target := range c.links {
				if err := os.Symlink(target, filepath.Join(r.Dir, link)); err != nil {
					t.Fatal(err)
				}
			}
			t.Chdir(filepath.Join(r.Dir, ".github"))
			for _, tree := range []repo.Tree{compare(t, r.Dir, "", "").Head, repo.NewFolder()} {
				settings, err := repo.LoadSettings(tree)
				if c.fault == "" && !settings.Evals || c.fault != "" && (err == nil || !strings.Contains(err.Error(), c.fault)) {
					t.Errorf("%T: got evals %v and %v", tree, settings.Evals, err)
				}
			}
		})
	}
}
