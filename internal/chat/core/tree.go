package core

import (
	"slices"
	"time"

	"github.com/bloomhop/bloomhop/internal/chat/roster"
	pb "github.com/bloomhop/bloomhop/proto/bloomhop/groupchat/v1"
)

// The tree has two kinds of link. Each member takes a parent that comes before
// it, which can make no cycle and needs no agreement. Where that leaves several
// trees that touch, a bridge joins them, and bridges that close a cycle are cut.

type tree struct {
	// edges are the temporary parent, children and bridges.
	edges  []*peer
	parent *peer
	// orphanedAt is when the search for a parent began.
	orphanedAt time.Duration
	// candidates are the possible parents, best first. It is nil when stale.
	candidates []*slot

	unpublished bool
	publishedAt time.Duration
	// bridgedTo is the acting root that a bridge was last granted to.
	bridgedTo uint64
	bridgedAt time.Duration
	// nextAbsent is when, and absentCursor where, to go on dialing those who are offline.
	nextAbsent   time.Duration
	absentCursor int
}

// edge is a peer's place in the tree.
type edge struct {
	attached bool
	// leads is set on the side that asked for the link, and so sends the heartbeats.
	leads bool
	// attaching is when the request in flight was sent.
	attaching time.Duration
	beatAt    time.Duration
	retry     backoff
	// silent is set from a timeout until the peer is next heard.
	silent bool
	// bridgeAt is when to bridge to the peer's tree, and cutAt when to cut the link.
	bridgeAt, cutAt time.Duration
}

// precedes orders members for parenthood. Readers with no address come last,
// so that a hidden validator is a leaf on its sentries whatever their rank.
func precedes(a, b *roster.Seat) bool {
	if leafA, leafB := a.Address == "" && !a.Relay, b.Address == "" && !b.Relay; leafA != leafB {
		return leafB
	}
	return a.Outranks(b)
}

// parentCandidates lists ancestors nearest first, then leaders, then the rest.
func (g *Group) parentCandidates() []*slot {
	if g.tree.candidates != nil {
		return g.tree.candidates
	}
	me, list := g.me.seat, make([]*slot, 0, len(g.members))
	for seat := me.Inviter; seat != nil; seat = seat.Inviter {
		if s := g.slotByID[seat.ID]; s.rank >= 0 && precedes(seat, me) {
			list = append(list, s)
		}
	}
	ancestors := list
	for _, leaders := range [...]bool{true, false} {
		for _, s := range g.members {
			if s.seat.Leader() == leaders && precedes(s.seat, me) && !slices.Contains(ancestors, s) {
				list = append(list, s)
			}
		}
	}
	g.tree.candidates = list
	return list
}

// seekParent moves toward the best candidate that answers, and keeps a link to
// the next best ready. The longer it has no parent, the more it tries at once.
func (g *Group) seekParent() {
	c, t := g.core, &g.tree
	if t.parent != nil && !precedes(t.parent.slot.seat, g.me.seat) {
		g.setParent(nil)
	}
	width := 1
	if t.parent == nil {
		if t.orphanedAt == 0 {
			t.orphanedAt = c.now
		}
		width <<= min((c.now-t.orphanedAt)/stagger, 4)
	}
	attaches, dials, passedParent := 0, 0, false
	for _, s := range g.parentCandidates() {
		p := s.peer
		switch {
		case p == nil:
			if c.config.Dial && dials < 2*width {
				c.dial(s.contact, s.seat.Address, 15*time.Second)
				if c.isDialing(s.contact) && c.now-s.contact.dialing < stagger {
					dials++
				}
			}
		case p.attached && !passedParent:
			g.setParent(p)
			passedParent = true
		case !p.retry.ready(c.now):
		case passedParent:
			p.contact.needed = c.now
			return
		case attaches < width:
			if p.attaching == 0 {
				g.attach(p, 0)
			}
			if c.now-p.attaching < stagger {
				attaches++
			}
		}
		if attaches+dials > 0 {
			g.wakeIn(stagger)
		}
	}
}

func (g *Group) setParent(p *peer) {
	if g.tree.parent != p {
		g.tree.parent, g.tree.orphanedAt, g.tree.unpublished = p, 0, true
	}
}

func (g *Group) attach(p *peer, root roster.SeatID) {
	p.attaching, p.contact.needed = g.core.now, g.core.now
	p.send(&pb.Part{Part: &pb.Part_Attach{Attach: &pb.Attach{Root: uint64(root)}}})
}

func (g *Group) receiveAttach(p *peer, request *pb.Attach) {
	c, t := g.core, &g.tree
	if !c.afford(p.link(), 4) {
		return
	}
	if request.Root != 0 && !p.attached {
		g.refreshView()
		// Many members of a tree see the same gap at once, and one bridge is enough.
		justBridged := request.Root == t.bridgedTo && c.now-t.bridgedAt < stagger
		if p.slot.online || request.Root == uint64(g.actingRoot().id) || justBridged {
			g.detach(p, false)
			return
		}
		t.bridgedTo, t.bridgedAt = request.Root, c.now
	}
	p.send(&pb.Part{Part: &pb.Part_Welcome{Welcome: &pb.Welcome{}}})
	g.addEdge(p)
}

func (g *Group) receiveWelcome(p *peer) {
	if p.attaching != 0 {
		p.attaching, p.leads, p.beatAt = 0, true, g.core.now
		g.addEdge(p)
	}
}

