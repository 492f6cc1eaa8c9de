package sim

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/bloomhop/bloomhop/internal/broadcast"
	pb "github.com/bloomhop/bloomhop/proto/bloomhop/broadcast/v1"
)

// Node is a simulated node.
type Node struct {
	Index int
	// ID is what the node goes by in filters.
	ID    string
	Stock bool
	App   App
	// Hostile nodes are left out of every measurement.
	Hostile bool
	// Tamper may change each packet that the node sends, and Mishear each that
	// it receives.
	Tamper, Mishear func(peer *Node, packet *pb.Packet)
	// Jammed keeps all its send queues full.
	Jammed bool
	// Lag is how many blocks it stays behind.
	Lag int
	// Received counts what has come over its links.
	Received Traffic
	// Dropped holds the error for each link that it closed on a peer.
	Dropped []error

	net          *Network
	up, paused   bool
	cutOff       bool
	life         int // counts starts, so that a past life's timers do nothing
	edges        []*edge
	core         *broadcast.Core
	pipes        map[*broadcast.Link]*pipe
	flooded      []*pipe
	wakeAt       Time
	checkAt      Time // CheckTx is blocked until then
	uploadFreeAt Time
	pool
}

// Traffic counts received txs and bytes.
type Traffic struct {
	Txs, MessageBytes, TCPBytes int64
	// NewBytes is the size of the txs that were admitted from it.
	NewBytes int64
}

func newNode(net *Network, index int, stock bool) *Node {
	return &Node{Index: index, ID: fmt.Sprintf("%016x", net.rng.Uint64()), Stock: stock, App: net.App, net: net}
}

// Core is the node's protocol state; nil on a stock or dead node.
func (n *Node) Core() *broadcast.Core { return n.core }

// Up reports whether the node runs.
func (n *Node) Up() bool { return n.up }

// Start starts the node with an empty mempool, and connects it.
func (n *Node) Start() {
	if n.up {
		return
	}
	n.up, n.wakeAt = true, broadcast.Never
	n.resetPool()
	if !n.Stock {
		n.pipes = map[*broadcast.Link]*pipe{}
		n.core = broadcast.New(broadcast.Config{
			Rule:       n.net.Rule,
			MaxTxBytes: n.App.MaxTxBytes,
			Flush:      n.net.Flush,
			Strict:     n.App.KeepInvalid,
			Height:     int64(n.height),
			Memory:     n.net.Memory,
			Without:    n.net.Without,
		}, rand.New(rand.NewPCG(n.net.rng.Uint64(), 0)))
	}
	for _, e := range n.edges {
		e.connect()
	}
	n.catchUp()
}

// Crash kills the node. Its peers see their connections close.
func (n *Node) Crash() {
	n.up, n.paused, n.core, n.flooded = false, false, nil, nil
	n.life++
	n.resetPool()
	for _, e := range n.edges {
		e.disconnect()
	}
}

// Pause freezes the node with its connections up, until Resume.
func (n *Node) Pause() { n.paused = n.up }

// Resume undoes Pause and Jammed.
func (n *Node) Resume() {
	n.paused, n.Jammed, n.wakeAt = false, false, broadcast.Never
	for _, e := range n.edges {
		e.resume()
	}
	n.catchUp()
	n.dispatch()
}

// Reconnect drops one of the node's links and dials it again.
func (n *Node) Reconnect(link int) {
	e := n.edges[link%len(n.edges)]
	e.disconnect()
	n.net.After(2*e.delay, e.connect)
}

// BlockChecks makes CheckTx hang for a while.
func (n *Node) BlockChecks(duration Time) { n.checkAt = n.net.now + duration }

// Peers returns the node's neighbours in the graph.
func (n *Node) Peers() []*Node {
	peers := make([]*Node, len(n.edges))
	for i, e := range n.edges {
		if peers[i] = e.a; e.a == n {
			peers[i] = e.b
		}
	}
	return peers
}

func (n *Node) attach(p *pipe) {
	if n.Stock || p.to.Stock {
		n.flooded = append(n.flooded, p)
		p.flooding = slices.Clone(n.list)
		p.sendFlood()
		return
	}
	p.link = n.core.AddLink(n.net.now, p.to.ID, p.to.Index < n.net.Graph.Hidden)
	n.pipes[p.link] = p
	n.dispatch()
}

