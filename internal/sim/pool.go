package sim

import (
	"slices"

	"github.com/bloomhop/bloomhop/internal/broadcast"
)

// pool is a node's mempool and its app's view of the accounts.
type pool struct {
	list   []*Tx
	txs    []txState // by tx number
	cached int32     // count of cache insertions
	height int
	// next and committed hold each account's next sequence, with and without
	// the mempool.
	next, committed []int32
	// Disorder counts admissions that came before an earlier tx of the account.
	Disorder int
}

type txState struct {
	held     bool
	cachedAt int32 // the insertion that last cached it; 0 for none
	// arrival is the microseconds from submission to first admission, plus one.
	arrival int32
}

func at[T any](slice *[]T, i int) *T {
	if missing := i + 1 - len(*slice); missing > 0 {
		*slice = append(*slice, make([]T, missing)...)
	}
	return &(*slice)[i]
}

func (n *Node) resetPool() {
	for i := range n.txs {
		n.txs[i].held, n.txs[i].cachedAt = false, 0
	}
	n.list, n.next = nil, slices.Clone(n.committed)
}

// Holds reports whether the tx is in the node's mempool.
func (n *Node) Holds(tx *Tx) bool { return tx.Number < len(n.txs) && n.txs[tx.Number].held }

// Pending is the size of the node's mempool.
func (n *Node) Pending() int { return len(n.list) }

func (n *Node) cache(state *txState) {
	n.cached++
	state.cachedAt = n.cached
}

// check follows CometBFT's CheckTx. from is the stock peer that sent the tx.
func (n *Node) check(tx *Tx, from *Node) broadcast.Verdict {
	state := at(&n.txs, tx.Number)
	switch {
	case len(n.list) >= n.App.PoolSize:
		return broadcast.Later
	case len(tx.Body) > n.App.MaxTxBytes:
		return broadcast.Rejected
	case state.held, state.cachedAt != 0 && int(n.cached-state.cachedAt) < n.App.CacheSize:
		return broadcast.Known
	}
	n.cache(state)
	if int32(tx.Seq) != *at(&n.next, tx.Account) && !n.App.Ordered {
		n.Disorder++
	}
	if !n.valid(tx) {
		if !n.App.KeepInvalid {
			state.cachedAt = 0
		}
		return broadcast.Rejected
	}
	state.held = true
	n.list = append(n.list, tx)
	if state.arrival == 0 && tx.Origin != nil {
		state.arrival = int32((n.net.now-tx.At)/1000) + 1
	}
	if tx.Origin != n {
		n.Received.NewBytes += int64(len(tx.Body))
	}
	if tx.Height != 0 && tx.Height <= n.height {
		n.net.Returned++
	}
	if n.core != nil {
		n.core.Added(n.net.now, tx.Tx)
	}
	for _, p := range n.flooded {
		if p.to != from {
			p.flood(tx)
		}
	}
	return broadcast.Accepted
}

// valid is the app's check, which moves the account on.
func (n *Node) valid(tx *Tx) bool {
	next := at(&n.next, tx.Account)
	if tx.Fee < n.App.MinFee || n.App.Ordered && int32(tx.Seq) != *next {
		return false
	}
	*next = max(*next, int32(tx.Seq)+1)
	return true
}

type chain struct {
	blocks [][]*Tx
	halted bool
	turn   int
	// Returned counts committed txs that a mempool took again.
	Returned int
}

// Height is the number of blocks made.
func (n *Network) Height() int { return len(n.blocks) }

// Halt stops the making of blocks.
func (n *Network) Halt() { n.halted = true }

// makeBlock lets the next node at the tip propose. Consensus is not simulated:
// each node that can hear it applies the block a little later.
func (n *Network) makeBlock() {
	if n.halted {
		return
	}
	n.After(n.BlockInterval, n.makeBlock)
	for range n.Nodes {
		n.turn++
		proposer := n.Nodes[n.turn%len(n.Nodes)]
		if !proposer.follows() || proposer.Hostile || proposer.height < len(n.blocks) {
			continue
		}
		block := proposer.list
		if n.BlockTxs > 0 {
			block = block[:min(len(block), n.BlockTxs)]
		}
		n.blocks = append(n.blocks, slices.Clone(block))
		for _, tx := range block {
			tx.Commits++
			tx.Height = len(n.blocks)
		}
		for _, node := range n.Nodes {
			n.After(n.MaxDelay+Time(n.rng.Int64N(int64(n.MaxDelay)+1)), node.catchUp)
		}
		return
	}
}

func (n *Node) follows() bool { return n.up && !n.paused && !n.cutOff }

func (n *Node) catchUp() {
	for n.follows() && n.height < len(n.net.blocks)-n.Lag {
		n.apply(n.net.blocks[n.height])
	}
}

func (n *Node) apply(block []*Tx) {
	n.height++
	var committed, evicted []broadcast.ID
	for _, tx := range block {
		state, next := at(&n.txs, tx.Number), at(&n.committed, tx.Account)
		state.held, *next = false, max(*next, int32(tx.Seq)+1)
		n.cache(state)
		committed = append(committed, tx.ID)
	}
	n.next = append(n.next[:0], n.committed...)
	n.list = slices.DeleteFunc(n.list, func(tx *Tx) bool {
		state := &n.txs[tx.Number]
		if state.held && !n.valid(tx) {
			state.held = false
			evicted = append(evicted, tx.ID)
		}
		return !state.held
	})
	if n.core != nil {
		n.core.Block(n.net.now, int64(n.height), committed, evicted)
		n.dispatch()
	}
}
