package core

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/bloomhop/bloomhop/internal/chat/roster"
	pb "github.com/bloomhop/bloomhop/proto/bloomhop/groupchat/v1"
)

// Sync is by pull, and the same in both directions: a host tells a peer what it
// has, and the peer asks for what it lacks.

type groupSync struct {
	// digest is 0 when it must be computed again.
	digest    uint64
	movedAt   time.Duration
	nextCheck time.Duration
	// nextStroll is when to dial a random member, and strolling is who that was.
	nextStroll time.Duration
	strolling  *contact
}

// heads is how far one seat's logs and presence go.
type heads struct{ control, messages, presence uint64 }

func (h heads) merged(other heads) heads {
	return heads{max(h.control, other.control), max(h.messages, other.messages), max(h.presence, other.presence)}
}

type syncState struct {
	// ahead holds the seats for which the peer seems to have more than this host.
	ahead     map[roster.SeatID]heads
	pullAfter time.Duration
	// asked is the part of ahead that the want in flight is for.
	asked map[roster.SeatID]heads
	// progress is when that want was sent, or the peer last gave something new.
	askedAt, progress time.Duration
	toldAt            time.Duration
	// forks are the logs of which the peer holds another branch.
	forks []roster.LogID
}

func (g *Group) headsMoved() { g.sync.digest, g.sync.movedAt = 0, g.core.now }

func (s *slot) heads() heads {
	h := heads{control: s.counted(true), messages: s.counted(false)}
	if s.rank >= 0 {
		h.presence = s.presence.GetVersion()
	}
	return h
}

// digest sums up the heads. It only saves sending them, so it need not resist forgery.
func (g *Group) digest() uint64 {
	if g.sync.digest == 0 {
		sum := uint64(0)
		for _, s := range g.slots {
			h := s.heads()
			for _, number := range [...]uint64{uint64(s.id), h.control, h.messages, h.presence} {
				sum = (sum ^ number) * 0x9e3779b97f4a7c15
				sum ^= sum >> 29
			}
		}
		g.sync.digest = sum | 1
	}
	return g.sync.digest
}

func appendHeads(list *pb.Heads, id roster.SeatID, h heads) {
	if h != (heads{}) {
		list.Seats = append(list.Seats, uint64(id))
		list.Control = append(list.Control, h.control)
		list.Messages = append(list.Messages, h.messages)
		list.Presence = append(list.Presence, h.presence)
	}
}

func checkHeads(list *pb.Heads) error {
	n := len(list.Seats)
	if n > 2*maxSeats+1 || len(list.Control) != n || len(list.Messages) != n || len(list.Presence) != n {
		return errors.New("malformed heads")
	}
	return nil
}

// visible returns how much of a seat's logs a peer may have.
func (g *Group) visible(p *peer, s *slot) heads {
	switch {
	case p.fellow():
		return s.heads()
	case s.id == g.claim.Seat.ID && (p.slot != nil || p.sponsor) && s.seat == nil:
		return heads{control: s.control.head.Seq} // the answer to an invitation that the roster lacks
	case s.id == g.claim.Seat.ID && p.slot == nil && p.sponsor:
		return heads{control: min(s.counted(true), 1)}
	case p.slot != nil:
		return heads{control: s.counted(true), messages: s.counted(false)} // one who has gone may be their only holder
	}
	return heads{control: min(s.counted(true), p.evidence[s.id])}
}

// tell sends a peer this host's heads.
func (g *Group) tell(p *peer, ask bool) {
	list := &pb.Heads{Ask: ask}
	for _, s := range g.slots {
		appendHeads(list, s.id, g.visible(p, s))
	}
	if own := g.slotFor(g.claim.Seat.ID); own.seat == nil {
		appendHeads(list, own.id, g.visible(p, own))
	}
	p.toldAt = g.core.now
	p.send(&pb.Part{Part: &pb.Part_Have{Have: list}})
}

func (g *Group) receiveHave(p *peer, list *pb.Heads) error {
	if err := checkHeads(list); err != nil {
		return err
	}
	p.ahead = nil
	listed, behind := 0, false
	for i, seat := range list.Seats {
		id, theirs := roster.SeatID(seat), heads{list.Control[i], list.Messages[i], list.Presence[i]}
		var mine heads
		if s := g.slotByID[id]; s != nil {
			mine = s.heads()
			g.farewellHeard = g.farewellHeard || id == g.claim.Seat.ID && g.me == nil && theirs.control >= s.control.head.Seq
		}
		if mine != (heads{}) {
			listed++
		}
		both := mine.merged(theirs)
		behind = behind || both != theirs
		if both != mine {
			g.noteHeads(p, id, theirs)
		}
	}
	if p.fellow() && !p.attached && len(g.tree.edges) > 0 {
		p.pullAfter = g.core.now + settle
	}
	if list.Ask && p.fellow() && (behind || listed < g.seatsWithEntries()) && g.core.afford(p.link(), 4) {
		g.tell(p, false)
	}
	g.pull()
	return nil
}

