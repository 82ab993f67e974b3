package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"sweepbot/internal/diffscan"
	"sweepbot/internal/repo"
	"sweepbot/internal/yamldoc"
)

// targets are what the simulated people edit. A key is "" where none fits.
type targets struct {
	// changedKey is one that the pull request changes, and master is its file.
	changedKey, master string
	// otherKey is one of the base's that the pull request leaves alone, and otherMaster is its file.
	otherKey, otherMaster string
	changelog             string
	// nodes has the first node of each runner label.
	nodes map[string]string
}

// findTargets finds none in trees that cannot be compared, whose error the check tells.
func findTargets(base, head *repo.Snapshot) targets {
	settings, _ := repo.LoadSettings(base)
	impact, err := diffscan.Scan(base, head, settings)
	if err != nil {
		return targets{}
	}
	t := targets{changelog: impact.Base.Project.Changelog, nodes: map[string]string{}}
	changes := func(key string) bool {
		return slices.ContainsFunc(impact.Direct, func(direct diffscan.Key) bool { return direct.Name == key })
	}
	for _, config := range impact.Head.Configs {
		if t.changedKey == "" && changes(config.Key) {
			t.changedKey = config.Key
			t.master = config.Path
		}
		if t.otherKey == "" && !changes(config.Key) && impact.Base.Config(config.Key) != nil {
			t.otherKey = config.Key
			t.otherMaster = impact.Base.Config(config.Key).Path
		}
		if nodes := impact.Head.Runners.Nodes(config.Runner); nodes != nil {
			t.nodes[config.Runner] = nodes[0]
		}
	}
	return t
}

// withImageSuffix gives a key another image in the text of its master file.
func withImageSuffix(master, text, key, suffix string) (string, error) {
	doc, fault := yamldoc.Parse(master, []byte(text))
	if fault != nil {
		return "", fault
	}
	image := doc.Get(key).Get("image")
	lines := strings.SplitAfter(text, "\n")
	if image.Scalar() == "" || !strings.Contains(lines[image.Line-1], image.Scalar()) {
		return "", errors.New(key + " has no image on a line of its own")
	}
	lines[image.Line-1] = strings.Replace(lines[image.Line-1], image.Scalar(), image.Scalar()+suffix, 1)
	return strings.Join(lines, ""), nil
}

// withOtherEntry appends an entry for the other key to the text of the changelog.
func (t targets) withOtherEntry(text, link string) string {
	return fmt.Sprintf("%s\n- config-keys:\n    - %s\n  description:\n    - \"Measure it again\"\n  pr-link: %s\n", text, t.otherKey, link)
}
