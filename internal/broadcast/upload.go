package broadcast

import (
	"math"
	"time"

	pb "github.com/bloomhop/bloomhop/proto/bloomhop/broadcast/v1"
)

// Socket buffers hide a full upload from the sender, so receivers watch for it:
// packets carry the sender's clock, and a growing delay is a queue. A node whose
// children mostly see one serves fewer of them, and the tree grows deeper.
const (
	stampInterval = 100 * time.Millisecond
	stampBytes    = 4 << 10
	lagLimit      = 300 * time.Millisecond
	// shedInterval gives the queues time to show the effect of the last cut.
	shedInterval = time.Second
	minChildren  = 2
	// A limit rises by one for each regrowInterval with no lag.
	regrowInterval = 30 * time.Second
	busyTime       = 30 * time.Second
)

type upload struct {
	limit  int // children a stream at the last cut; 0 before any
	shedAt Time
}

type lag struct {
	// As the sender.
	unstamped int // body bytes since the last stamp
	stampedAt Time
	laggedAt  Time
	// As the receiver.
	based     bool
	baseDelay Time // the least delay seen, with the clocks' offset
	baseAt    Time
	busyUntil Time
}

func (c *Core) childLimit() int {
	if c.limit == 0 {
		return math.MaxInt32
	}
	return c.limit + int((c.now-c.shedAt)/regrowInterval)
}

func (c *Core) stamp(l *Link, packet *pb.Packet, bodyBytes int) {
	l.unstamped += bodyBytes
	if packet.Hello != nil || l.unstamped >= stampBytes && c.now-l.stampedAt >= stampInterval {
		l.unstamped, l.stampedAt = 0, c.now
		packet.Clock = uint64((c.now-l.since)/time.Millisecond) + 1
	}
}

// stamped reads a peer's clock.
func (c *Core) stamped(l *Link, clock uint64) {
	delay := c.now - Time(clock)*time.Millisecond
	// The base may rise by a thousandth of the time, which covers clock drift.
	base := l.baseDelay + (c.now-l.baseAt)/1000
	switch {
	case !l.based || delay <= base:
		l.based, l.baseDelay, l.baseAt = true, delay, c.now
	case delay-base > lagLimit+c.cfg.Flush:
		l.control.Lagging = true
		c.markReady(l)
	}
}

// lagged handles a peer's word that our packets queue.
func (c *Core) lagged(from *Link) {
	from.laggedAt = c.now
	if c.now-c.shedAt < shedInterval {
		return
	}
	loaded, lagging := 0, 0
	for _, l := range c.links {
		if c.now-l.stampedAt < shedInterval {
			loaded++
			if c.now-l.laggedAt < shedInterval {
				lagging++
			}
		}
	}
	if lagging <= minChildren || 2*lagging <= loaded {
		return // a few slow peers, not our upload
	}
	most := 0
	for _, s := range c.bySlot {
		if c.now-s.activeAt < shedInterval || s.own {
			most = max(most, len(c.children(s)))
		}
	}
	c.limit, c.shedAt = max(minChildren, most/3), c.now
	for _, s := range c.bySlot {
		children := c.children(s)
		c.rng.Shuffle(len(children), func(i, j int) { children[i], children[j] = children[j], children[i] })
		for _, l := range children[min(c.limit, len(children)):] {
			if !l.private {
				c.refuse(l, s)
			}
		}
	}
}

func (c *Core) children(s *stream) []*Link {
	var children []*Link
	for _, l := range c.links {
		if s.edge(l).service.getsBodies() {
			children = append(children, l)
		}
	}
	return children
}

func (c *Core) refuse(l *Link, s *stream) {
	s.serve(l, muted)
	s.edge(l).refuse = true
	c.queueSteer(l, s)
	c.stats.Drops.Children++
}

// refusedBy handles a peer that is too busy to be our parent.
func (c *Core) refusedBy(l *Link, s *stream) {
	at := s.edge(l)
	at.busy, at.asked = true, pb.Mode_MODE_MUTE
	l.busyUntil = c.now + busyTime
	if s.parent == l {
		c.orphan(s)
	}
}
