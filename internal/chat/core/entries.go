package core

import (
	"bytes"
	"errors"
	"math"

	"github.com/bloomhop/bloomhop/internal/chat/roster"
	pb "github.com/bloomhop/bloomhop/proto/bloomhop/groupchat/v1"
)

var errForged = errors.New("an entry is forged or malformed")

// logState is the part of a log that is held.
type logState struct {
	head roster.Position
	// dropped is the last sequence number that is past retention, and oldestEnd
	// the log's size after the entry that follows it.
	dropped, oldestEnd uint64
	// forked is set once the author is seen to have signed two histories.
	forked bool
}

func endOf(group roster.GroupID, log roster.LogID, stored *pb.StoredEntry) roster.Position {
	return roster.At(stored.Seq-1, stored.Anchor).Next(group, log, stored.Entry.Body)
}

// stamp returns a body that sorts after all that this host has seen.
func (g *Group) stamp() *pb.Body {
	now := g.core.unixMilli()
	return &pb.Body{Time: now, Ahead: max(g.clock+1, now) - now}
}

// clockCeiling is beyond any real clock's error, and rises faster than entries
// are written. So no author can use up the numbers that order history.
func (g *Group) clockCeiling() uint64 { return 1<<50 + g.core.unixMilli()<<10 }

// write signs, stores and sends the next entry of one of this host's logs.
func (g *Group) write(s *slot, control bool, body *pb.Body) *pb.StoredEntry {
	log, before := roster.LogID{Seat: s.id, Control: control}, s.log(control).head
	entry := &pb.Entry{Body: encode(body)}
	end := before.Next(g.ID(), log, entry.Body)
	entry.Signature = g.core.config.Sign(end.Hash)
	stored := g.keep(s, log, entry, body, end)
	g.core.out.Durable = true
	g.spreadRun(log, before.Seq, []*pb.Entry{entry}, nil)
	g.refresh()
	return stored
}

func (g *Group) spreadRun(log roster.LogID, after uint64, entries []*pb.Entry, except *peer) {
	run := &pb.Run{Seat: uint64(log.Seat), Control: log.Control, After: after, Entries: entries}
	g.spread(&pb.Part{Part: &pb.Part_Run{Run: run}}, except)
}

// keep adds a verified entry to the end of its log.
func (g *Group) keep(s *slot, log roster.LogID, entry *pb.Entry, body *pb.Body, end roster.Position) *pb.StoredEntry {
	c, state := g.core, s.log(log.Control)
	stored := &pb.StoredEntry{Seq: end.Seq, Anchor: state.head.Anchor(), Entry: entry, Clock: roster.Clock(body), Kind: body.Kind}
	c.config.Store.Append(g.ID(), log, stored)
	state.head, g.clock = end, max(g.clock, stored.Clock)
	g.headsMoved()
	if log.Control {
		g.roster.Append(log.Seat, roster.Change{End: end, Body: body, Bytes: roster.EntryBytes(entry.Body)})
		g.takeKey(body.GetNewKey())
		g.changed = true
		g.rosterStale = g.rosterStale || end.Seq == 1 || body.GetNewKey() == nil && body.GetNotice() == nil && body.GetVouch() == nil
	} else {
		c.ids.add(c.now, knownID{group: g.ID(), seat: log.Seat, number: end.Seq})
		if end.Bytes-state.oldestEnd >= c.config.Retention {
			g.prune(log, state)
		}
		c.emit(Event{Kind: MessageArrived, Group: g, Seat: log.Seat, Entry: stored})
	}
	if len(body.Sealed) > 0 {
		g.needKey(body.Key)
	}
	return stored
}

// prune drops the messages that have Retention bytes of their author's after them.
func (g *Group) prune(log roster.LogID, state *logState) {
	store := g.core.config.Store
	for stored := range store.Entries(g.ID(), log, 1) {
		state.dropped, state.oldestEnd = stored.Seq-1, stored.Anchor.Bytes+roster.EntryBytes(stored.Entry.Body)
		if state.head.Bytes-state.oldestEnd < g.core.config.Retention {
			break
		}
	}
	store.Drop(g.ID(), log, state.dropped)
}

// receiveRun takes the entries that extend a log, and forwards them. An
// entry proves itself, so it is taken from anyone.
func (g *Group) receiveRun(p *peer, run *pb.Run) error {
	c := g.core
	log := roster.LogID{Seat: roster.SeatID(run.Seat), Control: run.Control}
	count := uint64(len(run.Entries))
	if count == 0 || run.After > math.MaxInt64 {
		return errForged
	}
	if !log.Control {
		c.Counters.Copies += count
		if run.Anchor == nil && c.ids.has(knownID{group: g.ID(), seat: log.Seat, number: run.After + count}) {
			return nil
		}
	}
	seat := g.roster.Seat(log.Seat)
	if seat == nil {
		g.noteAhead(p, log, run.After+count)
		return nil
	}
	s := g.slotFor(log.Seat)
	state := s.log(log.Control)
	if run.After+count <= state.head.Seq || state.head.Seq >= seat.Limit(log.Control) || p.diverges(seat, log.Control) {
		return nil // the lasting check, which needs no id
	}
	if run.After > state.head.Seq && !g.skipExpired(seat, state, run) {
		g.noteAhead(p, log, run.After+count)
		return nil
	}
	after := state.head.Seq
	entries := run.Entries[after-run.After:]
	taken, err := g.extend(s, log, entries)
	if taken > 0 {
		if !log.Control {
			c.Counters.Fresh += uint64(taken)
		}
		p.progress = c.now
		g.spreadRun(log, after, entries[:taken], p)
	}
	if err != nil {
		return g.judge(p, seat, state, run)
	}
	g.mendFork(s, log.Control)
	return nil
}

