package sim

import "time"

// Experiment is a network under a steady load.
type Experiment struct {
	Params
	// Origins is how many nodes take txs from clients.
	Origins int
	Rate    float64
	Sizes   []int
	// The load runs for Warmup and then is measured for Duration.
	Warmup, Duration Time
	// Kill and Hostile are shares of the nodes, none of them origins. Those
	// killed die when the warm-up ends.
	Kill, Hostile float64
	// Attack gives the i-th hostile node's attack; nil takes each in turn.
	Attack func(i int) Attack
}

// Hop is one copy of a tx passing between two nodes.
type Hop struct {
	From, To int
	At       Time // since submission
	Pulled   bool
}

// Spread is how one tx crossed a network.
type Spread struct {
	Nodes, Origin int
	Hops          []Hop
}

// settleTime bounds the wait for the last txs.
const settleTime = 30 * time.Second

// Begin starts the network and its load, and runs the warm-up.
func (e Experiment) Begin() *Network {
	n := New(e.Params)
	n.Run(time.Second) // links greet and list
	nodes := n.Pick(len(n.Nodes))
	origins, others := nodes[:min(e.Origins, len(nodes))], nodes[min(e.Origins, len(nodes)):]
	share := func(of float64) []*Node {
		count := min(int(of*float64(len(nodes))+0.5), len(others))
		taken := others[:count]
		others = others[count:]
		return taken
	}
	for i, node := range share(e.Hostile) {
		if e.Attack != nil {
			node.Misbehave(e.Attack(i))
		} else {
			node.Misbehave(Attack(i) % Attacks)
		}
	}
	n.Load(origins, e.Rate, e.Warmup+e.Duration, e.Sizes...)
	n.Run(e.Warmup)
	for _, node := range share(e.Kill) {
		node.Crash()
	}
	return n
}

// Run runs the experiment. The spread is that of the first tx measured.
func (e Experiment) Run() (Result, Spread) {
	n := e.Begin()
	n.watch = len(n.Txs)
	window := n.Measure(e.Duration)
	n.Settle()
	spread := Spread{Nodes: len(n.Nodes), Hops: n.hops}
	if n.watch < len(n.Txs) && n.Txs[n.watch].Origin != nil {
		spread.Origin = n.Txs[n.watch].Origin.Index
	}
	return window.Result(), spread
}

// Settle runs until no tx is stranded and late copies have landed, or gives up.
func (n *Network) Settle() {
	for end := n.now + settleTime; n.now < end; n.Run(time.Second) {
		if tx, _ := n.Stranded(); tx == nil {
			break
		}
	}
	n.Run(time.Second)
}
