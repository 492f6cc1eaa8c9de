package core

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/bloomhop/bloomhop/internal/chat/roster"
	pb "github.com/bloomhop/bloomhop/proto/bloomhop/groupchat/v1"
)

// view is the tree as the members' presence records draw it. A link counts only
// if both ends list it, so a member goes offline when its neighbours drop it.
type view struct {
	stale bool
	// links are the tree's, as pairs of ranks.
	links [][2]int
	// redundant are this host's neighbours whose link closes a cycle.
	redundant []*slot
	// roots is a union-find forest over ranks.
	roots []int
}

// signedDigest hashes the numbers that a short statement is made of.
func signedDigest(domain string, group roster.GroupID, numbers ...uint64) roster.Hash {
	input := binary.BigEndian.AppendUint64(append(make([]byte, 0, 256), domain...), uint64(group))
	for _, number := range numbers {
		input = binary.BigEndian.AppendUint64(input, number)
	}
	return sha256.Sum256(input)
}

func (g *Group) presenceDigest(record *pb.Presence) roster.Hash {
	numbers := append(make([]uint64, 0, 16), record.Seat, record.Version, record.Parent)
	return signedDigest("bloomhop chat presence v1", g.ID(), append(numbers, record.Links...)...)
}

// publishPresence tells the group which links this host has, when they change.
func (g *Group) publishPresence() {
	c, t := g.core, &g.tree
	if !t.unpublished {
		return
	}
	if wait := t.publishedAt + busyTick - c.now; wait > 0 {
		g.wakeIn(wait)
		return
	}
	t.unpublished, t.publishedAt = false, c.now
	// Starting from the clock spares a restarted host from learning its last version first.
	record := &pb.Presence{Seat: uint64(g.me.id), Version: max(g.me.presence.GetVersion()+1, c.unixMilli())}
	if t.parent != nil {
		record.Parent = uint64(t.parent.slot.id)
	}
	for _, p := range t.edges {
		record.Links = append(record.Links, uint64(p.slot.id))
	}
	slices.Sort(record.Links)
	record.Signature = c.config.Identity.Sign(g.presenceDigest(record))
	g.keepPresence(g.me, record, nil)
}

func (g *Group) keepPresence(s *slot, record *pb.Presence, from *peer) {
	s.presence, g.view.stale = record, true
	g.headsMoved()
	g.wakeIn(busyTick)
	g.spread(&pb.Part{Part: &pb.Part_Presence{Presence: record}}, from)
}

func (g *Group) receivePresence(p *peer, record *pb.Presence) error {
	s := g.slotByID[roster.SeatID(record.Seat)]
	if s == nil || s.rank < 0 || record.Version <= s.presence.GetVersion() {
		return nil
	}
	if len(record.Links) > 2*maxSeats || !slices.IsSorted(record.Links) || record.Version > math.MaxInt64 ||
		!g.core.config.Verify(s.seat.Key, g.presenceDigest(record), record.Signature) {
		return errors.New("a presence record is forged or malformed")
	}
	p.progress = g.core.now
	if s == g.me { // from an earlier run, whose clock was ahead
		s.presence, g.tree.unpublished = record, true
		g.wakeIn(0)
		return nil
	}
	g.keepPresence(s, record, p)
	return nil
}

// refreshView finds the trees and their spanning links. Links to parents go
// first and the rest in rank order, so all members pick the same ones to cut.
func (g *Group) refreshView() {
	v := &g.view
	if !v.stale || g.me == nil {
		return
	}
	v.stale, v.links, v.redundant, v.roots = false, v.links[:0], v.redundant[:0], v.roots[:0]
	for rank := range g.members {
		v.roots = append(v.roots, rank)
	}
	var bridges [][2]*slot
	for _, s := range g.members {
		for _, id := range s.presence.GetLinks() {
			// Each link is looked at from one end only.
			if id <= uint64(s.id) {
				continue
			}
			other := g.slotByID[roster.SeatID(id)]
			if other == nil || other.rank < 0 {
				continue
			}
			if _, mutual := slices.BinarySearch(other.presence.GetLinks(), uint64(s.id)); !mutual {
				continue
			}
			if s.presence.Parent == id || other.presence.Parent == uint64(s.id) {
				v.join(s.rank, other.rank)
			} else {
				bridges = append(bridges, [2]*slot{s, other})
			}
		}
	}
	for _, ends := range bridges {
		if at := slices.Index(ends[:], g.me); !v.join(ends[0].rank, ends[1].rank) && at >= 0 {
			v.redundant = append(v.redundant, ends[1-at])
		}
	}
	mine := v.find(g.me.rank)
	for _, s := range g.members {
		s.treeRoot = v.find(s.rank)
		online := s.treeRoot == mine
		if online && !s.online {
			s.contact.redial = backoff{}
		}
		s.online = online
	}
	g.changed = true
}

func (v *view) find(rank int) int {
	for v.roots[rank] != rank {
		v.roots[rank] = v.roots[v.roots[rank]]
		rank = v.roots[rank]
	}
	return rank
}

// join adds a link, unless its ends are in one tree already.
func (v *view) join(a, b int) bool {
	rootA, rootB := v.find(a), v.find(b)
	if rootA == rootB {
		return false
	}
	v.roots[max(rootA, rootB)] = min(rootA, rootB)
	v.links = append(v.links, [2]int{a, b})
	return true
}

// actingRoot is the earliest member of this host's tree. The view must be fresh.
func (g *Group) actingRoot() *slot { return g.members[g.me.treeRoot] }

// Member is a member and its place in the tree.
type Member struct {
	*roster.Seat
	Online bool
	// Parent is the next member toward the acting root.
	Parent *roster.Seat
}

// Members lists the members by rank.
func (g *Group) Members() []Member {
	g.refresh()
	list := make([]Member, len(g.members))
	for rank, s := range g.members {
		list[rank].Seat = s.seat
	}
	if g.me == nil {
		return list
	}
	g.refreshView()
	neighbours := make([][]int, len(list))
	for _, ends := range g.view.links {
		neighbours[ends[0]] = append(neighbours[ends[0]], ends[1])
		neighbours[ends[1]] = append(neighbours[ends[1]], ends[0])
	}
	for queue := []int{g.me.treeRoot}; len(queue) > 0; queue = queue[1:] {
		list[queue[0]].Online = true
		for _, next := range neighbours[queue[0]] {
			if !list[next].Online {
				list[next].Parent = list[queue[0]].Seat
				queue = append(queue, next)
			}
		}
	}
	return list
}
