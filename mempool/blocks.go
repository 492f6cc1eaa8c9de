package mempool

import (
	"context"
	"fmt"
	"time"

	"github.com/cometbft/cometbft/types"
)

const (
	subscriber = "bloomhop"
	// An unbuffered subscription could stall consensus. A buffered one is
	// cancelled if it fills, and the observer then sees a gap in heights.
	blockBuffer = 32
	syncPoll    = 100 * time.Millisecond
	// sweepPeriod catches removals with no block, such as a flush over RPC.
	sweepPeriod = 10 * time.Second
)

func (p *Pool) subscribe(ctx context.Context) (types.Subscription, error) {
	blocks, err := p.node.EventBus().Subscribe(ctx, subscriber, types.EventQueryNewBlock, blockBuffer)
	if err != nil {
		return nil, fmt.Errorf("subscribing to blocks: %w", err)
	}
	return blocks, nil
}

func (p *Pool) watch(ctx context.Context, blocks types.Subscription) {
	// State sync enables the stock reactor directly, so its flag must be polled.
	syncing := time.NewTicker(syncPoll)
	defer syncing.Stop()
	idle := time.NewTicker(sweepPeriod)
	defer idle.Stop()
	height := p.node.BlockStore().Height()
	for {
		select {
		case <-ctx.Done():
			return
		case <-syncing.C:
			if !p.Syncing() {
				syncing.Stop()
				p.observer.Synced()
			}
			continue
		case message := <-blocks.Out():
			block := message.Data().(types.EventDataNewBlock).Block
			height = block.Height
			p.observer.Removed(height, idsOf(block.Txs), nil)
			idle.Reset(sweepPeriod)
			if len(blocks.Out()) > 0 {
				continue
			}
		case <-blocks.Canceled():
			bus := p.node.EventBus()
			if !bus.IsRunning() {
				return
			}
			_ = bus.UnsubscribeAll(ctx, subscriber) // clears the record that would refuse a new one
			var err error
			if blocks, err = p.subscribe(ctx); err != nil {
				return // only when the node is stopping
			}
		case <-p.sweepNow:
		case <-idle.C:
		}
		p.kind.sweep(height)
	}
}

// unapplied holds the txs of the stored blocks that the observer may not have
// heard of yet.
type unapplied struct {
	through int64
	ids     map[ID]int64
}

// inBlockAfter reports whether the tx is in a block after height that is too
// large for the mempool's cache to keep all its txs from coming back.
func (p *Pool) inBlockAfter(height int64, id ID) bool {
	store := p.node.BlockStore()
	top := store.Height()
	if top <= height {
		p.ids = nil
		return false
	}
	for h := max(height, p.through, top-blockBuffer) + 1; h <= top; h++ {
		p.through = h
		if meta := store.LoadBlockMeta(h); meta == nil || meta.NumTxs <= p.config.CacheSize/4 {
			continue
		}
		if block := store.LoadBlock(h); block != nil {
			if p.ids == nil {
				p.ids = map[ID]int64{}
			}
			for id, at := range p.ids {
				if at <= height {
					delete(p.ids, id)
				}
			}
			for _, id := range idsOf(block.Txs) {
				p.ids[id] = h
			}
		}
	}
	return p.ids[id] > height
}
