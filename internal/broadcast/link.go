package broadcast

import (
	"slices"
	"strings"
	"time"

	pb "github.com/bloomhop/bloomhop/proto/bloomhop/broadcast/v1"
)

// Link is the state of one connection to a capable peer.
type Link struct {
	peer string
	// private keeps the peer out of filters and levels.
	private bool
	slot    int // index in link sets and in each stream's edges
	closed  bool
	since   Time
	salt    uint64
	used    bool // a wave was tried on it in this turn of the rotation

	// What the peer has said of itself.
	hello  *pb.Hello
	height int64
	bound  []binding // its streams, by its slot numbers

	// Sending.
	ready      bool
	greeted    bool
	sentHeight int64
	control    pb.Packet // control that rides with the next packet
	steered    []*stream
	outbox     fifo[item]
	toServe    fifo[ID]
	pacing
	listing
	summarizing

	// Receiving.
	intake
	segments fifo[segment]
	ordered  lane // for txs whose order is the peer's whole mempool's
	lanes    []*lane
	backlog  int // items in lanes
	buffered int
	requests fifo[request]
	inFlight int
	window   int // grows while answers are prompt
	servedAt Time
	latency  Time // of the last answer
	// suspectUntil puts the peer last among holders: it was slow or is busy.
	suspectUntil Time
	lot          lot
	lag
}

// Peer is the id given to AddLink.
func (l *Link) Peer() string { return l.peer }

func (l *Link) accepts(e *entry) bool { return uint64(len(e.body)) <= l.hello.MaxTxBytes }

// AddLink starts a link. A private peer's id stays out of all that is sent.
func (c *Core) AddLink(now Time, peer string, private bool) *Link {
	c.now = now
	l := &Link{peer: peer, private: private, since: now, window: minWindow, salt: c.rng.Uint64()}
	l.ordered.link = l
	l.jitter = c.rng.Float64()
	l.summaryAt = now - slowSummary
	l.lot.spentAt = now - time.Hour
	if l.slot = slices.Index(c.slots, nil); l.slot < 0 {
		l.slot = len(c.slots)
	}
	*grownAt(&c.slots, l.slot) = l
	at, _ := slices.BinarySearchFunc(c.links, peer, func(l *Link, peer string) int { return strings.Compare(l.peer, peer) })
	c.links = slices.Insert(c.links, at, l)
	for _, s := range c.bySlot {
		s.tested = false
	}
	c.markReady(l)
	return l
}

// RemoveLink ends a link, and looks elsewhere for what came over it.
func (c *Core) RemoveLink(now Time, l *Link) {
	if l.closed {
		return
	}
	c.now, l.closed = now, true
	c.links = slices.DeleteFunc(c.links, func(other *Link) bool { return other == l })
	c.slots[l.slot] = nil
	c.dropLanes(l)
	for l.requests.len() > 0 {
		c.endRequest(l)
	}
	for _, e := range c.entries {
		e.theirs.remove(l)
		e.told.remove(l)
	}
	for _, s := range c.bySlot {
		*s.edge(l) = edge{}
		s.stale = true
		if s.parent == l {
			c.orphan(s)
		}
	}
	// Parked txs keep their link alive, so let go of the rest.
	l.bound, l.steered, l.outbox, l.toServe, l.segments = nil, nil, fifo[item]{}, fifo[ID]{}, fifo[segment]{}
	c.pullAgain = true
	c.settle()
}

func (c *Core) markReady(l *Link) {
	if !l.ready && !l.closed {
		l.ready = true
		c.ready = append(c.ready, l)
	}
}

// Ready returns the links on which Next should be called once more. The
// slice is valid until the next event.
func (c *Core) Ready() []*Link {
	ready := c.ready
	c.ready = c.ready[:0]
	for _, l := range ready {
		l.ready = false
	}
	return ready
}
