package follow_test

import (
	"strings"
	"testing"

	"sweepbot/internal/diffscan/follow"
	"sweepbot/internal/repo"
)

func TestWhatAPythonProgramNames(t *testing.T) {
	for source, want := range map[string]string{
		"import knobs":                   "tools/knobs.py",
		"from pkg import (\n  sizes,\n)": "pkg/__init__.py pkg/sizes.py",
		"from pkg import *":              "pkg/__init__.py pkg/sizes.py",
		"import far":                     "lib/far.py",
		"import sizes":                   "",
		`open(os.path.join(HERE, "conf", "a.json"))`:     "conf/a.json",
		`open(f"conf/{model}.json")`:                     "conf/a.json conf/b.json",
		`os.listdir("conf")`:                             "conf/a.json conf/b.json",
		`print("conf")`:                                  "",
		`run(["bash", "tools/go.sh"])`:                   "tools/go.sh",
		"# import knobs\n\"\"\"See tools/go.sh.\"\"\"\n": "",
	} {
		tree := repo.FromFiles("commit", map[string]string{
			"tools/main.py": source, "tools/knobs.py": "", "tools/go.sh": "", "pkg/__init__.py": "", "pkg/sizes.py": "", "lib/far.py": "",
			"conf/a.json": "1", "conf/b.json": "2", "conf/README.md": "",
		})
		follower := follow.New(tree, repo.Root, "recipes/setup", func(string) bool { return false })
		reach := follower.Reach(follower.NamedBy("tools/main.py"))
		if got := strings.Join(reach.Paths(), " "); got != want {
			t.Errorf("%s\nnames %q, want %q", source, got, want)
		}
	}
}
