package broadcast

import (
	"slices"
	"time"

	pb "github.com/bloomhop/bloomhop/proto/bloomhop/broadcast/v1"
)

// A node takes each stream from one parent. To find the fastest it holds a
// race: other neighbours announce ids, and one that is clearly first takes over.
const (
	// firstRounds lets a better parent upstream show before the race ends.
	firstRounds = 4
	laterRounds = 2
	// roundTime is about a round trip, in which a change of parent takes hold.
	roundTime = 200 * time.Millisecond
	// takeoverTime is how long a new parent has to deliver.
	takeoverTime = time.Second
	// A settled stream is raced again after both this time and this many txs.
	raceInterval = 30 * time.Second
	raceTxs      = 2000
	// A parent chosen by repair may be slow, so it is raced sooner.
	repairedInterval = 3 * time.Second
	// lateLimit duplicates in a row show that flooding beats the parent.
	lateLimit = 4
)

type race struct {
	parent    *Link
	adoptedAt Time
	rounds    int // left in this race; 0 when settled
	roundAt   Time
	raceAt    Time // no new race before this time
	raceTxs   int  // or before this many more txs
	late      int
}

func (c *Core) roundTime() Time { return roundTime + 2*c.cfg.slack() }

// margin is the lead that wins a race. Less than this may be the flush timer's luck.
func (c *Core) margin() Time { return c.cfg.slack()/2 + 3*time.Millisecond }

// delivered handles a link that was first with a tx's body.
func (c *Core) delivered(l *Link, wave label, e *entry) {
	s := wave.stream
	s.late = 0
	at := s.edge(l)
	switch {
	case s.own:
		c.steer(l, s, pb.Mode_MODE_MUTE)
		return
	case s.parent == l:
		if s.rounds == 0 && wave.seq > s.have+1 && (at.lane == nil || at.lane.items.len() == 0) {
			c.startRace(s) // it left a gap, which others will now name
		}
	case s.parent == nil && !at.busy, at.asked == pb.Mode_MODE_UNSPECIFIED:
		c.adopt(l, s)
	case s.parent != nil && at.asked == pb.Mode_MODE_PUSH && c.now-s.adoptedAt > takeoverTime:
		s.edge(s.parent).failed = true
		c.adopt(l, s)
	}
	if rival := e.first; rival != l && rival != nil && !rival.closed && s.parent == l {
		// An id outruns a large body on any link.
		if c.now-e.firstAt > c.margin()+transferTime(e.size) && c.mayTakeOver(rival, s) {
			c.adopt(rival, s)
			s.rounds = max(s.rounds, laterRounds)
		} else if s.rounds == 0 {
			c.steer(rival, s, pb.Mode_MODE_MUTE)
		}
	}
	c.countRound(s)
}

func (c *Core) mayTakeOver(l *Link, s *stream) bool {
	at := s.edge(l)
	// Leaving a parent with a long queue would make duplicates of all that is in it.
	return c.now >= s.parent.lagsUntil && !at.failed && !at.busy && c.now >= l.suspectUntil && at.asked != pb.Mode_MODE_MUTE
}

func (c *Core) countRound(s *stream) {
	s.raceTxs--
	switch {
	case s.rounds > 0 && c.now-s.roundAt >= c.roundTime():
		s.rounds, s.roundAt = s.rounds-1, c.now
		s.raceAt, s.raceTxs = c.now+raceInterval, raceTxs
	case s.rounds == 0 && s.raceTxs <= 0 && c.now >= s.raceAt:
		c.startRace(s)
	}
}

// early handles a link that named a tx which we still lack.
func (c *Core) early(l *Link, s *stream) {
	if s.edge(l).asked == pb.Mode_MODE_UNSPECIFIED {
		c.steer(l, s, pb.Mode_MODE_ANNOUNCE)
	}
}

// late handles a link that sent or named a tx which we already had.
func (c *Core) late(l *Link, s *stream, withBody bool) {
	at := s.edge(l)
	switch {
	case s.parent == l:
		if withBody {
			if s.late++; s.late == lateLimit {
				c.steer(l, s, pb.Mode_MODE_ANNOUNCE)
			}
		}
	case at.asked == pb.Mode_MODE_MUTE:
	case s.rounds > 0 && !s.own:
		c.steer(l, s, pb.Mode_MODE_ANNOUNCE)
		if s.parent == nil {
			c.countRound(s) // no delivery will end this race
		}
	default:
		c.steer(l, s, pb.Mode_MODE_MUTE)
	}
}

