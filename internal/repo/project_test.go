package repo_test

import (
	"strings"
	"testing"

	"sweepbot/internal/repo"
)

func TestFindProject(t *testing.T) {
	whole := func(folder string) string {
		return folder + "configs/a-master.yaml " + folder + "configs/runners.yaml " + folder + "perf-changelog.yaml "
	}
	for name, c := range map[string]struct {
		files string
		// settings are the default branch's, and own those of the commit.
		settings, own, workflow string
		// want is the folder and the changelog, or "" for no project.
		want string
	}{
		"at the root":                           {files: whole(""), want: ". perf-changelog.yaml"},
		"in the older place":                    {files: ".github/configs/a-master.yaml .github/configs/runners.yaml", want: ". perf-changelog.yaml"},
		"in a folder of any name":               {files: whole("a/b [c]/"), want: "a/b [c] a/b [c]/perf-changelog.yaml"},
		"in a folder named like its parts":      {files: whole("configs/"), want: "configs configs/perf-changelog.yaml"},
		"with no changelog yet":                 {files: "e2e/configs/a-master.yaml e2e/configs/runners.yaml", want: "e2e e2e/perf-changelog.yaml"},
		"with its changelog at the root":        {files: "e2e/configs/a-master.yaml perf-changelog.yaml", want: "e2e perf-changelog.yaml"},
		"another program's master file":         {files: "deploy/configs/redis-master.yaml"},
		"a stray master at the root":            {files: whole("e2e/") + "configs/old-master.yaml", want: "e2e e2e/perf-changelog.yaml"},
		"a whole copy among the tests":          {files: whole("") + whole("tests/data/"), want: ". perf-changelog.yaml"},
		"the workflow enters one of several":    {files: whole("") + whole("a/") + whole("z/"), workflow: "run: cd z", want: "z z/perf-changelog.yaml"},
		"although a copy has more of its files": {files: whole("a/") + "z/configs/a-master.yaml z/configs/runners.yaml", workflow: "run: cd z", want: "z z/perf-changelog.yaml"},
		"the setting names one":                 {files: whole("") + whole("z/"), settings: "project: z", want: "z z/perf-changelog.yaml"},
		"the setting names the root":            {files: whole("") + whole("z/"), settings: "project: .", workflow: "run: cd z", want: ". perf-changelog.yaml"},
		"the setting names an empty one":        {files: whole(""), settings: "project: z", own: "project: z"},
		"a commit from before a move":           {files: whole(""), settings: "project: z", want: ". perf-changelog.yaml"},
		"a commit cannot rename a live one":     {files: whole("a/") + whole("z/"), settings: "project: z", own: "project: a", want: "z z/perf-changelog.yaml"},
		"configs are named from the root":       {files: whole("e2e/"), settings: "configs: e2e/configs/*.yaml", want: ". perf-changelog.yaml"},
		"and still with a project":              {files: whole("e2e/"), settings: "{project: e2e, configs: e2e/configs/*-master.yaml}", want: "e2e e2e/perf-changelog.yaml"},
	} {
		t.Run(name, func(t *testing.T) {
			files := map[string]string{repo.SettingsPath: c.own, ".github/workflows/e2e-tests.yml": c.workflow}
			for file := range strings.SplitSeq(c.files, ".yaml") {
				file = strings.TrimSpace(file)
				if file != "" {
					files[file+".yaml"] = ""
				}
			}
			settings, err := repo.LoadSettings(repo.FromFiles("", map[string]string{repo.SettingsPath: c.settings}))
			if err != nil {
				t.Fatal(err)
			}
			project, err := repo.FindProject(repo.FromFiles("", files), settings)
			got := ""
			if project.Masters != nil {
				got = project.Folder + " " + project.Changelog
			}
			if got != c.want || err != nil {
				t.Errorf("got %q, %v; want %q", got, err, c.want)
			}
		})
	}
}

func TestBadProjectSettingsNameTheWayOut(t *testing.T) {
	for text, want := range map[string]string{
		"project: e2e/":                      `write "e2e/" as "e2e"`,
		"project: e2e-*":                     "no wildcard",
		"project: ../e2e":                    "plain path",
		"features: {video: maybe}":           "must be true or false",
		"features: {host-memory: some}":      "cannot be",
		"features: {agentic-batch: 0}":       "1 or more",
		"features: {vendor-evals: {a: one}}": "FRAMEWORK/SUITE",
	} {
		if _, err := repo.LoadSettings(repo.FromFiles("", map[string]string{repo.SettingsPath: text})); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
