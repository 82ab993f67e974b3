package results

import (
	"cmp"
	"slices"
	"strings"

	"sweepbot/internal/lists"
	"sweepbot/internal/matrix"
)

// Site is the tasks that a round runs on one node: that on which their loss was seen, or "" if that is not known.
type Site struct {
	Node       string
	Head, Base []string
}

// Sites are those of the first points, or of the second ones.
func (q Question) Sites(second bool) []Site {
	var pairs []Pair
	for _, s := range q.Suspicions {
		if second {
			pairs = append(pairs, s.secondPairs()...)
		} else {
			pairs = append(pairs, s.Pairs...)
		}
	}
	return lists.Map(matrix.GroupBy(pairs, func(pair Pair) string { return pair.Node }), func(onNode []Pair) Site {
		head := lists.Map(onNode, func(pair Pair) string { return pair.Head })
		base := lists.Map(onNode, func(pair Pair) []string { return pair.Base })
		return Site{onNode[0].Node, lists.Distinct(head), lists.Distinct(slices.Concat(base...))}
	})
}

func (s Suspicion) secondPairs() []Pair {
	return slices.Concat(lists.Map(s.Seconds, func(second Suspicion) []Pair { return second.Pairs })...)
}

func (s Suspicion) allPairs() []Pair { return slices.Concat(s.Pairs, s.secondPairs()) }

// inOtherPools reports whether two nodes are known to run different launchers. A node named POOL_NN runs that of POOL.
func inOtherPools(node, other string) bool {
	return node != "" && other != "" && PoolOf(node) != PoolOf(other)
}

// PoolOf is the POOL of a node named POOL_NN, whose launcher it runs.
func PoolOf(node string) string {
	pool, _, _ := strings.Cut(node, "_")
	return pool
}

// picker knows which tasks run already, and so what a pair would add.
type picker struct {
	gpuHours       func(task string) float64
	onHead, onBase map[string]bool
}

func (p picker) addedCost(pair Pair) float64 {
	hours := 0.0
	if !p.onHead[pair.Head] {
		hours += p.gpuHours(pair.Head)
	}
	for _, task := range pair.Base {
		if !p.onBase[task] {
			hours += p.gpuHours(task)
		}
	}
	return hours
}

func (p picker) compare(a, b Pair) int { return cmp.Compare(p.addedCost(a), p.addedCost(b)) }

func (p picker) take(pairs []Pair) {
	for _, pair := range pairs {
		p.onHead[pair.Head] = true
		for _, task := range pair.Base {
			p.onBase[task] = true
		}
	}
}

// pickPairs keeps of each suspect the pairs that add the least GPU time. Those with the
// least choice go first, so that the others can share their points.
func pickPairs(suspects []suspect, gpuHours func(task string) float64, keepsLaunchers bool) []Suspicion {
	order := make([]int, len(suspects))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return len(suspects[a].Pairs) - len(suspects[b].Pairs) })
	p := picker{gpuHours, map[string]bool{}, map[string]bool{}}
	picked := make([]Suspicion, len(suspects))
	for _, i := range order {
		picked[i] = suspects[i].Suspicion
		picked[i].Pairs = slices.SortedStableFunc(slices.Values(suspects[i].Pairs), p.compare)[:suspects[i].wanted]
		p.take(picked[i].Pairs)
	}
	for _, i := range order {
		p.addSeconds(&picked[i], suspects[i], keepsLaunchers)
	}
	return picked
}

// addSeconds gives a whole curve's loss two points, and any loss a point in each pool whose launcher may be its cause.
func (p picker) addSeconds(s *Suspicion, from suspect, keepsLaunchers bool) {
	others := lists.Filter(from.alone, func(alone Suspicion) bool { return !s.reruns(alone.Pairs[0].Head) })
	slices.SortStableFunc(others, func(a, b Suspicion) int { return p.compare(a.Pairs[0], b.Pairs[0]) })
	for _, other := range others {
		if !keepsLaunchers && !s.hasPoolOf(other.Pairs[0].Node) {
			s.Seconds = append(s.Seconds, other)
		}
	}
	if from.needsTwo && len(s.allPairs()) == 1 && others != nil {
		s.Seconds = []Suspicion{others[0]}
	}
	p.take(s.secondPairs())
}

// hasPoolOf reports whether some pair may have run the launcher of a node.
func (s Suspicion) hasPoolOf(node string) bool {
	return slices.ContainsFunc(s.allPairs(), func(pair Pair) bool { return !inOtherPools(pair.Node, node) })
}
