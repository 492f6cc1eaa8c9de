package sim

import (
	"slices"
	"time"
)

// Window is a stretch of time over which a network is measured.
type Window struct {
	net         *Network
	from, until Time
	traffic     []Traffic
}

// Measure runs the network for duration and returns that window. Let the
// network run on before asking for its Result, so that the last txs arrive.
func (n *Network) Measure(duration Time) *Window {
	w := &Window{net: n, from: n.now, until: n.now + duration}
	for _, node := range n.Nodes {
		w.traffic = append(w.traffic, node.Received)
	}
	n.Run(duration)
	for i, node := range n.Nodes {
		w.traffic[i].MessageBytes = node.Received.MessageBytes - w.traffic[i].MessageBytes
		w.traffic[i].NewBytes = node.Received.NewBytes - w.traffic[i].NewBytes
		w.traffic[i].TCPBytes = node.Received.TCPBytes - w.traffic[i].TCPBytes
	}
	return w
}

// Result describes the txs submitted in a window, at the honest nodes that run.
type Result struct {
	Txs int
	// Copies is the bodies received for each that was needed.
	Copies float64
	// MessageBytes and TCPBytes are what a node received in the window, over
	// the size of the new txs in it.
	MessageBytes, TCPBytes float64
	// Reached is the share of pairs of tx and node in which the tx got to the
	// node's mempool, or a block got there first. Missing counts the others.
	Reached float64
	Missing int
	// Latencies from submission to a node's mempool.
	P50, P99, Max Time
}

// Result works out the window's figures.
func (w *Window) Result() Result {
	var nodes []*Node
	var traffic Traffic
	for i, node := range w.net.Nodes {
		if node.up && !node.Hostile {
			nodes = append(nodes, node)
			traffic.MessageBytes += w.traffic[i].MessageBytes
			traffic.NewBytes += w.traffic[i].NewBytes
			traffic.TCPBytes += w.traffic[i].TCPBytes
		}
	}
	var result Result
	var latencies []int32
	var copies, pairs int
	for _, tx := range w.net.Txs {
		if tx.Origin == nil || tx.At < w.from || tx.At >= w.until {
			continue
		}
		result.Txs++
		copies += tx.Copies
		for _, node := range nodes {
			if node == tx.Origin {
				continue
			}
			pairs++
			if arrival := at(&node.txs, tx.Number).arrival; arrival != 0 {
				latencies = append(latencies, arrival-1)
			} else if tx.Commits == 0 {
				result.Missing++
			}
		}
	}
	if len(latencies) == 0 {
		return result
	}
	slices.Sort(latencies)
	quantile := func(percent int) Time { return Time(latencies[(len(latencies)-1)*percent/100]) * time.Microsecond }
	result.Copies = float64(copies) / float64(len(latencies))
	result.MessageBytes = float64(traffic.MessageBytes) / float64(max(traffic.NewBytes, 1))
	result.TCPBytes = float64(traffic.TCPBytes) / float64(max(traffic.NewBytes, 1))
	result.Reached = 1 - float64(result.Missing)/float64(pairs)
	result.P50, result.P99, result.Max = quantile(50), quantile(99), quantile(100)
	return result
}

// Stranded returns a tx that one honest running node holds and another lacks,
// although an honest path joins them and no block has it. It returns nil if
// there is none.
func (n *Network) Stranded() (tx *Tx, lacking *Node) {
	for _, e := range n.edges {
		if e.ab == nil || e.a.Hostile || e.b.Hostile {
			continue
		}
		for _, p := range [2]*pipe{e.ab, e.ba} {
			for _, tx := range p.from.list {
				if tx.Commits == 0 && !p.to.Holds(tx) && tx.Fee >= p.to.App.MinFee && len(tx.Body) <= p.to.App.MaxTxBytes {
					return tx, p.to
				}
			}
		}
	}
	return nil, nil
}
