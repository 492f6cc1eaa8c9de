package core

import (
	"slices"
	"time"

	"github.com/bloomhop/bloomhop/internal/chat/roster"
	pb "github.com/bloomhop/bloomhop/proto/bloomhop/groupchat/v1"
)

// Group is this host's part in one group.
type Group struct {
	core   *Core
	roster *roster.Roster
	// claim is the seat that this host last answered for.
	claim roster.Claim
	// header starts each of the group's frames.
	header []byte

	// slots follows roster.Seats, and members is the part of it that is in the group now.
	slots    []*slot
	members  []*slot
	invitees []*slot
	slotByID map[roster.SeatID]*slot
	// me is nil unless this host is a member.
	me *slot
	// clock is the highest that any entry has carried.
	clock uint64

	peers         []*peer
	peerByContact map[*contact]*peer

	tree tree
	view view
	news news
	sync groupSync
	keys keyring

	wake time.Duration
	// rosterStale means that the roster has changed since the slots were laid out.
	rosterStale bool
	rebuilds    int
	// profileChecked keeps two hosts with one key from correcting each other for ever.
	profileChecked bool
	// farewellHeard is set once a member is known to have this host's last entry.
	farewellHeard bool

	changed, historyChanged bool
}

// slot is what is known of a seat beyond the roster. It outlives the seat.
type slot struct {
	id roster.SeatID
	// seat is nil while the roster has no such seat.
	seat              *roster.Seat
	control, messages logState
	contact           *contact
	// peer is set while the seat is a member's and linked.
	peer *peer
	// rank is the index in Group.members, or -1.
	rank     int
	presence *pb.Presence
	// unsent is set while presence waits to go to all in the tree but heardFrom.
	unsent    bool
	heardFrom *peer
}

func (s *slot) log(control bool) *logState {
	if control {
		return &s.control
	}
	return &s.messages
}

// counted returns how far the entries that are held of a log count.
func (s *slot) counted(control bool) uint64 {
	if s.seat == nil {
		return 0
	}
	return min(s.log(control).head.Seq, s.seat.Limit(control))
}

func (c *Core) addGroup(claim roster.Claim) *Group {
	g := &Group{
		core: c, claim: claim, roster: roster.New(claim.Charter, map[roster.SeatID][]roster.Change{}),
		header:   encode(&pb.Frame{Group: uint64(claim.Charter.ID)}),
		slotByID: map[roster.SeatID]*slot{}, peerByContact: map[*contact]*peer{},
		rosterStale: true,
	}
	g.sync.nextCheck = c.now + c.jitter(checkEvery)
	g.sync.nextStroll = c.now + strollEvery/2 + c.jitter(strollEvery)
	c.groups = append(c.groups, g)
	return g
}

func (g *Group) load(saved *pb.GroupState) error {
	store, id := g.core.config.Store, g.ID()
	changes := map[roster.SeatID][]roster.Change{}
	for _, log := range store.Logs(id) {
		state := g.slotFor(log.Seat).log(log.Control)
		last := store.Last(id, log)
		if !log.Control {
			state.head, g.clock = endOf(id, log, last), max(g.clock, last.Clock)
			g.prune(log, state)
			continue
		}
		for stored := range store.Entries(id, log, 1) {
			body := new(pb.Body)
			if err := body.Unmarshal(stored.Entry.Body); err != nil {
				return err
			}
			state.head, g.clock = endOf(id, log, stored), max(g.clock, stored.Clock)
			changes[log.Seat] = append(changes[log.Seat], roster.Change{End: state.head, Body: body, Bytes: roster.EntryBytes(stored.Entry.Body)})
		}
	}
	g.roster = roster.New(g.claim.Charter, changes)
	for _, secret := range saved.Secrets {
		g.keys.hold(secret)
	}
	g.keys.lacking = slices.Clone(saved.Lacking)
	g.refresh()
	return nil
}

func (g *Group) slotFor(id roster.SeatID) *slot {
	s := g.slotByID[id]
	if s == nil {
		s = &slot{id: id, rank: -1}
		g.slotByID[id] = s
	}
	return s
}

