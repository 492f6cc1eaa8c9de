package sim

import (
	"encoding/binary"
	"time"

	"github.com/bloomhop/bloomhop/internal/broadcast"
)

// MinTxBytes is room for a tx's number.
const MinTxBytes = 4

// Tx is a simulated tx.
type Tx struct {
	broadcast.Tx
	Number       int
	Account, Seq int
	Fee          int
	// Origin admitted it from a client at time At; nil until one has.
	Origin *Node
	At     Time
	// Copies counts the bodies that passed between honest nodes.
	Copies int
	// Height is the last block that holds it, of Commits.
	Height, Commits int
}

// Account makes txs in sequence.
type Account struct {
	net      *Network
	id, next int
}

// NewAccount returns an account with no txs.
func (n *Network) NewAccount() *Account {
	n.accounts++
	return &Account{net: n, id: n.accounts - 1}
}

// Next makes the account's next tx.
func (a *Account) Next(size int) *Tx {
	tx := &Tx{Number: len(a.net.Txs), Account: a.id, Seq: a.next}
	body := make([]byte, max(size, MinTxBytes))
	binary.LittleEndian.PutUint32(body, uint32(tx.Number))
	tx.Tx = broadcast.NewTx(body)
	a.next++
	a.net.Txs = append(a.net.Txs, tx)
	return tx
}

// txOf returns nil for a body that no account made.
func (n *Network) txOf(body []byte) *Tx {
	if len(body) < MinTxBytes {
		return nil
	}
	number := int(binary.LittleEndian.Uint32(body))
	if number >= len(n.Txs) || len(n.Txs[number].Body) != len(body) {
		return nil
	}
	return n.Txs[number]
}

// Submit hands a tx to the node as a client would, and reports whether it was admitted.
func (n *Node) Submit(tx *Tx) bool {
	if !n.up || n.paused {
		return false
	}
	first := tx.Origin == nil
	if first {
		tx.Origin, tx.At = n, n.net.now
	}
	admitted := n.check(tx, nil) == broadcast.Accepted
	if first && !admitted {
		tx.Origin = nil
	}
	n.dispatch()
	return admitted
}

// Load submits txs of the given sizes in turn, at rate a second on average and
// for duration, each to a random one of origins. Each origin has an account,
// whose client takes a new one if a tx is refused.
func (n *Network) Load(origins []*Node, rate float64, duration Time, sizes ...int) {
	accounts := make([]*Account, len(origins))
	end, count := n.now+duration, 0
	var submit func()
	submit = func() {
		if n.now >= end {
			return
		}
		i := n.loadRng.IntN(len(origins))
		if accounts[i] == nil {
			accounts[i] = n.NewAccount()
		}
		if !origins[i].Submit(accounts[i].Next(sizes[count%len(sizes)])) {
			accounts[i] = nil
		}
		count++
		n.After(Time(n.loadRng.ExpFloat64()/rate*float64(time.Second)), submit)
	}
	n.After(0, submit)
}

// Pick returns count of the nodes, or all if there are fewer, the same for every system.
func (n *Network) Pick(count int) []*Node {
	var picked []*Node
	for _, i := range n.loadRng.Perm(len(n.Nodes))[:min(count, len(n.Nodes))] {
		picked = append(picked, n.Nodes[i])
	}
	return picked
}