// extend keeps entries up to the first that does not count or is not taken yet.
func (g *Group) extend(s *slot, log roster.LogID, entries []*pb.Entry) (int, error) {
	for i, entry := range entries {
		seat := g.roster.Seat(log.Seat)
		end := s.log(log.Control).head.Next(g.ID(), log, entry.Body)
		if end.Seq > seat.Limit(log.Control) {
			return i, nil
		}
		body := new(pb.Body)
		if !g.core.config.Verify(seat.Key, end.Hash, entry.Signature) || !wellFormed(log, entry, body) {
			return i, errForged
		}
		if !g.hasRoom(seat, log, body, end) {
			return i, nil
		}
		g.keep(s, log, entry, body, end)
	}
	return len(entries), nil
}

func wellFormed(log roster.LogID, entry *pb.Entry, body *pb.Body) bool {
	limit := maxMessageBody
	if log.Control {
		limit = maxControlBody
	}
	return len(entry.Body) <= limit && body.Unmarshal(entry.Body) == nil && body.Time < 1<<62 && body.Ahead < 1<<62
}

func (g *Group) hasRoom(seat *roster.Seat, log roster.LogID, body *pb.Body, end roster.Position) bool {
	switch {
	case roster.Clock(body) > g.clockCeiling():
		return false
	case !log.Control:
		return !g.core.Full
	case end.Seq > maxControlEntries || end.Bytes > maxControlBytes:
		return false
	case body.GetInvite() != nil && len(g.roster.Seats) >= 2*maxSeats:
		return false
	}
	return seat.Leader() || g.roster.Bytes < maxRosterBytes
}

// judge decides what a run means that does not fit the log as it is held. With
// no anchor it could be a forgery or the author's fork, so sync fetches it with one.
func (g *Group) judge(p *peer, seat *roster.Seat, state *logState, run *pb.Run) error {
	log := roster.LogID{Seat: seat.ID, Control: run.Control}
	if run.Anchor == nil {
		g.noteAhead(p, log, run.After+uint64(len(run.Entries)))
		if !g.core.afford(p.link(), 1) {
			return errForged
		}
		return nil
	}
	position := roster.At(run.After, run.Anchor)
	for _, entry := range run.Entries[:state.head.Seq-run.After] {
		position = position.Next(g.ID(), log, entry.Body)
	}
	next := run.Entries[state.head.Seq-run.After]
	if position == state.head || !g.core.config.Verify(seat.Key, position.Next(g.ID(), log, next.Body).Hash, next.Signature) {
		return errForged
	}
	state.forked, g.changed = true, true
	if seat.End == nil {
		p.forks = append(p.forks, log)
	} else {
		g.forget(g.slotFor(seat.ID), log.Control) // short of the cut, and maybe on the wrong branch
	}
	return nil
}

// skipExpired moves a log's head up to a run whose witness shows that all
// before it is past retention. Without that proof a peer could hide history.
func (g *Group) skipExpired(seat *roster.Seat, state *logState, run *pb.Run) bool {
	witness := run.Witness
	if run.Control || run.Anchor == nil || len(witness.GetEntries()) != 1 || run.After >= seat.Limit(false) {
		return false
	}
	log, start := roster.LogID{Seat: seat.ID}, roster.At(run.After, run.Anchor)
	end := roster.At(witness.After, witness.Anchor).Next(g.ID(), log, witness.Entries[0].Body)
	verify := g.core.config.Verify
	if end.Bytes < start.Bytes || end.Bytes-start.Bytes < g.core.config.Retention ||
		!verify(seat.Key, end.Hash, witness.Entries[0].Signature) ||
		!verify(seat.Key, start.Next(g.ID(), log, run.Entries[0].Body).Hash, run.Entries[0].Signature) {
		return false
	}
	g.core.config.Store.Drop(g.ID(), log, state.head.Seq)
	*state = logState{head: start, dropped: start.Seq}
	g.historyChanged = true
	return true
}

// mendForks drops each ended log that is not the branch that its cut names.
func (g *Group) mendForks() {
	for _, s := range g.slots {
		g.mendFork(s, true)
		g.mendFork(s, false)
	}
}

func (g *Group) mendFork(s *slot, control bool) {
	seat := g.roster.Seat(s.id)
	if seat == nil {
		return
	}
	cut, log := seat.Cut(control), roster.LogID{Seat: s.id, Control: control}
	if cut.GetSeq() == 0 || s.log(control).head.Seq < cut.Seq {
		return
	}
	if stored := g.Entry(log, cut.Seq); stored != nil {
		if end := endOf(g.ID(), log, stored); !bytes.Equal(end.Hash[:], cut.Hash) {
			g.forget(s, control)
		}
	}
}

func (g *Group) forget(s *slot, control bool) {
	g.core.config.Store.Drop(g.ID(), roster.LogID{Seat: s.id, Control: control}, math.MaxUint64)
	*s.log(control) = logState{}
	if control {
		g.roster.Forget(s.id)
		g.rosterStale = true
	}
	g.headsMoved()
	g.historyChanged = true
}

// Entry returns one stored entry, or nil.
func (g *Group) Entry(log roster.LogID, seq uint64) *pb.StoredEntry {
	for stored := range g.core.config.Store.Entries(g.ID(), log, seq) {
		if stored.Seq == seq {
			return stored
		}
		break
	}
	return nil
}

// anchoredRun starts a run that can be checked alone.
func anchoredRun(log roster.LogID, first *pb.StoredEntry) *pb.Run {
	return &pb.Run{Seat: uint64(log.Seat), Control: log.Control, After: first.Seq - 1, Anchor: first.Anchor, Entries: []*pb.Entry{first.Entry}}
}
