package broadcast

import (
	"time"

	pb "github.com/bloomhop/bloomhop/proto/bloomhop/broadcast/v1"
)

// header is what a wave knows: how far it has come and who has been sent it.
type header struct {
	level  uint32
	filter *filter // nil if empty; never changed
}

// stream is what a node remembers of one origin's waves.
type stream struct {
	id         uint64
	slot       int
	own        bool
	evicted    bool
	activeAt   Time
	last       *entry // the latest tx admitted in it
	have       uint64 // the highest number resolved
	progressAt Time   // when that last rose
	edges      []edge // by Link.slot
	run        int    // scratch for summarize: its latest run

	in     header // as last received
	from   *Link  // who sent that
	tested bool   // edge.inFilter is up to date
	out    header // as sent on
	stale  bool   // out must be built again

	race
}

// service is what a link gets of a stream.
type service uint8

const (
	open      service = iota // no feedback yet: a candidate for the rule
	trial                    // picked by the rule, and has not answered
	pushing                  // asked for bodies
	announced                // asked for ids
	muted
)

// edge is one stream on one link.
type edge struct {
	// As its sender.
	service    service
	inFilter   bool
	bound      bool
	refuse     bool // a busy notice is to be sent
	sentLevel  uint32
	sentFilter *filter
	nextMark   uint64

	// As its receiver.
	asked      pb.Mode
	askedAfter uint64
	steering   bool // asked has not been sent yet
	failed     bool // it let us down as a parent
	busy       bool // it refused to be our parent
	lane       *lane
	listed     *entry // its last tx in the link's ordered lane
}

func (s *stream) edge(l *Link) *edge { return grownAt(&s.edges, l.slot) }

func (s *stream) serve(l *Link, next service) {
	at := s.edge(l)
	s.stale = s.stale || at.service.getsBodies() != next.getsBodies()
	at.service = next
}

func (s service) getsBodies() bool { return s == trial || s == pushing }

// enter takes the header with which a stream's txs now arrive.
func (s *stream) enter(from *Link, in header) {
	if from.private {
		// A sentry starts its hidden node's waves as if they were its own.
		in = header{}
	} else {
		in.level = max(in.level, 1)
	}
	if !s.own && (in != s.in || from != s.from) {
		s.in, s.from, s.tested, s.stale = in, from, false, true
	}
}

// binding is a peer's slot number for a stream, with what it last sent there.
type binding struct {
	stream   uint64
	header   header
	nextMark uint64
}

type streamTable struct {
	streams    map[uint64]*stream
	bySlot     []*stream
	hand       int // where the search for a stream to evict goes on
	own        *stream
	originated uint64
}

// streamFor returns the stream's state, making room for it if it is new.
func (c *Core) streamFor(id uint64) *stream {
	s := c.streams[id]
	if s == nil {
		s = &stream{id: id, slot: len(c.bySlot), stale: true, in: header{level: 1}, edges: make([]edge, len(c.slots))}
		s.rounds, s.adoptedAt = firstRounds, c.now-time.Hour
		if s.slot == MaxStreams {
			s.slot = c.evictStream()
		}
		*grownAt(&c.bySlot, s.slot) = s
		c.streams[id] = s
	}
	s.activeAt = c.now
	return s
}

// evictStream frees the idlest of a few slots. Streams that never brought a
// valid tx go first, so that making up streams displaces few real ones.
func (c *Core) evictStream() int {
	var victim *stream
	for range 16 {
		c.hand = (c.hand + 1) % MaxStreams
		s := c.bySlot[c.hand]
		if !s.own && (victim == nil || s.worth() < victim.worth()) {
			victim = s
		}
	}
	delete(c.streams, victim.id)
	*victim = stream{id: victim.id, slot: victim.slot, evicted: true}
	c.stats.Drops.Streams++
	return victim.slot
}

func (s *stream) worth() Time {
	if s.last == nil {
		return s.activeAt - time.Hour
	}
	return s.activeAt
}

// originate gives a client's tx the next place in this node's own stream.
func (c *Core) originate(e *entry) {
	if c.own == nil {
		c.own = c.streamFor(c.rng.Uint64() | 1)
		c.own.own, c.own.in = true, header{}
	}
	c.originated++
	at := label{c.own, c.originated}
	e.labels = append(e.labels, at)
	c.resolveLabel(at, e.id)
	c.stats.OriginatedTxs++
}
