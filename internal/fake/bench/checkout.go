package bench

import (
	"path"
	"regexp"
	"strings"

	"sweepbot/internal/repo"
	"sweepbot/internal/yamldoc"
)

// entrance is the cd with which a workflow's steps enter the project.
type entrance struct {
	// folder is "" where they stay at the root. If guard is set, they enter only if that file exists.
	folder, guard string
}

var changeFolder = regexp.MustCompile(`(?m)(?:if \[ -f (\S+) \]; then\s+|^\s*)cd "?(?:\$GITHUB_WORKSPACE/)?([\w./-]+)"?$`)

// entranceOf goes by the text of the workflow, so that the bot's own search for the project has no part in it.
func entranceOf(workflow *yamldoc.Node) entrance {
	for _, job := range workflow.Get("jobs").Entries() {
		for _, step := range job.Value.Get("steps").Elements() {
			if m := changeFolder.FindStringSubmatch(step.Get("run").Scalar()); m != nil {
				return entrance{folder: m[2], guard: m[1]}
			}
		}
	}
	return entrance{}
}

// enter is a commit as the steps see it.
func (e entrance) enter(tree *repo.Snapshot) repo.Tree {
	if e.folder == "" || e.guard != "" && !tree.Has(e.guard) {
		return tree
	}
	return workingFolder{tree, e.folder}
}

// workingFolder is a commit seen from one of its folders.
type workingFolder struct {
	tree   *repo.Snapshot
	folder string
}

func (w workingFolder) Read(name string) ([]byte, error) {
	return w.tree.Read(path.Join(w.folder, name))
}

func (w workingFolder) YAML(name string) (*yamldoc.Node, error) {
	return w.tree.YAML(path.Join(w.folder, name))
}

func (w workingFolder) Find(patterns []repo.Pattern) []string {
	var found []string
	for _, pattern := range patterns {
		for _, name := range w.tree.Glob(path.Join(w.folder, string(pattern))) {
			found = append(found, strings.TrimPrefix(name, w.folder+"/"))
		}
	}
	return found
}
