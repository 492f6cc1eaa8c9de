package testnet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bloomhop/bloomhop/app/accounts/ledger"
)

// ErrLost marks txs that an origin accepted and that a node never got.
var ErrLost = errors.New("txs lost")

// Settle waits until every running node has committed all txs sent so far and
// has an empty mempool or, with blocks stopped, has the rest in its mempool.
// It gives up with ErrLost after Patience without headway.
func (net *Network) Settle(ctx context.Context) error {
	net.mu.Lock()
	sent, halted := Sent{slices.Clone(net.sent)}, net.halted
	net.mu.Unlock()

	nodes, least, headway := net.Running(), -1, time.Now()
	for {
		gaps, err := gather(ctx, nodes, func(node *Node, ctx context.Context) (gap, error) {
			return node.gap(ctx, sent, halted)
		})
		if err != nil {
			return errors.Join(err, net.Crash())
		}
		gaps = slices.DeleteFunc(gaps, func(g gap) bool { return g.size == 0 })
		if len(gaps) == 0 {
			return nil
		}
		total := 0
		var details []string
		nodes = nil
		for _, g := range gaps {
			total, nodes, details = total+g.size, append(nodes, g.node), append(details, g.detail)
		}
		if least < 0 || total < least {
			least, headway = total, time.Now()
		} else if time.Since(headway) > net.Patience {
			return fmt.Errorf("%w: %s", ErrLost, strings.Join(details, "; "))
		}
		if err := Sleep(ctx, 2*pollInterval); err != nil {
			return err
		}
	}
}

// WriteOff makes Settle forget the txs sent so far. It is for a chain that makes
// blocks, after an overload has stranded some.
func (net *Network) WriteOff() {
	net.mu.Lock()
	defer net.mu.Unlock()
	net.sent = nil
}

// gap is how far a node is from settled.
type gap struct {
	node   *Node
	size   int
	detail string
}

func (n *Node) gap(ctx context.Context, sent Sent, halted bool) (gap, error) {
	uncommitted, err := n.Uncommitted(ctx, sent)
	if err != nil {
		return gap{}, err
	}
	pending, err := n.Pending(ctx)
	g := gap{n, uncommitted + pending, fmt.Sprintf("%s has %d uncommitted and %d in its mempool", n.Name, uncommitted, pending)}
	if halted {
		g.size = max(uncommitted-pending, pending-uncommitted)
	}
	return g, err
}

// Uncommitted counts the txs of sent that the node has yet to execute.
func (n *Node) Uncommitted(ctx context.Context, sent Sent) (txs int, err error) {
	state, err := n.State(ctx)
	for _, a := range sent.accounts {
		txs += int(a.txs - min(a.txs, state.Sequences[a.name]))
	}
	return txs, err
}

// CheckBlocks fails if a block held a tx a second time or out of order.
func (net *Network) CheckBlocks(ctx context.Context) error {
	states, err := gather(ctx, net.Running(), (*Node).State)
	if err != nil {
		return err
	}
	for _, state := range states {
		if state.Failed > 0 {
			return fmt.Errorf("%d txs were committed twice or out of order", state.Failed)
		}
	}
	return nil
}

// Halt keeps txs out of blocks, by faults in every validator's app: either
// RejectProposals or EmptyProposals. The zero Faults lets them in again.
func (net *Network) Halt(ctx context.Context, faults ledger.Faults) error {
	for _, node := range net.Running() {
		if err := node.SetFaults(ctx, faults); err != nil {
			return fmt.Errorf("%s: %w", node.Name, err)
		}
	}
	net.mu.Lock()
	defer net.mu.Unlock()
	net.halted = faults != ledger.Faults{} || !net.Manifest.Blocks
	return nil
}

// Delivery is how a load's txs came into the mempools.
type Delivery struct {
	// Reached is the share of txs that every node admitted. While blocks are
	// made, a block may bring a tx first.
	Reached float64
	// P50 and P99 run from the origin's admission to another node's.
	P50, P99 time.Duration
}

// Delivery reads, and so empties, the journals of nodes, which must include
// the load's origins.
func (net *Network) Delivery(ctx context.Context, sent Sent, nodes []*Node) (Delivery, error) {
	journals, err := gather(ctx, nodes, (*Node).Journal)
	if err != nil {
		return Delivery{}, err
	}
	admitted := map[*Node]map[ledger.ID]time.Time{}
	for i, journal := range journals {
		first := make(map[ledger.ID]time.Time, len(journal))
		for _, entry := range slices.Backward(journal) {
			if entry.Code == ledger.CodeOK {
				first[entry.ID] = entry.At
			}
		}
		admitted[nodes[i]] = first
	}
	return delivery(sent, admitted), nil
}

func delivery(sent Sent, admitted map[*Node]map[ledger.ID]time.Time) Delivery {
	var latencies []time.Duration
	everywhere := 0
	for _, a := range sent.accounts {
		for sequence := range a.txs {
			id := ledger.Tx{Account: a.name, Sequence: sequence}.ID()
			born, known := admitted[a.origin][id]
			holders := 0
			for node, first := range admitted {
				if at, ok := first[id]; ok {
					holders++
					if known && node != a.origin {
						latencies = append(latencies, at.Sub(born))
					}
				}
			}
			if holders == len(admitted) {
				everywhere++
			}
		}
	}
	if len(latencies) == 0 {
		return Delivery{}
	}
	slices.Sort(latencies)
	return Delivery{
		Reached: float64(everywhere) / float64(sent.Txs()),
		P50:     latencies[len(latencies)/2],
		P99:     latencies[len(latencies)*99/100],
	}
}
