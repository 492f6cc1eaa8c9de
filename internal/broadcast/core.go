// Package broadcast is the tx broadcast as a state machine, with no I/O, clock
// or goroutine. docs/broadcast.md describes the protocol.
//
// A host reports events (AddLink, Receive, Added, Checked, Block, Tick) and
// after each collects the work that it made: Ready and Next for packets, Offers
// for the mempool, Deadline for the next Tick. Calls must not overlap.
package broadcast

import (
	"cmp"
	"math/rand/v2"
	"slices"
)

// Core is one node's protocol state.
type Core struct {
	cfg   Config
	rng   *rand.Rand
	now   Time
	wake  Time
	stats Stats

	links []*Link // by peer id: the rule's fixed order
	slots []*Link // by Link.slot, with holes
	ready []*Link

	entries map[ID]*entry
	log     []*entry // the mempool, in its order
	head    uint64   // count of admissions

	height int64
	// horizon is the height from which every committed tx is remembered. A
	// peer below it may offer txs that we cannot tell are committed.
	horizon int64
	syncing bool
	// left and refused map a tx to the peer height from which it is news again.
	left    recent[ID, int64]
	refused recent[ID, refusal]
	flooded recent[ID, struct{}]
	// floodedAt is when a stock peer last sent a tx.
	floodedAt Time
	resolved  fingerprints

	streamTable
	admission
	parking
	pulls
	upload
}

// New returns a core whose choices all come from rng.
func New(cfg Config, rng *rand.Rand) *Core {
	memory := cmp.Or(cfg.Memory, DefaultMemory)
	return &Core{
		cfg:         cfg,
		rng:         rng,
		wake:        Never,
		entries:     map[ID]*entry{},
		height:      cfg.Height,
		horizon:     cfg.Height,
		floodedAt:   -Never / 2,
		left:        recent[ID, int64]{size: memory},
		refused:     recent[ID, refusal]{size: memory / 4},
		flooded:     recent[ID, struct{}]{size: memory / 4},
		resolved:    fingerprints{recent[place, row]{size: memory / rowSize}},
		streamTable: streamTable{streams: map[uint64]*stream{}},
		parking:     parking{parkedAt: map[place]*entry{}, retryAt: Never, kickSince: Never},
	}
}

// Deadline is when Tick is next due.
func (c *Core) Deadline() Time { return c.wake }

func (c *Core) wakeAt(t Time) { c.wake = min(c.wake, t) }

// due reports whether t has come, and if not asks to be woken then.
func (c *Core) due(t Time) bool {
	if t > c.now {
		c.wakeAt(t)
	}
	return t <= c.now
}

// Tick does what is due at now.
func (c *Core) Tick(now Time) {
	c.now, c.wake = now, Never
	for _, l := range c.links {
		c.checkSegments(l)
		c.expirePulls(l)
		c.manageIntake(l)
		if c.due(c.summaryDeadline(l)) || l.holding && c.due(l.holdUntil) {
			l.holding = false
			c.markReady(l)
		}
	}
	c.expireAccepted()
	c.due(c.fullUntil)
	c.due(c.retryAt)
	c.pullAgain = true
	c.settle()
}

// settle finishes an event: it moves on the lanes that the event unblocked and
// asks for what is still missing.
func (c *Core) settle() {
	c.advanceLanes()
	if c.pullAgain {
		c.pullAgain = false
		for _, l := range c.links {
			c.pullFrom(l)
			c.manageIntake(l)
		}
	}
}

// SetSyncing tells the core whether the node is catching up and takes no txs.
func (c *Core) SetSyncing(now Time, syncing bool) {
	c.now, c.syncing, c.pullAgain = now, syncing, true
	c.settle()
}

// Flooded notes that a stock peer sent this tx. If it is admitted it is only
// announced, since flooding is taking it to other nodes as well.
func (c *Core) Flooded(now Time, id ID) {
	c.floodedAt = now
	c.stats.FloodedTxs++
	e := c.entries[id]
	_, committed := c.left.get(id)
	if _, again := c.flooded.get(id); again || committed || e != nil && e.state != wanted {
		c.stats.DuplicateTxs++
		return
	}
	c.flooded.put(id, struct{}{})
}

// Added reports that the mempool has admitted a tx, from whatever source.
// Calls come in the mempool's order.
func (c *Core) Added(now Time, tx Tx) {
	c.now = now
	e := c.entries[tx.ID]
	if e != nil && e.state == pooled || len(tx.Body) == 0 {
		return
	}
	local := false
	if e == nil {
		_, flooded := c.flooded.get(tx.ID)
		local = !flooded
		e = &entry{id: tx.ID}
		c.entries[tx.ID] = e
	} else {
		c.noteAdmitted(e)
		c.leaveTransit(e, pooled)
	}
	e.state, e.body = pooled, tx.Body
	c.stats.AdmittedTxs++
	c.stats.FloodingBytes += uint64(len(tx.Body) * max(len(c.links)-1, 0))
	if !c.cfg.ListenOnly {
		c.head++
		e.index = c.head
		c.log = append(c.log, e)
		if local {
			c.originate(e)
		}
		c.relay(e)
	}
	c.settle()
}

// Block reports that a height was committed with these txs, and that the
// mempool has dropped the evicted ones. With no block, height is unchanged.
func (c *Core) Block(now Time, height int64, committed, evicted []ID) {
	c.now = now
	if height > c.height+1 {
		c.horizon = height
	}
	c.height = max(c.height, height)
	for _, id := range committed {
		c.retire(id)
	}
	for _, id := range evicted {
		if e := c.entries[id]; e != nil && e.state == pooled {
			c.retire(id)
		}
	}
	c.log = slices.DeleteFunc(c.log, func(e *entry) bool { return e.state != pooled })
	c.queue.filter(func(e *entry) bool { return e.state == queued })
	c.fullUntil = 0
	c.kickYoung()
	for _, l := range c.links {
		c.unblocked = append(c.unblocked, &l.ordered)
		if !l.live {
			c.markReady(l) // it may be waiting for our height
		}
	}
	c.pullAgain = true
	c.settle()
}

// retire remembers that a tx has left the mempool at this height.
func (c *Core) retire(id ID) {
	for _, height := range c.left.put(id, c.height) {
		c.horizon = max(c.horizon, height)
	}
	if e := c.entries[id]; e != nil {
		c.forget(e)
	}
}

// Left reports whether the tx was recently committed or evicted.
func (c *Core) Left(id ID) bool {
	_, ok := c.left.get(id)
	return ok
}

// Height is the last height given to Block.
func (c *Core) Height() int64 { return c.height }

// logAfter returns the mempool's txs that were admitted after index.
func (c *Core) logAfter(index uint64) []*entry {
	at, _ := slices.BinarySearchFunc(c.log, index+1, func(e *entry, index uint64) int {
		return cmp.Compare(e.index, index)
	})
	return c.log[at:]
}
