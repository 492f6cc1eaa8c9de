package reactor

import (
	"context"
	crand "crypto/rand"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/cometbft/cometbft/node"
	"github.com/cometbft/cometbft/p2p"

	"github.com/bloomhop/bloomhop/internal/broadcast"
	"github.com/bloomhop/bloomhop/mempool"
)

// reactor hosts the protocol core in a node. Every event takes mu only to
// update the core; all that can block (sends, CheckTx) has its own goroutine.
type reactor struct {
	p2p.BaseReactor
	node  *node.Node
	stock p2p.Reactor
	pool  *mempool.Pool
	epoch time.Time

	ctx     context.Context
	cancel  context.CancelFunc
	offers  signal
	closers []func()

	mu         sync.Mutex
	core       *broadcast.Core
	timer      *time.Timer
	timerAt    broadcast.Time
	peers      map[p2p.Peer]*peer
	byLink     map[*broadcast.Link]*peer
	stockPeers []p2p.Peer
	floods     floodQueue
	totals     totals
}

// signal wakes a goroutine without blocking.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

func newReactor(n *node.Node) *reactor {
	r := &reactor{
		node:    n,
		stock:   n.MempoolReactor(),
		epoch:   time.Now(),
		offers:  newSignal(),
		timerAt: broadcast.Never,
		peers:   map[p2p.Peer]*peer{},
		byLink:  map[*broadcast.Link]*peer{},
	}
	r.BaseReactor = *p2p.NewBaseReactor("Bloomhop", r)
	r.SetLogger(n.Logger.With("module", "broadcast"))
	r.ctx, r.cancel = context.WithCancel(context.Background())
	return r
}

func (r *reactor) attach(cfg Config) error {
	var err error
	if r.pool, err = mempool.Attach(r.node, observer{r}); err != nil {
		return err
	}
	var seed [32]byte
	crand.Read(seed[:]) //nolint:errcheck // never fails
	config, traits := r.node.Config(), r.pool.Traits()
	r.core = broadcast.New(broadcast.Config{
		Rule:       cfg.rule(),
		MaxTxBytes: config.Mempool.MaxTxBytes,
		Flush:      config.P2P.FlushThrottleTimeout,
		Reap:       traits.Reap,
		Strict:     traits.OneTry,
		ListenOnly: !config.Mempool.Broadcast,
		Height:     r.node.BlockStore().Height(),
	}, rand.New(rand.NewChaCha8(seed)))
	r.core.SetSyncing(0, r.pool.Syncing())
	r.floods = newFloodQueue(config.Mempool)
	return nil
}

// GetChannels offers the stock channel beside our own.
func (r *reactor) GetChannels() []*p2p.ChannelDescriptor {
	return append(r.stock.GetChannels(), &p2p.ChannelDescriptor{
		ID:                  Channel,
		Priority:            5, // the stock mempool's
		SendQueueCapacity:   2,
		RecvMessageCapacity: broadcast.MaxPacketBytes(r.node.Config().Mempool.MaxTxBytes),
		MessageType:         &broadcast.Packet{},
	})
}

func (r *reactor) OnStart() error {
	// An option after ours may have added one channel too many.
	if err := r.node.NodeInfo().Validate(); err != nil {
		return fmt.Errorf("bloomhop broadcast: no peer would accept this node: %w", err)
	}
	if err := r.pool.Start(); err != nil {
		return fmt.Errorf("bloomhop broadcast: %w", err)
	}
	r.serveMetrics()
	r.serveStatus()
	go r.admitLoop()
	return nil
}

// OnStop does not wait for admitLoop, which may be inside a blocked CheckTx.
func (r *reactor) OnStop() {
	r.cancel()
	for _, closer := range r.closers {
		closer()
	}
	if err := r.pool.Stop(); err != nil {
		r.Logger.Error("Stopping the stock mempool reactor", "err", err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.timer != nil {
		r.timer.Stop()
	}
}

// step runs one event on the core and hands out the work that it made.
func (r *reactor) step(event func(now broadcast.Time)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Since(r.epoch)
	event(now)
	for _, link := range r.core.Ready() {
		if p := r.byLink[link]; p != nil {
			p.ready.raise()
		}
	}
	if r.core.HasOffers(now) {
		r.offers.raise()
	}
	if deadline := r.core.Deadline(); deadline < r.timerAt && r.ctx.Err() == nil {
		r.timerAt = deadline
		if r.timer == nil {
			r.timer = time.AfterFunc(deadline-now, r.tick)
		} else {
			r.timer.Reset(deadline - now)
		}
	}
}

func (r *reactor) tick() {
	r.step(func(now broadcast.Time) {
		r.timerAt = broadcast.Never
		r.core.Tick(now)
	})
}

// observer passes the mempool's events to the core.
type observer struct{ *reactor }

func (o observer) Added(txs ...mempool.Tx) {
	o.step(func(now broadcast.Time) {
		for _, tx := range txs {
			o.core.Added(now, tx)
		}
	})
}

func (o observer) Removed(height int64, committed, evicted []mempool.ID) {
	o.step(func(now broadcast.Time) { o.core.Block(now, height, committed, evicted) })
}

func (o observer) Left(id mempool.ID) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.core.Left(id)
}

func (o observer) Synced() {
	o.step(func(now broadcast.Time) { o.core.SetSyncing(now, false) })
}

// admitLoop is the one goroutine that feeds the mempool, since concurrent
// checks can leave its list in another order than the app's.
func (r *reactor) admitLoop() {
	for {
		select {
		case <-r.offers:
			r.admit()
		case <-r.ctx.Done():
			return
		}
	}
}

func (r *reactor) admit() {
	var (
		txs     []mempool.Tx
		height  int64
		flooded []p2p.Envelope
	)
	r.step(func(now broadcast.Time) {
		txs, height, flooded = r.core.Offers(now), r.core.Height(), r.floods.take()
		if r.floods.waiting() {
			r.offers.raise()
		}
	})
	verdicts := make([]mempool.Verdict, len(txs))
	// CometBFT panics when the app's connection breaks. On a stock node the
	// peer's connection recovers that, and the node then stops in good order.
	defer func() {
		if cause := recover(); cause != nil {
			r.Logger.Error("Checking txs", "err", cause)
		}
		if len(txs) > 0 {
			r.step(func(now broadcast.Time) {
				r.totals.noteVerdicts(verdicts)
				r.core.Checked(now, verdicts)
			})
		}
	}()
	if len(txs) > 0 {
		verdicts = r.pool.Admit(r.ctx, txs, height)
	}
	for _, envelope := range flooded {
		r.stock.Receive(envelope)
	}
}
