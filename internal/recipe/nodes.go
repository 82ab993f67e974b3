package recipe

import "sweepbot/internal/yamldoc"

// NodeCount is how many nodes a multi-node recipe takes. A role that does not
// state its own takes those that byRole gives.
func NodeCount(recipe *yamldoc.Node, byRole map[string]int) int {
	count := extraNodes(recipe)
	for _, role := range recipe.Get("roles").Entries() {
		nodes := role.Value.Get("nodes")
		if stated, ok := nodes.Int(); ok {
			count += stated
		} else if nodes.Scalar() != "colocate" {
			count += byRole[role.Name]
		}
	}
	return count
}

// extraNodes counts the nodes that run no worker: the pools of services, and
// those kept for the frontend, the client or discovery.
func extraNodes(recipe *yamldoc.Node) int {
	pools := 0
	discovery := recipe.Get("infra").Get("etcd_nats_dedicated_node").IsTrue()
	for _, service := range recipe.Get("services").Elements() {
		if isOff(service.Get("enabled")) {
			continue
		}
		nodes, _ := service.Get("nodes").Int()
		pools += nodes
		if kind := service.Get("type").Scalar(); kind == "etcd" || kind == "nats" {
			discovery = isDedicated(service)
		}
	}
	frontend, client := recipe.Get("frontend"), recipe.Get("benchmark")
	dedicated := 0
	for _, hasNode := range []bool{
		discovery,
		isDedicated(frontend) || frontend.Get("dedicated_node").IsTrue(),
		isDedicated(client) || client.Get("client_dedicated_node").IsTrue(),
	} {
		if hasNode {
			dedicated++
		}
	}
	if !isOff(client.Get("colocate_with_frontend")) {
		dedicated = min(dedicated, 1)
	}
	return pools + dedicated
}

func isDedicated(section *yamldoc.Node) bool {
	return section.Get("placement").Get("node").Scalar() == "dedicated"
}

func isOff(node *yamldoc.Node) bool {
	on, stated := node.Bool()
	return stated && !on
}