func (g *Group) seatsWithEntries() int {
	count := 0
	for _, s := range g.slots {
		if s.counted(true) > 0 {
			count++
		}
	}
	return count
}

// noteAhead records a gap that a peer's entry has shown.
func (g *Group) noteAhead(p *peer, log roster.LogID, seq uint64) {
	theirs := heads{messages: seq}
	if log.Control {
		theirs = heads{control: seq}
	}
	g.noteHeads(p, log.Seat, theirs)
	g.wakeIn(0)
}

func (g *Group) noteHeads(p *peer, id roster.SeatID, theirs heads) {
	if p.ahead == nil {
		p.ahead = map[roster.SeatID]heads{}
	}
	if known, ok := p.ahead[id]; ok || len(p.ahead) < 2*maxSeats {
		p.ahead[id] = known.merged(theirs)
	}
}

// pull asks one member at a time for what is lacking, so that it comes once.
// They take turns, and one that is slow holds up the others only briefly.
func (g *Group) pull() {
	now, busy := g.core.now, false
	var waiting []*peer
	for _, p := range g.peers {
		if p.asked != nil && (now-p.progress > requestTimeout || now-p.askedAt > 10*requestTimeout) {
			p.asked, p.ahead = nil, nil
		}
		switch {
		case p.asked != nil:
			busy = busy || p.fellow() && now-p.progress < 2*stagger && now-p.askedAt < 2*settle
		case len(p.ahead) > 0 && now >= p.pullAfter:
			waiting = append(waiting, p)
		}
	}
	slices.SortStableFunc(waiting, func(a, b *peer) int { return cmp.Compare(a.askedAt, b.askedAt) })
	for _, p := range waiting {
		if busy {
			g.wakeIn(busyTick)
			return
		}
		busy = g.want(p) && p.fellow()
	}
}

// diverges reports whether fetching a log from the peer is of no use until its author is removed.
func (p *peer) diverges(seat *roster.Seat, control bool) bool {
	return seat != nil && seat.End == nil && slices.Contains(p.forks, roster.LogID{Seat: seat.ID, Control: control})
}

// wanted returns, one-based, where to fetch from to reach a peer's heads.
func (g *Group) wanted(p *peer, id roster.SeatID, theirs heads) heads {
	s := g.slotByID[id]
	if s == nil {
		s = new(slot)
	}
	if p.diverges(s.seat, true) {
		theirs.control = 0
	}
	if p.diverges(s.seat, false) {
		theirs.messages = 0
	}
	var from heads
	if next := s.control.head.Seq + 1; theirs.control >= next && (s.seat == nil || next <= s.seat.Limit(true)) {
		from.control = next
	}
	if g.me == nil {
		return from
	}
	// Control entries come first in the answer, and may make the seat a member's.
	open := s.seat == nil || from.control > 0
	if next := s.messages.head.Seq + 1; theirs.messages >= next && !g.core.Full && (open || next <= s.seat.Limit(false)) {
		from.messages = next
	}
	if next := s.presence.GetVersion() + 1; theirs.presence >= next && p.slot != nil && (open || s.rank >= 0) {
		from.presence = next
	}
	return from
}

func (g *Group) want(p *peer) bool {
	list, asked := new(pb.Heads), map[roster.SeatID]heads{}
	for _, id := range slices.Sorted(maps.Keys(p.ahead)) {
		if from := g.wanted(p, id, p.ahead[id]); from != (heads{}) {
			appendHeads(list, id, from)
			asked[id] = p.ahead[id]
		}
	}
	if len(asked) == 0 {
		p.ahead = nil
		g.answerKnock(p)
		return false
	}
	now := g.core.now
	p.asked, p.askedAt, p.progress, p.contact.needed = asked, now, now, now
	p.send(&pb.Part{Part: &pb.Part_Want{Want: list}})
	return true
}

// endPull gives up on what a peer was asked for and gave nothing of.
func (g *Group) endPull(p *peer) {
	if p.progress == p.askedAt {
		maps.DeleteFunc(p.ahead, func(id roster.SeatID, theirs heads) bool { return p.asked[id] == theirs })
	}
	p.asked = nil
	g.answerKnock(p)
	g.pull()
}

