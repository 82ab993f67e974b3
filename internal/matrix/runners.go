package matrix

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"sweepbot/internal/lists"
	"sweepbot/internal/recipe"
	"sweepbot/internal/repo"
	"sweepbot/internal/yamldoc"
)

// The generator never budgets more than 3 TB of a node's memory.
const maxDRAMMiB = 2_861_022

const clusterPrefix = "cluster:"

// Runners is the file that lists the nodes behind each runner label.
type Runners struct {
	// Path is "" where the tree has no such file.
	Path   string
	Labels []string

	nodes map[string][]string
	// clusters has the records of the clusters that each label has a node of.
	clusters map[string][]yamldoc.Field
	settings map[string][]Setting
	root     *yamldoc.Node
}

func readRunners(path string, root *yamldoc.Node) Runners {
	r := Runners{Path: path, root: root, nodes: map[string][]string{}, clusters: map[string][]yamldoc.Field{}, settings: map[string][]Setting{}}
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
	ofNode := map[string]yamldoc.Field{}
	for _, cluster := range root.Get("clusters").Entries() {
		for _, node := range r.nodes[clusterPrefix+cluster.Name] {
			ofNode[node] = cluster
		}
	}
	for label, nodes := range r.nodes {
		records := distinct(nodes, func(node string) yamldoc.Field { return ofNode[node] })
		r.clusters[label] = lists.Filter(records, func(cluster yamldoc.Field) bool { return cluster.Value != nil })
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

// ClusterSettings lists the records of the clusters that a label's jobs can run on.
// For a label that the file lacks, that is any.
func (r Runners) ClusterSettings(label string) []Setting {
	if r.root == nil {
		return nil
	}
	if settings, known := r.settings[label]; known {
		return settings
	}
	clusters := r.clusters[label]
	if r.nodes[label] == nil {
		clusters = r.root.Get("clusters").Entries()
	}
	records := &yamldoc.Node{Kind: yamldoc.Map, Fields: clusters}
	settings := leaves(records, r.Path, nil)
	if recipe.Weight(records) > maxClusterWeight {
		settings = []Setting{{Name: "clusters", Value: fmt.Sprintf("%.8x", sha256.Sum256([]byte(records.Typed()))), Path: r.Path, Line: 1}}
	}
	r.settings[label] = slices.Clip(settings)
	return r.settings[label]
}

// Past this weight the clusters of a label, which count again for each row, are compared as one value.
const maxClusterWeight = 512 << 10

// hardware is what the file says of the nodes of a label, or nil.
func (r Runners) hardware(label string) *yamldoc.Node {
	if id, isCluster := strings.CutPrefix(label, clusterPrefix); isCluster && r.root.Get("clusters") != nil {
		return r.root.Get("clusters").Get(id)
	}
	return r.root.Get("hardware").Get(label)
}

// gpusPerNode is 0 where it is unknown. A label that is not a cluster takes it from a cluster with the same GPU.
func (r Runners) gpusPerNode(label string) int {
	record := r.hardware(label)
	for _, cluster := range r.root.Get("clusters").Entries() {
		if record == nil && gpuFamily(cluster.Name) == gpuFamily(label) {
			record = cluster.Value
		}
	}
	count, _ := record.Get("gpus-per-node").Int()
	return count
}

// gpuFamily is the GPU that a label or cluster is named after.
func gpuFamily(label string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(label, clusterPrefix), "-")
	return name
}

// roleNodes is how many nodes the prefill and the decode workers of a row fill. A worker that fits one node is not split.
func (g Generator) roleNodes(row *Row) (prefill, decode int) {
	nodes := func(pool Worker, node *yamldoc.Node) int {
		perNode := g.Runners.gpusPerNode(cmp.Or(node.Get("hardware").Scalar(), row.Config.Runner))
		each := gpusOfWorker(pool, node)
		switch {
		case perNode <= 0 || each <= 0:
			return 0
		case each <= perNode && g.Dialect.gpusPerWorker:
			return divideUp(pool.Count, perNode/each)
		}
		return divideUp(pool.Count*each, perNode)
	}
	return nodes(row.Prefill, row.pool("prefill")), nodes(row.Decode, row.pool("decode"))
}

func divideUp(a, b int) int { return (a + b - 1) / b }

// hasHostMemory reports whether a row's jobs carry a budget of host memory.
func (d Dialect) hasHostMemory(row *Row) bool {
	return row.Workload.Scenario == Agentic &&
		(d.hostMemory == repo.AllHostMemory || d.hostMemory == repo.SingleNodeHostMemory && !row.IsMultinode())
}

// hostMemoryGB is the host memory that one server of an agentic row may offload to:
// the share of a node's memory that matches its share of the node's GPUs.
func (g Generator) hostMemoryGB(row *Row) (int64, *yamldoc.Error) {
	if row.KVOffloading != "dram" || !g.Dialect.hasHostMemory(row) {
		return 0, nil
	}
	fail := func(format string, args ...any) (int64, *yamldoc.Error) {
		return 0, yamldoc.Errorf(row.Config.Path, row.Line, "%s: %s", row.Config.Key, fmt.Sprintf(format, args...))
	}
	hardware := g.Runners.hardware(row.Config.Runner)
	mib, _ := hardware.Get("available-cpu-dram-mib").Int()
	perNode, _ := hardware.Get("gpus-per-node").Int()
	if mib <= 0 || perNode <= 0 {
		return fail("offloading to dram needs available-cpu-dram-mib and gpus-per-node for %s under %s in %s",
			row.Config.Runner, g.Dialect.hardwareField(), g.Runners.Path)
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

// hardwareField is the part of the runners file that describes nodes.
func (d Dialect) hardwareField() string {
	if d.clusters {
		return "clusters"
	}
	return "hardware"
}
