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
	bridging  bool
	beatAt    time.Duration
	retry     backoff
	// silent is set from a timeout until the peer is next heard.
	silent bool
	// bridgeAt is when to bridge to the peer's tree, and cutAt when to cut the link.
	bridgeAt, cutAt time.Duration
	// bridgeOf holds the two acting roots when bridgeAt was set.
	bridgeOf [2]int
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
	// A nearer candidate that is being dialed gets a moment, unless a standby link is ready.
	var nearerDialed bool
	for _, s := range g.parentCandidates() {
		p := s.peer
		switch {
		case p == nil:
			if c.config.Dial && dials < 2*width {
				c.dial(s.contact, s.seat.Address, 15*time.Second)
				if c.isDialing(s.contact) && c.now-s.contact.dialing < stagger {
					dials++
				}
				nearerDialed = nearerDialed || c.isDialing(s.contact) && c.now-s.contact.dialing < 2*stagger
			}
		case p.attached && !passedParent:
			if old := t.parent; old != nil && old != p && old.leads {
				g.detach(old, false)
			}
			g.setParent(p)
			passedParent = true
		case !p.retry.ready(c.now):
		case passedParent:
			p.contact.needed = c.now
			return
		case nearerDialed && t.parent == nil && p.link().opened > t.orphanedAt:
			g.wakeIn(busyTick)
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
	p.attaching, p.bridging, p.contact.needed = g.core.now, root != 0, g.core.now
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
		if g.online(p.slot) || request.Root == uint64(g.actingRoot().id) || justBridged {
			g.detach(p, false)
			return
		}
		t.bridgedTo, t.bridgedAt = request.Root, c.now
	}
	p.send(&pb.Part{Part: &pb.Part_Welcome{Welcome: &pb.Welcome{}}})
	g.addEdge(p)
}

func (g *Group) receiveWelcome(p *peer) {
	if p.attaching == 0 {
		return
	}
	order := g.parentCandidates()
	if parent := g.tree.parent; parent != nil && !p.attached && !p.bridging && slices.Index(order, parent.slot) < slices.Index(order, p.slot) {
		g.detach(p, false) // a nearer candidate answered first
		return
	}
	p.attaching, p.leads, p.beatAt = 0, true, g.core.now
	g.addEdge(p)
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
		if p.slot == nil || g.online(p.slot) || p.attached {
			if p.bridgeAt != 0 {
				p.bridgeAt, p.retry = 0, backoff{}
			}
			continue
		}
		p.contact.needed = c.now
		if roots := [2]int{g.rootOf(g.me), g.rootOf(p.slot)}; p.bridgeAt == 0 || roots != p.bridgeOf {
			// The larger the tree, the more of its members see the same gap.
			_, size := g.Headcount()
			p.bridgeOf, p.bridgeAt = roots, c.now+busyTick+c.jitter(min(time.Duration(size)*busyTick, 2*stagger))
			if roots[1] > roots[0] {
				p.bridgeAt += stagger + g.churn()
			}
		}
		switch at := max(p.bridgeAt+g.churn(), p.retry.until); {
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
		case p == g.tree.parent || !slices.Contains(g.view.redundant, linkBetween(g.me, p.slot)):
			p.cutAt = 0
		case p.cutAt == 0:
			// The side that asked for the link knows first if it has become one to a parent.
			if p.cutAt = now + settle/2; !p.leads {
				p.cutAt += 2 * settle
			}
		case now >= p.cutAt+g.churn():
			g.detach(p, false)
		}
	}
}

// dialAbsent keeps trying those who are offline or invited, in turn, since they
// may be in another tree that cannot dial this one.
func (g *Group) dialAbsent() {
	c, t := g.core, &g.tree
	seeking := t.parent == nil && len(g.parentCandidates()) > 0 && c.now-t.orphanedAt < settle
	if !c.config.Dial || c.now < t.nextAbsent || seeking || g.churn() > mostChurn/2 && t.parent != nil {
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
		absent := s.rank >= 0 && !g.online(s) || s.seat.Standing == roster.Invited && slices.Contains(g.invitees, s)
		if absent && c.dial(s.contact, s.seat.Address, time.Minute) {
			if dials--; dials == 0 {
				return
			}
		}
	}
}
