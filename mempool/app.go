package mempool

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/cometbft/cometbft/libs/service"
	"github.com/cometbft/cometbft/p2p"
	protomem "github.com/cometbft/cometbft/proto/tendermint/mempool"
	"github.com/cometbft/cometbft/types"

	"github.com/bloomhop/bloomhop/internal/broadcast"
)

// An app's mempool gives no word of evictions and cannot be read back, so we
// keep what it hands out until that commits or passes one of these limits.
const (
	appKeepTime  = 10 * time.Minute
	appKeepBytes = 32 << 20
	appKeepTxs   = 50_000
	// appReap is the default of mempool.reap_interval, which v0.38 lacks.
	appReap = 500 * time.Millisecond
)

type inserter interface{ InsertTx(types.Tx) error }

// appPool is mempool.type = "app", from CometBFT v0.39.
type appPool struct {
	*Pool
	inserter inserter

	mu        sync.Mutex
	flooded   []p2p.Peer
	kept      []keptTx
	keptBytes int
}

type keptTx struct {
	id   ID
	size int
	at   time.Time
}

// reapedSwitch stands in for the switch, to which the stock reactor hands each
// batch that it reaps from the app.
type reapedSwitch struct {
	*p2p.Switch
	reaped func(p2p.Envelope)
}

func (s reapedSwitch) BroadcastAsync(e p2p.Envelope) { s.reaped(e) }

// setSwitch calls set without naming its parameter's type, which differs
// between CometBFT's lines.
func setSwitch[Switch service.Service](set func(Switch), to service.Service) bool {
	typed, ok := to.(Switch)
	if ok {
		set(typed)
	}
	return ok
}

func (a *appPool) traits() Traits { return Traits{OneTry: true, Reap: appReap} }
func (a *appPool) start()         {}
func (a *appPool) stop()          {}

func (a *appPool) connect() error {
	sw, ok := service.Service(a.node.Switch()).(*p2p.Switch)
	if !ok || !setSwitch(a.stock.SetSwitch, reapedSwitch{sw, a.reaped}) {
		return errors.New(`mempool.type "app" cannot be tapped on this CometBFT release`)
	}
	return nil
}

func (a *appPool) addStockPeer(peer p2p.Peer) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.flooded = append(slices.DeleteFunc(a.flooded, func(p p2p.Peer) bool { return !p.IsRunning() }), peer)
}

func (a *appPool) reaped(e p2p.Envelope) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, peer := range a.flooded {
		go peer.Send(e) // as the real switch does
	}
	for _, body := range e.Message.(*protomem.Txs).Txs {
		if tx := broadcast.NewTx(body); !a.observer.Left(tx.ID) {
			a.keep(tx)
		}
	}
}

func (a *appPool) keep(tx Tx) {
	a.observer.Added(tx)
	a.kept = append(a.kept, keptTx{tx.ID, len(tx.Body), time.Now()})
	a.keptBytes += len(tx.Body)
	if a.keptBytes > appKeepBytes || len(a.kept) > appKeepTxs {
		a.requestSweep()
	}
}

func (a *appPool) sweep(height int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.kept = slices.DeleteFunc(a.kept, func(tx keptTx) bool {
		left := a.observer.Left(tx.id)
		if left {
			a.keptBytes -= tx.size
		}
		return left
	})
	var expired []ID
	for len(a.kept) > 0 && (a.keptBytes > appKeepBytes*7/8 || len(a.kept) > appKeepTxs*7/8 || time.Since(a.kept[0].at) > appKeepTime) {
		expired = append(expired, a.kept[0].id)
		a.keptBytes -= a.kept[0].size
		a.kept = a.kept[1:]
	}
	if len(expired) > 0 {
		a.observer.Removed(height, nil, expired)
	}
}

// check cannot tell "try later" from "never" by type, so all are tried again.
func (a *appPool) check(_ context.Context, txs []Tx, _ func(ID) bool) []Verdict {
	verdicts := make([]Verdict, len(txs))
	for i, tx := range txs {
		switch {
		case a.inserter.InsertTx(tx.Body) != nil:
			verdicts[i] = broadcast.Rejected
		case a.config.Broadcast:
			verdicts[i] = broadcast.Accepted
		default:
			verdicts[i] = broadcast.Known // nothing reaps it
		}
	}
	return verdicts
}
