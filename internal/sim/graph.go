package sim

import (
	"fmt"
	"math/rand/v2"
)

// Graph is a topology.
type Graph struct {
	Nodes int
	Links []Link
	// Hidden is how many of the first nodes are private to all their peers.
	Hidden int
}

// Link joins two nodes. With no Delay, one is drawn.
type Link struct {
	A, B  int
	Delay Time
}

// Topologies are the names that Named knows.
var Topologies = []string{"random", "mesh", "sentries", "line", "bridge"}

// Named returns a topology by name.
func Named(name string, nodes, degree int, seed uint64) (Graph, error) {
	switch name {
	case "random":
		return Random(nodes, degree, seed), nil
	case "mesh":
		return Mesh(nodes), nil
	case "sentries":
		if nodes < 4 {
			return Graph{}, fmt.Errorf("the sentries topology needs at least 4 nodes, not %d", nodes)
		}
		return Sentries(nodes, degree, seed), nil
	case "line":
		return Line(nodes), nil
	case "bridge":
		return Bridge(nodes, degree, seed), nil
	}
	return Graph{}, fmt.Errorf("unknown topology %q: it must be one of %v", name, Topologies)
}

// Mesh joins every two nodes.
func Mesh(nodes int) Graph {
	g := Graph{Nodes: nodes}
	for a := range nodes {
		for b := range a {
			g.Links = append(g.Links, Link{A: a, B: b})
		}
	}
	return g
}

// Line joins each node to the next.
func Line(nodes int) Graph {
	g := Graph{Nodes: nodes}
	for a := 1; a < nodes; a++ {
		g.Links = append(g.Links, Link{A: a - 1, B: a})
	}
	return g
}

// Random is connected, and all but a few of its nodes have exactly degree links.
func Random(nodes, degree int, seed uint64) Graph {
	if degree >= nodes-1 {
		return Mesh(nodes)
	}
	rng := rand.New(rand.NewPCG(seed, 3))
	g := Graph{Nodes: nodes}
	linked := map[[2]int]bool{}
	join := func(a, b int) bool {
		pair := [2]int{min(a, b), max(a, b)}
		if a == b || linked[pair] {
			return false
		}
		linked[pair] = true
		g.Links = append(g.Links, Link{A: a, B: b})
		return true
	}
	var ends []int
	ring := rng.Perm(nodes)
	for i, a := range ring {
		join(a, ring[(i+1)%nodes])
		for range degree - 2 {
			ends = append(ends, a)
		}
	}
	for range 32 {
		rng.Shuffle(len(ends), func(i, j int) { ends[i], ends[j] = ends[j], ends[i] })
		var left []int
		for i := 0; i+1 < len(ends); i += 2 {
			if !join(ends[i], ends[i+1]) {
				left = append(left, ends[i], ends[i+1])
			}
		}
		ends = left
	}
	return g
}

// Sentries hides a quarter of the nodes, each behind two sentries of its own.
func Sentries(nodes, degree int, seed uint64) Graph {
	g := Graph{Nodes: nodes / 4, Hidden: nodes / 4}
	g.add(Random(nodes-g.Hidden, degree, seed))
	for v := range g.Hidden {
		g.Links = append(g.Links, Link{A: v, B: g.Hidden + 2*v}, Link{A: v, B: g.Hidden + 2*v + 1})
	}
	return g
}

// Bridge is two random halves with one link between them.
func Bridge(nodes, degree int, seed uint64) Graph {
	g := Random(nodes/2, degree, seed)
	g.add(Random(nodes-nodes/2, degree, seed+1))
	g.Links = append(g.Links, Link{A: nodes/2 - 1, B: nodes - 1})
	return g
}

func (g *Graph) add(other Graph) {
	for _, link := range other.Links {
		g.Links = append(g.Links, Link{A: g.Nodes + link.A, B: g.Nodes + link.B})
	}
	g.Nodes += other.Nodes
}