// refresh brings everything that depends on the roster up to date.
func (g *Group) refresh() {
	if !g.rosterStale {
		return
	}
	g.rosterStale = false
	wasMe, wereMembers := g.me, slices.Clone(g.members)
	g.layOutSlots()
	g.view.relink = g.view.relink || !slices.Equal(wereMembers, g.members)
	for _, p := range g.peers {
		was := p.slot
		if g.seatPeer(p); p.attached && (p.slot != was || g.me != wasMe) {
			g.detach(p, true)
		}
	}
	for _, s := range g.slots {
		if s.contact == nil {
			s.contact = g.core.know(s.seat.Key)
		}
		if s.contact.linked() {
			g.peerFor(s.contact)
		}
	}
	for _, p := range g.peers {
		g.answerKnock(p)
	}
	if g.rebuilds != g.roster.Rebuilds {
		g.rebuilds, g.historyChanged = g.roster.Rebuilds, true
		g.mendForks()
	}
	if g.me != wasMe {
		g.tree.unpublished, g.farewellHeard = true, false
		g.core.dropSpentOffers()
	}
	g.tree.candidates, g.keys.current = nil, nil
	g.sync.digest, g.changed = 0, true
	g.wakeIn(0)
	g.refresh() // mending a fork changes the roster again
}

func (g *Group) layOutSlots() {
	for _, s := range g.slots {
		s.seat, s.peer, s.rank = nil, nil, -1
	}
	g.slots, g.members, g.invitees, g.me = g.slots[:0], g.members[:0], g.invitees[:0], nil
	for _, seat := range g.roster.Seats {
		s := g.slotFor(seat.ID)
		s.seat = seat
		g.slots = append(g.slots, s)
		switch {
		case seat.Current:
			s.rank = len(g.members)
			g.members = append(g.members, s)
			if seat.Key == g.core.config.Identity.Key {
				g.me = s
			}
		case seat.Standing == roster.Invited && seat.Inviter != nil && g.roster.Member(seat.Key) == nil:
			g.invitees = append(g.invitees, s)
		}
	}
}

func (g *Group) wakeIn(delay time.Duration) { g.wake = min(g.wake, g.core.now+delay) }

// maintain does all that is due. Each step may ask to be woken sooner.
func (g *Group) maintain() {
	g.refresh()
	g.wake = g.core.now + idleTick
	if g.me == nil {
		g.knockAround()
	} else {
		g.keepEdgesAlive()
		g.seekParent()
		g.publishPresence()
		g.refreshView()
		g.joinTrees()
		g.breakCycles()
		g.handOverOffers()
		g.dialAbsent()
		g.compareAtRandom()
		g.askForKeys()
		g.correctProfile()
	}
	g.pull()
}

func (g *Group) announce() {
	g.refresh()
	if g.changed {
		g.core.emit(Event{Kind: GroupChanged, Group: g})
	}
	if g.historyChanged {
		g.core.emit(Event{Kind: HistoryChanged, Group: g})
	}
	g.changed, g.historyChanged = false, false
}

func (g *Group) receive(p *peer, part *pb.Part) error {
	if p.silent {
		p.silent, p.retry = false, backoff{}
	}
	p.heard = g.core.now
	if run := part.GetRun(); run != nil && run.Control {
		return g.receiveRun(p, run) // many in a row need one refresh
	}
	g.refresh()
	switch kind := part.Part.(type) {
	case *pb.Part_Run:
		if g.me != nil {
			return g.receiveRun(p, kind.Run)
		}
	case *pb.Part_Have:
		return g.receiveHave(p, kind.Have)
	case *pb.Part_Want:
		return g.serve(p, kind.Want)
	case *pb.Part_Served:
		g.endPull(p)
	case *pb.Part_Knock:
		return g.receiveKnock(p, kind.Knock)
	case *pb.Part_Detach:
		g.receiveDetach(p, kind.Detach)
	default:
		return g.receiveFromMember(p, part)
	}
	return nil
}

// receiveFromMember is the membership check: all here is between members only.
func (g *Group) receiveFromMember(p *peer, part *pb.Part) error {
	if !p.fellow() {
		switch part.Part.(type) {
		case *pb.Part_Attach, *pb.Part_Heartbeat, *pb.Part_Welcome:
			g.detach(p, true)
		}
		return nil
	}
	switch part := part.Part.(type) {
	case *pb.Part_Presence:
		return g.receivePresence(p, part.Presence)
	case *pb.Part_Attach:
		g.receiveAttach(p, part.Attach)
	case *pb.Part_Welcome:
		g.receiveWelcome(p)
	case *pb.Part_Heartbeat:
		g.receiveHeartbeat(p, part.Heartbeat)
	case *pb.Part_Query:
		return g.receiveQuery(p, part.Query)
	case *pb.Part_Reply:
		g.receiveReply(part.Reply)
	}
	return nil
}
