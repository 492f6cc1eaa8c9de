package core

import (
	"cmp"
	"slices"

	"github.com/bloomhop/bloomhop/internal/chat/roster"
	pb "github.com/bloomhop/bloomhop/proto/bloomhop/groupchat/v1"
)

// view is the tree as the members' presence records draw it. A link counts only
// if both ends list it, so a member goes offline when its neighbours drop it.
// Members are known here by rank.
type view struct {
	// parents holds each member's parent, or its own rank if that link does not count.
	parents []int
	// bridges are the other links, sorted, with the earlier rank first.
	bridges [][2]int
	// relink means that the ranks have changed, and stale that the links have.
	relink, stale bool

	// roots holds the acting root of each member's tree.
	roots []int
	// redundant are the bridges that close a cycle.
	redundant [][2]int
}

func compareLinks(a, b [2]int) int { return cmp.Or(a[0]-b[0], a[1]-b[1]) }

func linkBetween(a, b *slot) [2]int { return [2]int{min(a.rank, b.rank), max(a.rank, b.rank)} }

func (s *slot) lists(other *slot) bool {
	_, found := slices.BinarySearch(s.presence.GetLinks(), uint64(other.id))
	return found
}

// setPresence replaces a member's record, and draws again only the links that it may change.
func (g *Group) setPresence(s *slot, record *pb.Presence) {
	old := s.presence
	s.presence = record
	if g.view.relink {
		return
	}
	for _, pair := range [...][2]*pb.Presence{{old, record}, {record, old}} {
		for _, id := range pair[0].GetLinks() {
			if _, kept := slices.BinarySearch(pair[1].GetLinks(), id); !kept || id == pair[0].Parent && id != pair[1].Parent {
				g.drawLink(s, g.slotByID[roster.SeatID(id)])
			}
		}
	}
}

func (g *Group) drawLink(a, b *slot) {
	if b == nil || b.rank < 0 || a == b {
		return
	}
	v, bridge := &g.view, a.lists(b) && b.lists(a)
	mutual := bridge
	for _, ends := range [...][2]*slot{{a, b}, {b, a}} {
		switch child, parent := ends[0], ends[1]; {
		case mutual && child.presence.Parent == uint64(parent.id):
			v.parents[child.rank], bridge, v.stale = parent.rank, false, true
		case v.parents[child.rank] == parent.rank:
			v.parents[child.rank], v.stale = child.rank, true
		}
	}
	switch at, drawn := slices.BinarySearchFunc(v.bridges, linkBetween(a, b), compareLinks); {
	case bridge && !drawn:
		v.bridges, v.stale = slices.Insert(v.bridges, at, linkBetween(a, b)), true
	case drawn && !bridge:
		v.bridges, v.stale = slices.Delete(v.bridges, at, at+1), true
	}
}

func ownRanks(list []int, count int) []int {
	list = slices.Grow(list[:0], count)[:count]
	for rank := range list {
		list[rank] = rank
	}
	return list
}

// refreshView finds the trees. Links to parents go first and the bridges in rank
// order, so all members pick the same ones to cut.
func (g *Group) refreshView() {
	v := &g.view
	if v.relink {
		v.relink, v.stale, v.parents, v.bridges = false, true, ownRanks(v.parents, len(g.members)), v.bridges[:0]
		for _, s := range g.members {
			for _, id := range s.presence.GetLinks() {
				if id > uint64(s.id) {
					g.drawLink(s, g.slotByID[roster.SeatID(id)])
				}
			}
		}
	}
	if !v.stale {
		return
	}
	v.stale, v.redundant, v.roots, g.changed = false, v.redundant[:0], ownRanks(v.roots, len(g.members)), true
	for child, parent := range v.parents {
		v.join(child, parent)
	}
	for _, link := range v.bridges {
		if !v.join(link[0], link[1]) {
			v.redundant = append(v.redundant, link)
		}
	}
	for rank := range v.roots {
		v.roots[rank] = v.roots[v.roots[rank]] // each points to an earlier one
	}
}

// join merges two members' trees, and reports whether they were apart.
func (v *view) join(a, b int) bool {
	find := func(rank int) int {
		for v.roots[rank] != rank {
			v.roots[rank] = v.roots[v.roots[rank]]
			rank = v.roots[rank]
		}
		return rank
	}
	a, b = find(a), find(b)
	v.roots[max(a, b)] = min(a, b)
	return a != b
}

// rootOf returns the rank of the acting root of a member's tree. The view must be fresh.
func (g *Group) rootOf(s *slot) int { return g.view.roots[s.rank] }

// online reports whether a member is in this host's tree. The view must be fresh.
func (g *Group) online(s *slot) bool { return g.rootOf(s) == g.rootOf(g.me) }

func (g *Group) actingRoot() *slot { return g.members[g.rootOf(g.me)] }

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
	connect := func(a, b int) { neighbours[a], neighbours[b] = append(neighbours[a], b), append(neighbours[b], a) }
	for child, parent := range g.view.parents {
		connect(child, parent)
	}
	for _, link := range g.view.bridges {
		if !slices.Contains(g.view.redundant, link) {
			connect(link[0], link[1])
		}
	}
	queue := []int{g.rootOf(g.me)}
	for list[queue[0]].Online = true; len(queue) > 0; queue = queue[1:] {
		for _, next := range neighbours[queue[0]] {
			if !list[next].Online {
				list[next].Online, list[next].Parent = true, list[queue[0]].Seat
				queue = append(queue, next)
			}
		}
	}
	return list
}

// Headcount returns how many members there are, and how many of them are online.
func (g *Group) Headcount() (members, online int) {
	if g.refresh(); g.me != nil {
		g.refreshView()
		for _, root := range g.view.roots {
			if root == g.rootOf(g.me) {
				online++
			}
		}
	}
	return len(g.members), online
}
