// Package mempool adapts CometBFT's mempools, through their public API alone,
// to what the broadcast needs: admit txs in order, hear of every admission,
// and notice removals.
//
// Chain builders do not use it directly; start at package reactor. To read it,
// start at Attach.
package mempool

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/cometbft/cometbft/config"
	cmtmempool "github.com/cometbft/cometbft/mempool"
	"github.com/cometbft/cometbft/node"
	"github.com/cometbft/cometbft/p2p"
	"github.com/cometbft/cometbft/types"

	"github.com/bloomhop/bloomhop/internal/broadcast"
)

type (
	// Tx is a tx with its id.
	Tx = broadcast.Tx
	// ID identifies a tx.
	ID = broadcast.ID
	// Verdict is the mempool's answer to an offered tx.
	Verdict = broadcast.Verdict
)

// Observer hears what happens in the mempool. Its methods must not block.
type Observer interface {
	// Added reports admissions, in the mempool's order. It may repeat one.
	Added(txs ...Tx)
	// Removed reports what a block committed or the mempool evicted.
	Removed(height int64, committed, evicted []ID)
	// Left reports whether the tx was in a recent call of Removed.
	Left(id ID) bool
	// Synced reports that the node has caught up and takes txs.
	Synced()
}

// Traits are the properties of a mempool that the broadcast must allow for.
type Traits struct {
	// OneTry says that a rejected tx cannot be offered again.
	OneTry bool
	// Reap is the longest that an admission takes to be reported.
	Reap time.Duration
}

// kind is what differs between CometBFT's own list and an app's mempool.
type kind interface {
	traits() Traits
	// connect takes the stock reactor's output, before that reactor starts.
	connect() error
	start()
	stop()
	addStockPeer(p2p.Peer)
	check(ctx context.Context, txs []Tx, skip func(ID) bool) []Verdict
	// sweep reports what has left the mempool other than by a block.
	sweep(height int64)
}

// Pool is a node's mempool, with the stock reactor that floods it.
type Pool struct {
	node     *node.Node
	config   *config.MempoolConfig
	pool     cmtmempool.Mempool
	stock    p2p.Reactor
	observer Observer
	kind     kind

	sweepNow chan struct{}
	cancel   context.CancelFunc
	done     sync.WaitGroup
	unapplied
}

// Attach takes over the stock mempool reactor of a node that has not started.
// That reactor must have been replaced in the switch already.
func Attach(n *node.Node, observer Observer) (*Pool, error) {
	p := &Pool{
		node:     n,
		config:   n.Config().Mempool,
		pool:     n.Mempool(),
		stock:    n.MempoolReactor(),
		observer: observer,
		sweepNow: make(chan struct{}, 1),
	}
	switch pool := p.pool.(type) {
	case *cmtmempool.CListMempool:
		p.kind = newList(p)
	case inserter:
		p.kind = &appPool{Pool: p, inserter: pool}
	default:
		return nil, fmt.Errorf("mempool.type %q is not supported", p.config.Type)
	}
	return p, p.kind.connect()
}

// Traits returns the mempool's properties.
func (p *Pool) Traits() Traits { return p.kind.traits() }

// Syncing reports whether the node is catching up and takes no txs yet.
func (p *Pool) Syncing() bool {
	stock, ok := p.stock.(interface{ WaitSync() bool })
	return ok && stock.WaitSync()
}

// Flood has the stock reactor flood a peer.
func (p *Pool) Flood(peer p2p.Peer) { p.kind.addStockPeer(peer) }

// Start starts the stock reactor and the reports to the observer.
func (p *Pool) Start() error {
	ctx, cancel := context.WithCancel(context.Background())
	p.cancel = cancel
	blocks, err := p.subscribe(ctx)
	if err != nil {
		return err
	}
	if err := p.stock.Start(); err != nil {
		return err
	}
	p.kind.start()
	p.done.Go(func() { p.watch(ctx, blocks) })
	return nil
}

// Stop undoes Start.
func (p *Pool) Stop() error {
	p.cancel()
	p.kind.stop()
	p.done.Wait()
	return p.stock.Stop()
}

// Admit offers txs to the mempool in order, and returns a verdict for each.
// The caller knows the blocks up to height. Calls must not overlap.
func (p *Pool) Admit(ctx context.Context, txs []Tx, height int64) []Verdict {
	return p.kind.check(ctx, txs, func(id ID) bool { return p.inBlockAfter(height, id) })
}

func (p *Pool) requestSweep() {
	select {
	case p.sweepNow <- struct{}{}:
	default:
	}
}

func idsOf(txs types.Txs) []ID {
	ids := make([]ID, len(txs))
	for i, tx := range txs {
		ids[i] = broadcast.NewTx(tx).ID
	}
	return ids
}
