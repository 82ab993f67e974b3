package matrix

import (
	"fmt"
	"math/big"
	"slices"

	"sweepbot/internal/yamldoc"
)

// The generator never budgets more than 3 TB of a node's memory.
const maxDRAMMiB = 2_861_022

// Runners is the file that lists the nodes behind each runner label.
type Runners struct {
	// Path is "" where the tree has no such file.
	Path   string
	Labels []string

	nodes map[string][]string
	root  *yamldoc.Node
}

func readRunners(path string, root *yamldoc.Node) Runners {
	r := Runners{Path: path, root: root, nodes: map[string][]string{}}
	labels := root
	if nested := root.Get("labels"); nested.Is(yamldoc.Map) {
		labels = nested
	}
	for _, label := range labels.Entries() {
		r.Labels = append(r.Labels, label.Name)
		for _, node := range label.Value.Elements() {
			r.nodes[label.Name] = append(r.nodes[label.Name], node.Scalar())
		}
	}
	return r
}

// Nodes lists the nodes of a label. The caller must not change it.
func (r Runners) Nodes(label string) []string { return r.nodes[label] }

// names lists everything that a job can run on.
func (r Runners) names() []string {
	names := slices.Clone(r.Labels)
	for _, label := range r.Labels {
		names = append(names, r.nodes[label]...)
	}
	return names
}

// dramGB is the host memory that one server of an agentic row may offload to:
// the share of a node's memory that matches its share of the node's GPUs.
func (r Runners) dramGB(row *Row) (int64, error) {
	if row.KVOffloading != "dram" {
		return 0, nil
	}
	fail := func(format string, args ...any) (int64, error) {
		return 0, yamldoc.Errorf(row.Config.Path, row.Line, "%s: %s", row.Config.Key, fmt.Sprintf(format, args...))
	}
	hardware := r.root.Get("hardware").Get(row.Config.Runner)
	mib, _ := hardware.Get("available-cpu-dram-mib").Int()
	perNode, _ := hardware.Get("gpus-per-node").Int()
	if mib <= 0 || perNode <= 0 {
		return fail("offloading to dram needs available-cpu-dram-mib and gpus-per-node for %s under hardware in %s", row.Config.Runner, r.Path)
	}
	share, ok := new(big.Rat).SetString(row.group.Get("dram-utilization").Scalar())
	if !ok {
		return fail("offloading to dram needs a dram-utilization beside search-space")
	}
	gpus := row.Server.gpusEach() + row.Prefill.gpusEach()
	switch {
	case !row.IsMultinode() && gpus > perNode:
		return fail("the row needs %d GPUs, but a node of %s has %d", gpus, row.Config.Runner, perNode)
	case row.IsMultinode() && (gpus == 0 || max(gpus, perNode)%min(gpus, perNode) != 0):
		return fail("a prefill worker of %d GPUs must divide a node of %d evenly, or fill whole nodes", gpus, perNode)
	}
	share.Mul(share, big.NewRat(int64(min(gpus, perNode)), int64(perNode)))
	share.Mul(share, big.NewRat(int64(min(mib, maxDRAMMiB))<<20, 1e9))
	return new(big.Int).Quo(share.Num(), share.Denom()).Int64(), nil
}