// addEdge makes a link part of the tree, and syncs over it.
func (g *Group) addEdge(p *peer) {
	if !p.attached {
		p.attached, p.retry, p.cutAt, p.bridgeAt, p.pullAfter = true, backoff{}, 0, 0, 0
		g.tree.edges = append(g.tree.edges, p)
		g.tree.unpublished = true
		g.keys.retry = backoff{}
		g.wakeIn(0)
	}
	g.tell(p, false)
}

func (g *Group) dropEdge(p *peer) {
	p.attaching = 0
	if !p.attached {
		return
	}
	p.attached, p.leads = false, false
	g.tree.edges = without(g.tree.edges, p)
	if g.tree.parent == p {
		g.setParent(nil)
	}
	g.tree.unpublished = true
	g.wakeIn(0)
}

func (g *Group) detach(p *peer, stranger bool) {
	g.dropEdge(p)
	p.send(&pb.Part{Part: &pb.Part_Detach{Detach: &pb.Detach{Stranger: stranger}}})
}

func (g *Group) receiveDetach(p *peer, detach *pb.Detach) {
	g.dropEdge(p)
	p.retry.delay(g.core.now, 2*busyTick, 4*time.Second)
	g.wakeIn(p.retry.gap)
	if detach.Stranger && p.slot != nil {
		g.knock(p)
	}
}

// keepEdgesAlive sends the heartbeats that are due, and drops who is silent.
func (g *Group) keepEdgesAlive() {
	now := g.core.now
	var silent []*peer
	for _, p := range g.peers {
		if p.attaching != 0 && now-p.attaching >= requestTimeout || p.attached && now-p.heard >= HeartbeatEvery+AnswerWithin {
			silent = append(silent, p)
			continue
		}
		if !p.attached {
			continue
		}
		p.contact.needed = now
		g.wakeIn(p.heard + HeartbeatEvery + AnswerWithin - now)
		switch {
		case p.leads && now-p.beatAt >= HeartbeatEvery:
			p.beatAt = now
			g.sendHeartbeat(p, true)
		case now-p.sent >= HeartbeatEvery+AnswerWithin/3:
			g.sendHeartbeat(p, false) // the request may be stuck behind a backlog
		}
		if p.leads {
			g.wakeIn(p.beatAt + HeartbeatEvery - now)
		}
	}
	for _, p := range silent {
		g.dropEdge(p)
		p.silent = true
		p.retry.delay(now, time.Second, 8*time.Second)
		g.core.closeLink(p.link())
	}
}

func (g *Group) excuseSilence() {
	for _, p := range g.tree.edges {
		p.heard = max(p.heard, g.core.now-HeartbeatEvery)
	}
}

func (g *Group) sendHeartbeat(p *peer, ask bool) {
	p.send(&pb.Part{Part: &pb.Part_Heartbeat{Heartbeat: &pb.Heartbeat{Digest: g.digest(), Ask: ask, Attached: p.attached || p.attaching != 0}}})
}

func (g *Group) receiveHeartbeat(p *peer, beat *pb.Heartbeat) {
	if p.attached && !beat.Attached {
		g.dropEdge(p)
	}
	if beat.Ask {
		g.sendHeartbeat(p, false)
	} else {
		g.compare(p, beat.Digest)
	}
}

// joinTrees bridges to a linked member of another tree. The tree whose acting
// root ranks later goes first, so that two do not cross.
func (g *Group) joinTrees() {
	c := g.core
	var due []*peer
	trying := false
	for _, p := range g.peers {
		if p.slot == nil || p.slot.online || p.attached {
			if p.bridgeAt != 0 {
				p.bridgeAt, p.retry = 0, backoff{}
			}
			continue
		}
		p.contact.needed = c.now
		if p.bridgeAt == 0 {
			p.bridgeAt = c.now + busyTick + c.jitter(2*busyTick)
			if p.slot.treeRoot > g.me.treeRoot {
				p.bridgeAt += stagger
			}
		}
		switch at := max(p.bridgeAt, p.retry.until); {
		case p.attaching != 0:
			trying = trying || c.now-p.attaching < stagger
		case at > c.now:
			g.wakeIn(at - c.now)
		default:
			due = append(due, p)
		}
	}
	if len(due) == 0 {
		return
	}
	g.wakeIn(2 * busyTick)
	if !trying {
		g.attach(due[c.random.IntN(len(due))], g.actingRoot().id)
	}
}

// breakCycles cuts a link that has closed a cycle for long enough that the view
// is unlikely to be a passing one.
func (g *Group) breakCycles() {
	now := g.core.now
	for i := len(g.tree.edges) - 1; i >= 0; i-- {
		p := g.tree.edges[i]
		switch {
		case p == g.tree.parent || !slices.Contains(g.view.redundant, p.slot):
			p.cutAt = 0
		case p.cutAt == 0:
			p.cutAt = now + settle/2
		case now >= p.cutAt:
			g.detach(p, false)
		}
	}
}

// dialAbsent keeps trying those who are offline or invited, in turn, since they
// may be in another tree that cannot dial this one.
func (g *Group) dialAbsent() {
	c, t := g.core, &g.tree
	if !c.config.Dial || c.now < t.nextAbsent {
		return
	}
	t.nextAbsent = c.now + time.Second
	dials := 1
	if g.actingRoot() == g.me {
		dials = 8
	}
	if t.absentCursor == 0 {
		t.absentCursor = c.random.IntN(len(g.slots))
	}
	for range g.slots {
		t.absentCursor++
		s := g.slots[t.absentCursor%len(g.slots)]
		absent := s.rank >= 0 && !s.online || s.seat.Standing == roster.Invited && slices.Contains(g.invitees, s)
		if absent && c.dial(s.contact, s.seat.Address, time.Minute) {
			if dials--; dials == 0 {
				return
			}
		}
	}
}
