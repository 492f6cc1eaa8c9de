package reactor

import (
	"github.com/cometbft/cometbft/config"
	cmtmempool "github.com/cometbft/cometbft/mempool"
	"github.com/cometbft/cometbft/p2p"
	protomem "github.com/cometbft/cometbft/proto/tendermint/mempool"

	"github.com/bloomhop/bloomhop/internal/broadcast"
)

// FilterMsgBytes applies the stock reactor's check of its own channel.
func (r *reactor) FilterMsgBytes(channel byte, from p2p.Peer, message []byte) error {
	if stock, ok := r.stock.(interface {
		FilterMsgBytes(byte, p2p.Peer, []byte) error
	}); ok && channel == cmtmempool.MempoolChannel {
		return stock.FilterMsgBytes(channel, from, message)
	}
	return nil
}

// EnableInOutTxs is called when block sync ends, from v0.39. RPC takes no txs
// until the stock reactor has heard it.
func (r *reactor) EnableInOutTxs() {
	if stock, ok := r.stock.(interface{ EnableInOutTxs() }); ok {
		stock.EnableInOutTxs()
	}
	observer{r}.Synced()
}

// WaitSync reports whether the node is still catching up.
func (r *reactor) WaitSync() bool { return r.pool.Syncing() }

// receiveFlood queues a stock peer's txs for the stock reactor, which would
// check them on the connection's goroutine.
func (r *reactor) receiveFlood(e p2p.Envelope) {
	message, ok := e.Message.(*protomem.Txs)
	if !ok || len(message.Txs) == 0 || r.pool.Syncing() {
		r.stock.Receive(e) // refuses it without a check
		return
	}
	for _, body := range message.Txs {
		tx := broadcast.NewTx(body)
		r.step(func(now broadcast.Time) {
			r.core.Flooded(now, tx.ID)
			r.totals.floodBytes += uint64(len(body))
			if !r.floods.put(tx, e.Src) {
				r.totals.floodDrops++
			}
		})
	}
	r.offers.raise()
}

// A stock peer never sends a tx twice, so the queue holds as much as a mempool
// could take over two blocks before it drops any.
const (
	minFloodTxs = 1 << 15
	floodBatch  = 128
	// maxFloodSenders are remembered for a tx, to spare them its echo.
	maxFloodSenders = 32
)

type floodQueue struct {
	order []*floodedTx
	byID  map[broadcast.ID]*floodedTx
	bytes int64

	maxTxs   int
	maxBytes int64
}

type floodedTx struct {
	broadcast.Tx
	senders []p2p.Peer
}

func newFloodQueue(cfg *config.MempoolConfig) floodQueue {
	return floodQueue{byID: map[broadcast.ID]*floodedTx{}, maxTxs: max(2*cfg.Size, minFloodTxs), maxBytes: cfg.MaxTxsBytes}
}

func (q *floodQueue) waiting() bool { return len(q.order) > 0 }

func (q *floodQueue) put(tx broadcast.Tx, from p2p.Peer) bool {
	queued := q.byID[tx.ID]
	if queued == nil {
		if len(q.order) == q.maxTxs || q.bytes+int64(len(tx.Body)) > q.maxBytes {
			return false
		}
		queued = &floodedTx{Tx: tx}
		q.order, q.byID[tx.ID] = append(q.order, queued), queued
		q.bytes += int64(len(tx.Body))
	}
	if len(queued.senders) < maxFloodSenders {
		queued.senders = append(queued.senders, from)
	}
	return true
}

func (q *floodQueue) take() []p2p.Envelope {
	var envelopes []p2p.Envelope
	batch := q.order[:min(len(q.order), floodBatch)]
	for _, tx := range batch {
		message := &protomem.Txs{Txs: [][]byte{tx.Body}}
		for _, from := range tx.senders {
			envelopes = append(envelopes, p2p.Envelope{Src: from, ChannelID: cmtmempool.MempoolChannel, Message: message})
		}
		delete(q.byID, tx.ID)
		q.bytes -= int64(len(tx.Body))
	}
	clear(batch)
	q.order = q.order[len(batch):]
	return envelopes
}
