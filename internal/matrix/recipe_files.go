package matrix

import (
	"path"

	"sweepbot/internal/repo"
)

// RecipeFiles lists the files that a row's recipes are resolved from. They need not exist.
func (c *Catalog) RecipeFiles(row *Row) []string {
	if row.Recipe.Path == "" {
		return nil
	}
	files := append(c.sharedBlocks(row), row.Recipe.Path)
	if row.EvalRecipe.Path != "" {
		files = append(files, row.EvalRecipe.Path)
	}
	if row.Workload.Scenario == Video {
		files = append(files, c.videoSpec(row))
	}
	return files
}

// sharedBlocks lists the shared files that a row's recipe is merged over, lowest priority first.
func (c *Catalog) sharedBlocks(row *Row) []string {
	names := []string{"fixed-sequence-single.yaml"}
	switch {
	case row.Workload.Scenario == Video:
		names[0] = "video.yaml"
	case row.Workload.Scenario == Agentic:
		names[0] = "agentic.yaml"
	case row.Config.Multinode:
		names[0] = "fixed-sequence-multi.yaml"
	}
	if !row.Config.Multinode {
		names = append(names, "telemetry-native.yaml")
	}
	if row.node.Get("power").IsTrue() {
		names = append(names, "telemetry-dcgm.yaml")
	}
	for i, name := range names {
		names[i] = c.Project.Path(path.Join(string(c.layout.Shared), name))
	}
	return names
}

// VideoHarness is the folder of the programs and workloads that video jobs use.
func (c *Catalog) VideoHarness() string {
	name := string(c.layout.Video)
	places := []string{c.Project.Path("../" + name), name, c.Project.Path(name)}
	for _, place := range places {
		if c.tree.Find([]repo.Pattern{repo.Pattern(place + "/specs/*")}) != nil {
			return place
		}
	}
	return name
}

func (c *Catalog) videoSpec(row *Row) string {
	return path.Join(c.VideoHarness(), "specs", row.Workload.Spec)
}

// SetupFolder is the folder of setup scripts, which jobs see as /configs.
func (c *Catalog) SetupFolder() string {
	return c.Project.Path(path.Join(string(c.layout.MultiNode), "configs"))
}
