package testnet

import (
	"math/rand/v2"
	"slices"
)

// Topology is the shape of a network.
type Topology string

// The topologies. In Sentries each validator is linked to its own two sentries
// alone, and all other nodes form a Random graph.
const (
	Mesh     Topology = "mesh"
	Random   Topology = "random"
	Sentries Topology = "sentries"
	Line     Topology = "line"
)

var topologies = []Topology{Mesh, Random, Sentries, Line}

const sentriesEach = 2

// edge joins two nodes, the lower first.
type edge [2]int

func newEdge(a, b int) edge { return edge{min(a, b), max(a, b)} }

func (m Manifest) edges(rng *rand.Rand) []edge {
	var edges []edge
	switch m.Topology {
	case Mesh:
		edges = regularGraph(m.Nodes, m.Nodes-1, rng)
	case Random:
		edges = regularGraph(m.Nodes, m.Degree, rng)
	case Line:
		for i := 1; i < m.Nodes; i++ {
			edges = append(edges, edge{i - 1, i})
		}
	case Sentries:
		for i := range m.Validators * sentriesEach {
			edges = append(edges, edge{i / sentriesEach, m.Validators + i})
		}
		for _, e := range regularGraph(m.Nodes-m.Validators, m.Degree, rng) {
			edges = append(edges, edge{e[0] + m.Validators, e[1] + m.Validators})
		}
	}
	return edges
}

// regularGraph returns a random connected graph in which every node has the
// degree, but for one node a link short where nodes and degree are both odd.
func regularGraph(nodes, degree int, rng *rand.Rand) []edge {
	degree = min(degree, nodes-1)
	var edges []edge
	for i := range nodes {
		for step := 1; step <= degree/2; step++ {
			edges = append(edges, newEdge(i, (i+step)%nodes))
		}
		if degree%2 == 1 && i < nodes/2 {
			edges = append(edges, newEdge(i, i+nodes/2))
		}
	}
	if degree == nodes-1 {
		return edges
	}
	// Swapping the ends of two edges keeps every degree.
	for swaps := 0; swaps < 10*len(edges) || !connected(nodes, edges); swaps++ {
		i, j, side := rng.IntN(len(edges)), rng.IntN(len(edges)), rng.IntN(2)
		a, b := newEdge(edges[i][0], edges[j][side]), newEdge(edges[i][1], edges[j][1-side])
		if i != j && a[0] != a[1] && b[0] != b[1] && !slices.Contains(edges, a) && !slices.Contains(edges, b) {
			edges[i], edges[j] = a, b
		}
	}
	return edges
}

func connected(nodes int, edges []edge) bool {
	reached := map[int]bool{0: true}
	for before := 0; before != len(reached); {
		before = len(reached)
		for _, e := range edges {
			if reached[e[0]] || reached[e[1]] {
				reached[e[0]], reached[e[1]] = true, true
			}
		}
	}
	return len(reached) == nodes
}
