package mempool

import (
	"context"
	"errors"
	"slices"
	"sync"

	abci "github.com/cometbft/cometbft/abci/types"
	cmtmempool "github.com/cometbft/cometbft/mempool"
	"github.com/cometbft/cometbft/p2p"

	"github.com/bloomhop/bloomhop/internal/broadcast"
)

// list is CometBFT's own mempool.
type list struct {
	*Pool
	tap *tap

	mu sync.Mutex
	// held is keyed by the address of a tx's bytes, which the mempool shares
	// with us, so a replayed or swept list is not hashed again.
	held   map[*byte]heldTx
	fresh  []Tx // tapped since the last sweep began
	sweeps uint64
}

type heldTx struct {
	id    ID
	swept uint64 // the last sweep that it was present at, or came after
}

func newList(p *Pool) *list {
	l := &list{Pool: p, held: map[*byte]heldTx{}}
	l.tap = newTap(l.tapped)
	return l
}

func (l *list) traits() Traits {
	return Traits{OneTry: l.config.KeepInvalidTxsInCache && l.config.CacheSize > 0}
}

func (l *list) connect() error {
	l.stock.SetSwitch(l.node.Switch())
	// An unconditional peer is exempt from the limits on gossip connections.
	return l.node.Switch().AddUnconditionalPeerIDs([]string{string(tapID)})
}

func (l *list) start()                     { l.stock.AddPeer(l.stock.InitPeer(l.tap)) }
func (l *list) stop()                      { close(l.tap.quit) }
func (l *list) addStockPeer(peer p2p.Peer) { l.stock.AddPeer(peer) }

func (l *list) tapped(body []byte) {
	if len(body) == 0 {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, replayed := l.held[&body[0]]; replayed {
		return
	}
	tx := broadcast.NewTx(body)
	l.held[&body[0]] = heldTx{tx.ID, l.sweeps}
	l.fresh = append(l.fresh, tx)
	if l.observer.Left(tx.ID) {
		// Either the tap trails a block or the tx was submitted again.
		l.requestSweep()
		return
	}
	l.observer.Added(tx)
}

// sweep compares what we hold with the mempool, whose evictions raise no event.
func (l *list) sweep(height int64) {
	l.mu.Lock()
	l.sweeps++
	fresh := l.fresh
	l.fresh = nil
	empty := len(l.held) == 0
	l.mu.Unlock()
	if empty {
		return
	}

	present := l.pool.ReapMaxTxs(-1)

	l.mu.Lock()
	defer l.mu.Unlock()
	for _, body := range present {
		if len(body) == 0 {
			continue
		}
		if tx, ok := l.held[&body[0]]; ok {
			l.held[&body[0]] = heldTx{tx.id, l.sweeps}
		}
	}
	var evicted []ID
	for at, tx := range l.held {
		if tx.swept < l.sweeps {
			evicted = append(evicted, tx.id)
			delete(l.held, at)
		}
	}
	if len(evicted) > 0 {
		l.observer.Removed(height, nil, evicted)
	}
	l.observer.Added(slices.DeleteFunc(fresh, func(tx Tx) bool {
		_, held := l.held[&tx.Body[0]]
		return !held
	})...)
}

func (l *list) check(ctx context.Context, txs []Tx, skip func(ID) bool) []Verdict {
	type answer struct {
		index   int
		verdict Verdict
	}
	verdicts := slices.Repeat([]Verdict{broadcast.Later}, len(txs))
	answers := make(chan answer, len(txs))
	pending := 0
	for i, tx := range txs {
		if skip(tx.ID) {
			verdicts[i] = broadcast.Known
			continue
		}
		// Any sender id but 0 might be the tap's, and hide the tx from it.
		err := l.pool.CheckTx(tx.Body, func(response *abci.ResponseCheckTx) {
			if response.IsOK() {
				answers <- answer{i, broadcast.Accepted}
			} else {
				answers <- answer{i, broadcast.Rejected}
			}
		}, cmtmempool.TxInfo{})
		if err == nil {
			pending++
		} else if verdicts[i] = l.verdictOf(err, tx); verdicts[i] == broadcast.Later {
			break
		}
	}
	// An app behind a socket answers only once the requests are flushed.
	if len(answers) < pending && l.pool.FlushAppConn() != nil {
		return verdicts
	}
	for range pending {
		select {
		case got := <-answers:
			verdicts[got.index] = got.verdict
		case <-ctx.Done():
			return verdicts
		}
	}
	// Answers that come later than their requests may find the mempool full,
	// and it then drops the tx without a word. The core offers those again.
	if !l.config.Broadcast {
		for i, tx := range txs { // the tap is silent
			if verdicts[i] == broadcast.Accepted {
				l.tapped(tx.Body)
			}
		}
	}
	return verdicts
}

func (l *list) verdictOf(err error, tx Tx) Verdict {
	switch {
	case errors.Is(err, cmtmempool.ErrTxInCache):
		return broadcast.Known
	case int64(len(tx.Body)) > l.config.MaxTxsBytes:
		return broadcast.Rejected // no block makes room for it
	case errors.As(err, &cmtmempool.ErrMempoolIsFull{}), errors.Is(err, cmtmempool.ErrRecheckFull):
		return broadcast.Later
	default:
		return broadcast.Rejected
	}
}
