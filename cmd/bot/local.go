package main

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"

	"sweepbot/internal/plan"
	"sweepbot/internal/repo"
)

// A command that ends within a second gains little from collecting garbage, which
// would take a fifth of its time. Near the limit the collector works as it must.
const (
	briefGCPercent   = 400
	briefMemoryLimit = 384 << 20
)

// runBriefly suits the runtime to a brief command, unless the user has set it.
// These run on one goroutine, and further processors would only spin.
func runBriefly() {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(1)
	}
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(briefGCPercent)
		debug.SetMemoryLimit(briefMemoryLimit)
	}
}

// cloneFlags name a commit of a local clone, and the form of the answer.
type cloneFlags struct {
	Repo   string `default:"." placeholder:"DIR" help:"The git repository, which may be bare (default: this folder)."`
	Head   string `placeholder:"REF" help:"The commit to read (default: the working tree)."`
	Format string `default:"text" enum:"text,json" help:"text or json."`
}

func (f cloneFlags) wantsJSON() bool { return f.Format == "json" }

// pullFlags name a pull request that exists only in a local clone.
type pullFlags struct {
	cloneFlags
	Base string `placeholder:"REF" help:"The branch to merge into, which also has the settings (default: the default branch)."`
}

// trees reads the pull request. Its base stands in for the default branch.
func (f pullFlags) trees(ctx context.Context, clone *repo.Clone) (plan.Pull, error) {
	trees, err := clone.Compare(ctx, f.Base, f.Head)
	return plan.Pull{Default: trees.Base, MergeBase: trees.MergeBase, Head: trees.Head}, err
}
