package broadcast

import (
	"math"
	"slices"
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
	// lagPersists keeps one stall, or one large block, from counting.
	lagPersists = 500 * time.Millisecond
	// shedInterval gives the queues time to show the effect of the last cut.
	shedInterval = time.Second
	// loadWindow is how long a stamp or a complaint counts.
	loadWindow = 3 * time.Second
	// Under minLoad in that time, txs are not what fills an upload.
	minLoad     = 192 << 10
	minChildren = 2
	// A limit rises by one after regrowInterval of light load, then by two, four and so on.
	regrowInterval = 30 * time.Second
	busyTime       = 30 * time.Second
	congestedTime  = 5 * time.Minute
)

type upload struct {
	shed           bool
	shedAt         Time
	shedLoad       float64 // the load that filled the upload
	heavyAt        Time    // when the load was last near that
	load           float64
	loadAt         Time
	congestedUntil Time // as a receiver, we have seen a queue lately
}

type lag struct {
	// As the sender.
	unstamped int // body bytes since the last stamp
	stampedAt Time
	queuedAt  Time // since when the outbox has not been empty
	laggedAt  Time
	// As the receiver.
	based     bool
	baseDelay Time // the least delay seen, with the clocks' offset
	baseAt    Time
	lagsSince Time
	lagsUntil Time
	busyUntil Time
}

func (c *Core) childLimit() int {
	if !c.shed {
		return math.MaxInt32
	}
	return minChildren - 1 + 1<<min((c.now-c.heavyAt)/regrowInterval, 20)
}

// recentLoad is about the body bytes sent in the last loadWindow.
func (c *Core) recentLoad() float64 {
	return c.load * math.Exp(float64(c.loadAt-c.now)/float64(loadWindow))
}

func (c *Core) stamp(l *Link, packet *pb.Packet, bodyBytes int) {
	l.unstamped += bodyBytes
	if bodyBytes > 0 {
		c.load, c.loadAt = c.recentLoad()+float64(bodyBytes), c.now
		if c.load > c.shedLoad/3 && c.now-c.shedAt < congestedTime {
			c.heavyAt = c.now // another child would fill the upload again
		}
	}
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
	if !l.based || delay <= base {
		l.based, l.baseDelay, l.baseAt, base = true, delay, c.now, delay
	}
	switch {
	case delay-base <= lagLimit+c.cfg.Flush:
		l.lagsSince = 0
	case l.lagsSince == 0:
		l.lagsSince, c.congestedUntil = c.now, c.now+congestedTime
	case c.now-l.lagsSince >= lagPersists:
		c.congestedUntil = c.now + congestedTime
		l.control.Lagging, l.lagsUntil = true, c.now+loadWindow
		c.markReady(l)
	}
}

// lagged handles a peer's word that our packets queue.
func (c *Core) lagged(from *Link) {
	from.laggedAt = c.now
	if c.now-c.shedAt < shedInterval || c.recentLoad() < minLoad {
		return
	}
	loaded, lagging := 0, 0
	for _, l := range c.links {
		if c.now-max(l.stampedAt, l.laggedAt) < loadWindow {
			loaded++
			if c.now-l.laggedAt < loadWindow {
				lagging++
			}
		}
	}
	if lagging <= minChildren || 2*lagging <= loaded {
		return // a few slow peers, not our upload
	}
	c.shed, c.shedAt, c.heavyAt, c.shedLoad = true, c.now, c.now, c.recentLoad()
	for _, s := range c.bySlot {
		children := c.children(s)
		if len(children) < minChildren {
			continue
		}
		c.rng.Shuffle(len(children), func(i, j int) { children[i], children[j] = children[j], children[i] })
		for _, l := range c.links {
			// A child that keeps up stays, so false complaints cost only those who
			// make them. All others are told, so that none pulls from us.
			keepsUp := s.edge(l).service.getsBodies() && c.now-l.laggedAt >= loadWindow
			if !l.private && !keepsUp && !slices.Contains(children[:minChildren], l) {
				c.refuse(l, s)
			}
		}
	}
}

// full reports whether the stream has no room for l as a child.
func (c *Core) full(s *stream, l *Link) bool {
	return c.shed && !l.private && !s.edge(l).service.getsBodies() && len(c.children(s)) >= c.childLimit()
}

func (c *Core) isBusy(l *Link, s *stream) bool { return s.edge(l).busy && c.now < l.busyUntil }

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
	// Others' false complaints can make a peer think itself busy. We spare it
	// only if we have seen queues ourselves, and otherwise insist when in need.
	if c.now < c.congestedUntil {
		l.busyUntil = c.now + busyTime
	}
	if s.parent == l {
		c.orphan(s)
	}
}
