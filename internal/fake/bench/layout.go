package bench

// layout is how a workflow deals a list of entries out to matrices.
type layout int

const (
	// jobsMode is deploy/workflows/e2e-tests.yml.
	jobsMode layout = iota
	// oneMatrix is InferenceX in 2025-11.
	oneMatrix
	// sharedList is 2026-01: the first entry decides which matrix gets them all.
	sharedList
	// separateLists is 2026-08: each kind of entry has a matrix.
	separateLists
)

// work is what a job does with its entry.
type work struct{ measures, evaluates bool }

// group is one matrix of a workflow, with the entries that it is given.
type group struct {
	// name is the calling job's, and may hold expressions.
	name      string
	entries   []Entry
	multinode bool
	// only, unless it is zero, overrides what the entries ask for.
	only work
}

func (g group) workFor(e Entry) work {
	if g.only != (work{}) {
		return g.only
	}
	return work{measures: !e.EvalOnly, evaluates: e.RunEval}
}

const commandExpression = "${{ inputs." + commandInput + " }}"

func (l layout) deal(entries []Entry) []group {
	switch l {
	case jobsMode:
		return []group{{name: "benchmark", entries: entries}}
	case oneMatrix:
		return []group{{name: commandExpression, entries: entries}}
	case sharedList:
		multi := group{name: commandExpression + " multi-node", multinode: true}
		single := group{name: commandExpression + " single-node"}
		if len(entries) > 0 && entries[0].Multinode() {
			multi.entries = entries
		} else {
			single.entries = entries
		}
		return []group{multi, single}
	default:
		return dealByKind(entries)
	}
}

// The matrices of the fixed-length benchmarks.
const (
	multiNodeMatrix  = "multi-node /"
	singleNodeMatrix = "single-node /"
)

func dealByKind(entries []Entry) []group {
	var groups []group
	for _, kind := range []struct {
		benchmarks, evals  string
		multinode, agentic bool
	}{
		{multiNodeMatrix, "multi-node eval /", true, false},
		{"agentic /", "agentic eval /", false, true},
		{"multi-node agentic /", "multi-node agentic eval /", true, true},
		{singleNodeMatrix, "eval /", false, false},
	} {
		benchmarks := group{name: kind.benchmarks, multinode: kind.multinode, only: work{measures: true}}
		evals := group{name: kind.evals, multinode: kind.multinode, only: work{evaluates: true}}
		for _, e := range entries {
			if e.Video() || e.Multinode() != kind.multinode || e.Agentic() != kind.agentic {
				continue
			}
			if e.RunEval {
				evals.entries = append(evals.entries, e)
			}
			// Until recipes came, a marked agentic entry lost its benchmark.
			if evalOnly := e.EvalOnly || e.Agentic() && e.RunEval && !e.hasRecipe(); !evalOnly {
				benchmarks.entries = append(benchmarks.entries, e)
			}
		}
		groups = append(groups, benchmarks, evals)
	}
	if video := keep(entries, Entry.Video); len(video) > 0 {
		groups = append(groups, group{name: "video /", entries: video, only: work{measures: true}})
	}
	return groups
}

// closing lists the jobs that follow the matrices, given the work done in them.
func (l layout) closing(done work) []Task {
	results := aggregate{"results_bmk", "agg_bmk.json", Task.benchmarkRows}
	evals := aggregate{"eval_results_all", "agg_eval_all.json", Task.evalRows}
	stats := hosted("calc-success-rate")
	stats.uploads = runStats
	switch l {
	case jobsMode:
		return []Task{collector("collect-results", results, evals)}
	case oneMatrix:
		return []Task{calledCollector("collect-results", true, aggregate{"results_all", "agg_all.json", Task.benchmarkRows}), stats}
	case sharedList:
		return []Task{calledCollector("collect-results", true, results), calledCollector("collect-evals", true, evals), stats}
	default:
		return []Task{
			calledCollector("collect-results", done.measures, results), calledCollector("collect-evals", done.evaluates, evals), stats,
		}
	}
}

// calledCollector is a collector in a reusable workflow of the same name.
func calledCollector(name string, needed bool, a aggregate) Task {
	if !needed {
		return skipped(name)
	}
	return collector(name+" / "+name, a)
}