// serve answers a want: control logs in rank order, so that each seat is known
// before its entries come, then presence, then messages.
func (g *Group) serve(p *peer, list *pb.Heads) error {
	if err := checkHeads(list); err != nil {
		return err
	}
	type request struct {
		slot         *slot
		from, extent heads
	}
	var requests []request
	for i, seat := range list.Seats {
		if s := g.slotByID[roster.SeatID(seat)]; s != nil {
			requests = append(requests, request{s, heads{list.Control[i], list.Messages[i], list.Presence[i]}, g.visible(p, s)})
		}
	}
	slices.SortStableFunc(requests, func(a, b request) int { return cmp.Compare(a.slot.depth(), b.slot.depth()) })
	budget := serveBudget
	if !g.core.afford(p.link(), 16) {
		budget = 0
	}
	for _, r := range requests {
		budget = g.serveLog(p, roster.LogID{Seat: r.slot.id, Control: true}, r.from.control, r.extent.control, budget)
	}
	for _, r := range requests {
		if r.from.presence > 0 && r.extent.presence >= r.from.presence && budget > 0 {
			budget -= r.slot.presence.Size()
			p.send(&pb.Part{Part: &pb.Part_Presence{Presence: r.slot.presence}})
		}
	}
	for _, r := range requests {
		budget = g.serveLog(p, roster.LogID{Seat: r.slot.id}, r.from.messages, r.extent.messages, budget)
	}
	if budget < serveBudget {
		p.contact.needed = g.core.now
	}
	if budget < serveBudget || p.slot != nil {
		p.send(&pb.Part{Part: &pb.Part_Served{Served: &pb.Served{}}})
	}
	return nil
}

func (s *slot) depth() int {
	if s.seat == nil {
		return roster.MaxDepth
	}
	return s.seat.Depth
}

// serveLog sends a range of a log and returns what is left of the budget.
func (g *Group) serveLog(p *peer, log roster.LogID, from, through uint64, budget int) int {
	if from == 0 || from > through || budget <= 0 {
		return budget
	}
	store := g.core.config.Store
	var run *pb.Run
	size, first := 0, true
	flush := func() {
		if run != nil {
			p.send(&pb.Part{Part: &pb.Part_Run{Run: run}})
		}
		run, size = nil, 0
	}
	for stored := range store.Entries(g.ID(), log, from) {
		if stored.Seq > through || budget <= 0 {
			break
		}
		entrySize := stored.Entry.Size()
		if size+entrySize > frameTarget {
			flush()
		}
		if run == nil {
			run = anchoredRun(log, stored)
		} else {
			run.Entries = append(run.Entries, stored.Entry)
		}
		if first && stored.Seq > from {
			run.Witness = anchoredRun(log, store.Last(g.ID(), log))
		}
		size, budget, first = size+entrySize, budget-entrySize, false
	}
	flush()
	return budget
}

// compareAtRandom now and then compares logs with a member off the tree, which
// gets around a parent that answers heartbeats and withholds messages.
func (g *Group) compareAtRandom() {
	c := g.core
	if k := g.sync.strolling; k != nil && k.linked() {
		g.sync.strolling = nil
		if p := g.peerFor(k); p.fellow() {
			g.sendHeartbeat(p, true)
		}
	}
	if c.now >= g.sync.nextCheck {
		g.sync.nextCheck = c.now + checkEvery/2 + c.jitter(checkEvery)
		others := slices.DeleteFunc(slices.Clone(g.peers), func(p *peer) bool { return p.slot == nil || p.attached })
		if len(others) > 0 {
			g.sendHeartbeat(others[c.random.IntN(len(others))], true)
		}
	}
	if c.config.Stroll && c.now >= g.sync.nextStroll {
		g.sync.nextStroll = c.now + strollEvery/2 + c.jitter(strollEvery)
		if s := g.members[c.random.IntN(len(g.members))]; s != g.me && c.dial(s.contact, s.seat.Address, time.Minute) {
			g.sync.strolling = s.contact
		}
	}
}

// compare acts on a peer's digest. On a busy link of the tree digests differ all
// the time, and gaps show losses, so there the heads are sent rarely.
func (g *Group) compare(p *peer, digest uint64) {
	now := g.core.now
	gap := settle
	if p.attached && now-g.sync.movedAt < settle {
		gap = 6 * checkEvery
	}
	if digest != g.digest() && now-p.toldAt >= gap {
		g.tell(p, true)
	}
}

// synced reports whether this host has all that some neighbour in the tree had.
func (g *Group) synced() bool {
	g.refreshView()
	return slices.ContainsFunc(g.tree.edges, func(p *peer) bool { return g.online(p.slot) && p.asked == nil && len(p.ahead) == 0 })
}