func (n *Node) detach(p *pipe) {
	n.flooded = slices.DeleteFunc(n.flooded, func(other *pipe) bool { return other == p })
	if n.core != nil && n.pipes[p.link] != nil {
		delete(n.pipes, p.link)
		n.core.RemoveLink(n.net.now, p.link)
		n.dispatch()
	}
}

// receive takes one flush from the peer that back leads to.
func (n *Node) receive(back *pipe, messages []message, tcpBytes int) {
	n.Received.TCPBytes += int64(tcpBytes)
	for _, m := range messages {
		n.Received.MessageBytes += int64(m.size())
		if m.tx == nil {
			if err := n.receivePacket(back, m.packet); err != nil {
				n.Dropped = append(n.Dropped, err)
				back.edge.disconnect()
				break
			}
			continue
		}
		n.countCopy(m.tx, back.to, false)
		if n.core != nil {
			n.core.Flooded(n.net.now, m.tx.ID)
		}
		n.check(m.tx, back.to)
	}
	n.dispatch()
}

func (n *Node) receivePacket(back *pipe, encoded []byte) error {
	if limit := broadcast.MaxPacketBytes(n.App.MaxTxBytes); len(encoded) > limit {
		return fmt.Errorf("a packet of %d bytes, over the channel's %d", len(encoded), limit)
	}
	var packet broadcast.Packet
	if err := packet.Unmarshal(encoded); err != nil {
		return err
	}
	for _, wave := range packet.Waves {
		for _, body := range wave.Txs {
			n.countCopy(n.net.txOf(body), back.to, false)
		}
	}
	for _, body := range packet.Served {
		n.countCopy(n.net.txOf(body), back.to, true)
	}
	if n.Mishear != nil {
		n.Mishear(back.to, &packet.Packet)
	}
	return n.core.Receive(n.net.now, back.link, &packet)
}

func (n *Node) countCopy(tx *Tx, from *Node, pulled bool) {
	if tx == nil || n.Hostile {
		return
	}
	n.Received.Txs++
	if !from.Hostile {
		tx.Copies++
	}
	if tx.Number == n.net.watch {
		n.net.hops = append(n.net.hops, Hop{From: from.Index, To: n.Index, At: n.net.now - tx.At, Pulled: pulled})
	}
}

// dispatch does the work that the last event left in the core.
func (n *Node) dispatch() {
	if n.core == nil || n.paused {
		return
	}
	for n.offer() {
	}
	for ready := n.core.Ready(); len(ready) > 0; ready = n.core.Ready() {
		for _, link := range slices.Clone(ready) {
			if p := n.pipes[link]; p != nil {
				p.sendPacket()
			}
		}
	}
	if deadline := max(n.core.Deadline(), n.net.now); deadline < n.wakeAt {
		n.wakeAt = deadline
		life := n.life
		n.net.After(deadline-n.net.now, func() {
			if n.life == life && n.wakeAt == deadline && !n.paused {
				n.wakeAt = broadcast.Never
				n.core.Tick(n.net.now)
				n.dispatch()
			}
		})
	}
}

// offer reports whether it checked a batch at once, so another may follow.
func (n *Node) offer() bool {
	offers := n.core.Offers(n.net.now)
	if len(offers) == 0 {
		return false
	}
	wait := max(n.checkAt-n.net.now, 0) + Time(len(offers))*n.App.CheckTime
	if wait == 0 {
		n.checkOffers(offers, n.height)
		return true
	}
	life, height := n.life, n.height
	n.net.After(wait, func() {
		if n.life == life {
			n.checkOffers(offers, height)
			n.dispatch()
		}
	})
	return false
}

// checkOffers does what mempool.Pool.Admit does for offers taken at height.
func (n *Node) checkOffers(offers []broadcast.Tx, height int) {
	verdicts := slices.Repeat([]broadcast.Verdict{broadcast.Later}, len(offers))
	for i, offer := range offers {
		switch tx := n.net.txOf(offer.Body); {
		case tx == nil:
			verdicts[i] = broadcast.Rejected
		case tx.Height > height && tx.Height <= n.height:
			verdicts[i] = broadcast.Known
		default:
			verdicts[i] = n.check(tx, nil)
		}
		if verdicts[i] == broadcast.Later {
			break
		}
	}
	n.core.Checked(n.net.now, verdicts)
}