// missed handles a stream in which a summary shows a tx that we lack. If its
// parent has gone silent, the parent's other streams need a new one as well.
func (c *Core) missed(id uint64) {
	s := c.streams[id]
	if s == nil || s.parent == nil || s.rounds > 0 || c.now-s.parent.heardAt < checkDelay+2*c.cfg.slack() {
		return
	}
	silent := s.parent
	for _, other := range c.bySlot {
		if other.parent == silent && other.rounds == 0 && c.now-other.activeAt < raceInterval {
			c.startRace(other)
		}
	}
}

// repaired handles a link that served a pull: it becomes the stream's parent.
func (c *Core) repaired(l *Link, s *stream) {
	if s.own || s.parent != nil && c.now-s.adoptedAt < 2*c.roundTime() {
		return
	}
	if s.parent != nil && s.parent != l {
		s.edge(s.parent).failed = true
		if c.now < s.parent.lagsUntil {
			c.steer(s.parent, s, pb.Mode_MODE_ANNOUNCE) // all in its queue would come twice
		}
		s.raceAt, s.raceTxs = min(s.raceAt, c.now+repairedInterval), min(s.raceTxs, 16)
	}
	c.adopt(l, s)
}

// adopt makes l the parent. The old one is stopped only when it proves late,
// so nothing is lost in between.
func (c *Core) adopt(l *Link, s *stream) {
	s.parent, s.adoptedAt, s.late = l, c.now, 0
	c.steer(l, s, pb.Mode_MODE_PUSH)
}

// orphan handles the loss of a parent.
func (c *Core) orphan(s *stream) {
	s.parent = nil
	c.startRace(s)
	s.rounds = firstRounds
}

func (c *Core) startRace(s *stream) {
	s.rounds, s.roundAt = laterRounds, c.now
	for _, l := range c.links {
		at := s.edge(l)
		at.busy = c.isBusy(l, s)
		if l != s.parent && !at.busy && (at.asked == pb.Mode_MODE_MUTE || s.parent == nil && at.asked == pb.Mode_MODE_UNSPECIFIED) {
			c.steer(l, s, pb.Mode_MODE_ANNOUNCE)
		}
		// One that failed sits out this race only.
		at.failed = at.failed && c.now-s.adoptedAt < raceInterval
	}
}

func (c *Core) steer(l *Link, s *stream, mode pb.Mode) {
	at := s.edge(l)
	if at.asked == mode || c.cfg.Without.Feedback || l.paused {
		return
	}
	at.asked, at.askedAfter = mode, s.have
	c.queueSteer(l, s)
}

func (c *Core) queueSteer(l *Link, s *stream) {
	at := s.edge(l)
	if at.steering {
		return
	}
	if len(l.steered) >= 2*MaxStreams {
		l.steered = slices.DeleteFunc(l.steered, func(s *stream) bool { return s.evicted })
	}
	at.steering = true
	l.steered = append(l.steered, s)
	c.markReady(l)
}

// takeSteers returns the feedback that waits on a link, as it now stands.
func (c *Core) takeSteers(l *Link) []*pb.Steer {
	var steers []*pb.Steer
	for _, s := range l.steered {
		if s.evicted {
			continue
		}
		at := s.edge(l)
		if at.refuse {
			steers = append(steers, &pb.Steer{Stream: s.id, Mode: pb.Mode_MODE_BUSY})
		}
		if at.asked != pb.Mode_MODE_UNSPECIFIED {
			steer := &pb.Steer{Stream: s.id, Mode: at.asked}
			if at.asked != pb.Mode_MODE_MUTE {
				steer.After, steer.Orphaned = at.askedAfter, s.parent == nil && s.last != nil
			}
			if at.asked == pb.Mode_MODE_PUSH && at.busy {
				steer.Mode = pb.Mode_MODE_INSIST
			}
			steers = append(steers, steer)
		}
		at.steering, at.refuse = false, false
	}
	l.steered = nil
	return steers
}

// steered applies a peer's feedback.
func (c *Core) steered(l *Link, steer *pb.Steer) {
	s := c.streams[steer.Stream]
	if s == nil {
		return
	}
	if steer.Orphaned && s.parent == l && s.rounds == 0 {
		c.startRace(s)
	}
	if (steer.Mode == pb.Mode_MODE_PUSH || steer.Mode == pb.Mode_MODE_ANNOUNCE) && c.full(s, l) {
		c.refuse(l, s)
		return
	}
	switch steer.Mode {
	case pb.Mode_MODE_BUSY:
		c.refusedBy(l, s)
		return
	case pb.Mode_MODE_MUTE:
		s.serve(l, muted)
		return
	case pb.Mode_MODE_ANNOUNCE:
		s.serve(l, announced)
	case pb.Mode_MODE_PUSH, pb.Mode_MODE_INSIST:
		s.serve(l, pushing)
	default:
		return
	}
	if l.live && !c.cfg.Without.Repair {
		c.backfill(l, s, steer.After)
	}
}
