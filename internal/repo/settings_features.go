package repo

import (
	"errors"
	"fmt"
	"strings"
)

// Features override what is detected of a repository's tools. One that is unset is detected.
type Features struct {
	Recipes         *bool             `yaml:"recipes" doc:"Rows name a recipe in srt-recipe."`
	WorkerRows      *bool             `yaml:"worker-rows" doc:"A multi-node row without disagg has one worker, not prefill and decode."`
	GPUsPerWorker   *bool             `yaml:"gpus-per-worker" doc:"Rows and workers state their GPUs."`
	Clusters        *bool             `yaml:"clusters" doc:"The runners file has clusters, not hardware."`
	Video           *bool             `yaml:"video" doc:"The generator has the video-generation scenario."`
	HostMemory      HostMemory        `yaml:"host-memory" enum:"none,single-node,all" doc:"Which agentic jobs get a share of host memory from dram-utilization."`
	AgenticEvals    AgenticEvals      `yaml:"agentic-evals" enum:"none,on-request,default" doc:"When the generator marks agentic jobs for evals; on-request means with --evals-only."`
	VendorEvals     map[string]string `yaml:"vendor-evals" doc:"Model prefixes whose agentic points all get a further eval, each with its FRAMEWORK/SUITE."`
	AgenticBatch    *int              `yaml:"agentic-batch" doc:"How many concurrencies one multi-node agentic job runs."`
	Lengths         []string          `yaml:"lengths" doc:"The values that --seq-lens takes."`
	LengthMargin    *int              `yaml:"length-margin" doc:"What max-model-len has beyond the two lengths."`
	KeyPatterns     *bool             `yaml:"key-patterns" doc:"The generator's test-config expands wildcards."`
	KeyNodeFilter   *bool             `yaml:"key-node-filter" doc:"The generator's test-config obeys --runner-node-filter."`
	ChangelogFields []string          `yaml:"changelog-fields" doc:"The optional fields of an entry that the processor knows, such as retired."`
	SweepOnMerge    *bool             `yaml:"sweep-on-merge" doc:"A merge runs the jobs that its entries order."`
}

// HostMemory is which agentic jobs the generator gives a budget of host memory.
type HostMemory string

// The choices of HostMemory.
const (
	NoHostMemory         HostMemory = "none"
	SingleNodeHostMemory HostMemory = "single-node"
	AllHostMemory        HostMemory = "all"
)

// AgenticEvals is when the generator marks agentic jobs for evals.
type AgenticEvals string

// The choices of AgenticEvals.
const (
	NoAgenticEvals        AgenticEvals = "none"
	AgenticEvalsOnRequest AgenticEvals = "on-request"
	AgenticEvalsByDefault AgenticEvals = "default"
)

// Validate refuses values that no generator could have.
func (f Features) Validate() error {
	if f.AgenticBatch != nil && *f.AgenticBatch < 1 {
		return errors.New("agentic-batch must be 1 or more")
	}
	if f.LengthMargin != nil && *f.LengthMargin < 0 {
		return errors.New("length-margin cannot be below 0")
	}
	for prefix, eval := range f.VendorEvals {
		if framework, suite, _ := strings.Cut(eval, "/"); framework == "" || suite == "" {
			return fmt.Errorf("write the vendor eval of %s as FRAMEWORK/SUITE, not %q", prefix, eval)
		}
	}
	return nil
}

// RecipeSettings say where a project keeps its recipes, and what starts them.
type RecipeSettings struct {
	SingleNode Pattern   `yaml:"single-node" doc:"The folder that the srt-recipe-dir of a single-node key is in."`
	MultiNode  Pattern   `yaml:"multi-node" doc:"The same for a multi-node key. Its configs folder has the setup scripts of both kinds."`
	Shared     Pattern   `yaml:"shared" doc:"The folder of the blocks that lie under recipes."`
	Launcher   []Pattern `yaml:"launcher" doc:"Files and folders that every job with a recipe uses."`
	Video      Pattern   `yaml:"video" doc:"The video harness, with its specs folder. It lies in the project, beside it or at the root."`
}

func defaultRecipeSettings() RecipeSettings {
	return RecipeSettings{
		SingleNode: "benchmarks/single_node/srt-slurm-recipes",
		MultiNode:  "benchmarks/multi_node/srt-slurm-recipes",
		Shared:     "configs/srt-recipes",
		Launcher:   []Pattern{"infx/launch", "runners/srt-slurm/patches", "utils/srt-slurm"},
		Video:      "video-generation",
	}
}

// Validate refuses a wildcard where one folder is meant.
func (s RecipeSettings) Validate() error {
	for _, folder := range []Pattern{s.SingleNode, s.MultiNode, s.Shared, s.Video} {
		if err := FolderName(folder).Validate(); err != nil {
			return err
		}
	}
	return nil
}
