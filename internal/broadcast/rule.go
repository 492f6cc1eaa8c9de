package broadcast

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/bits-and-blooms/bloom/v3"
)

// Position is a way of picking among candidates by level.
type Position string

// The ways of picking. In each, the position rises with the level.
const (
	// Stride picks positions level, 2·level, 3·level and so on.
	Stride Position = "stride"
	// Anchor picks the positions from a random one plus the level.
	Anchor Position = "anchor"
	// Group cuts the candidates into maxHop groups and picks from the level's.
	Group Position = "group"
)

const (
	maxHop    = 8
	maxLevel  = 255
	maxFanout = 64
)

// Rule holds the settings of the rule that decides where waves go.
type Rule struct {
	// Fanout is by level from level 1; its last entry serves all later levels.
	// The origin takes all its neighbours.
	Fanout   []int
	Position Position
}

// DefaultRule is the rule that measured best; see docs/simulator.md.
func DefaultRule() Rule { return Rule{Fanout: []int{3}, Position: Anchor} }

// Validate names the first wrong setting.
func (r Rule) Validate() error {
	if len(r.Fanout) == 0 {
		return fmt.Errorf("fanout is empty: give one number for each level, such as %v", DefaultRule().Fanout)
	}
	for _, fanout := range r.Fanout {
		if fanout < 1 || fanout > maxFanout {
			return fmt.Errorf("fanout has %d: each entry must be from 1 to %d", fanout, maxFanout)
		}
	}
	if r.Position != Stride && r.Position != Anchor && r.Position != Group {
		return fmt.Errorf("position is %q: it must be %q, %q or %q", r.Position, Stride, Anchor, Group)
	}
	return nil
}

func (r Rule) fanoutAt(level, neighbours int) int {
	if level == 0 {
		return neighbours
	}
	return r.Fanout[min(level, len(r.Fanout))-1]
}

// positions returns count distinct positions among n candidates.
func (p Position) positions(level, count, n int, rng *rand.Rand) []int {
	start, step := 0, 1
	switch p {
	case Stride:
		start, step = level, level
	case Anchor:
		start = rng.IntN(n) + level
	case Group:
		start = level % maxHop * n / maxHop
	}
	picked := make([]int, 0, count)
	for j := range count {
		at := (start + j*step) % n
		for slices.Contains(picked, at) {
			at = (at + 1) % n
		}
		picked = append(picked, at)
	}
	return picked
}

// pick chooses count of the candidates, which stand in the fixed order. Those
// that earlier waves were sent to give way until all have had their turn.
func (c *Core) pick(candidates []*Link, level, count int) []*Link {
	if count >= len(candidates) {
		for _, l := range candidates {
			l.used = true
		}
		return candidates
	}
	var fresh, used []*Link
	for _, l := range candidates {
		if l.used {
			used = append(used, l)
		} else {
			fresh = append(fresh, l)
		}
	}
	var picked []*Link
	if len(fresh) < count {
		for _, l := range used {
			l.used = false
		}
		picked, fresh = fresh, used
	}
	position := c.cfg.Rule.Position
	if c.cfg.Without.Position {
		position, level = Group, 0 // the same place at every level
	}
	for _, at := range position.positions(level, count-len(picked), len(fresh), c.rng) {
		picked = append(picked, fresh[at])
	}
	for _, l := range picked {
		l.used = true
	}
	return picked
}

// The filter's shape is fixed, so a peer has no size or hash count to inflate.
// With 60 ids in it, 2% of tests are false.
const (
	filterBytes  = 64
	filterHashes = 4
)

// filter is a Bloom filter of node ids. It is keyed by the stream, so a false
// positive does not follow a node from one stream to the next.
type filter [filterBytes / 8]uint64

func (f *filter) bloom() *bloom.BloomFilter { return bloom.From(f[:], filterHashes) }

func filterKey(buf []byte, stream uint64, peer string) []byte {
	return append(binary.LittleEndian.AppendUint64(buf[:0], stream), peer...)
}

func (f *filter) encode() []byte {
	encoded := make([]byte, 0, filterBytes)
	for _, word := range f {
		encoded = binary.LittleEndian.AppendUint64(encoded, word)
	}
	return encoded
}

func decodeFilter(encoded []byte) *filter {
	var f filter
	for i := range f {
		f[i] = binary.LittleEndian.Uint64(encoded[8*i:])
	}
	return &f
}

// testFilter notes which neighbours the stream's incoming wave has been sent to.
func (c *Core) testFilter(s *stream) {
	if s.tested {
		return
	}
	s.tested = true
	var sent *bloom.BloomFilter
	if s.in.filter != nil && !c.cfg.Without.Filter {
		sent = s.in.filter.bloom()
	}
	var key []byte
	for _, l := range c.links {
		key = filterKey(key, s.id, l.peer)
		// A private peer is in no honest filter, so a match would be false.
		s.edge(l).inFilter = l == s.from || sent != nil && !l.private && sent.Test(key)
	}
}

// buildHeader makes the header to send on: the next level, and the filter with
// the sender and all the picked nodes added.
func (c *Core) buildHeader(s *stream) {
	if !s.stale {
		return
	}
	s.stale = false
	s.out.level = min(s.in.level+1, maxLevel)
	if c.cfg.Without.Filter {
		return
	}
	next := new(filter)
	if s.in.filter != nil {
		*next = *s.in.filter
	}
	sent := next.bloom()
	var key []byte
	for _, l := range c.links {
		if !l.private && (l == s.from || s.edge(l).service.getsBodies()) {
			key = filterKey(key, s.id, l.peer)
			sent.Add(key)
		}
	}
	if s.out.filter == nil || *s.out.filter != *next {
		s.out.filter = next
	}
}
