package sim_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bloomhop/bloomhop/internal/chat/core"
	"github.com/bloomhop/bloomhop/internal/chat/roster"
	"github.com/bloomhop/bloomhop/internal/chat/sim"
)

// written is a message whose send returned.
type written struct {
	sim.Message
	text string
	// barred are the seats that its author knew the root to have removed.
	barred []*roster.Seat
}

// schedule is one random run of faults and commands.
type schedule struct {
	*sim.World
	t       *testing.T
	written []written
	// accepted are the seats that each host has taken in this run.
	accepted   map[*sim.Host][]roster.SeatID
	founders   int
	firstSeats []roster.SeatID
}

func runSchedule(t *testing.T, seed uint64) *schedule {
	s := &schedule{t: t, accepted: map[*sim.Host][]roster.SeatID{}}
	shape := topologies[seed%uint64(len(topologies))]
	s.World = startGroup(t, shape, seed, func(w *sim.World) {
		w.MaxDelay = time.Duration(10+w.Random.IntN(90)) * time.Millisecond
		for range 3 {
			pickFrom(w, w.Hosts).Skew = time.Duration(w.Random.IntN(2000)-1000) * time.Hour
		}
	})
	s.founders = len(s.Hosts)
	for _, h := range s.Hosts {
		s.firstSeats = append(s.firstSeats, h.Group().Seat().ID)
	}
	for range 6 {
		if shape.name == "standalone" {
			s.Add(sim.Standalone)
		} else {
			wireToRandom(s.World, s.Add(sim.Node), s.Hosts[:s.founders], 3)
		}
	}
	for _, h := range s.Hosts {
		s.forbidRepeats(h)
	}
	s.Loss = []float64{0, 0, 0.01, 0.1}[s.Random.IntN(4)]
	s.Run(time.Duration(s.Random.IntN(2000)) * time.Millisecond)
	for range 60 {
		s.step()
		s.Run(time.Duration(s.Random.IntN(3)*s.Random.IntN(250)) * time.Millisecond)
	}

	s.Loss = 0
	s.Heal()
	for _, h := range s.Hosts {
		h.Start()
		h.Resume()
	}
	var fault error
	for began := s.Now; s.Now-began < 5*time.Minute; {
		s.Run(2 * time.Second)
		if fault = s.disagreement(); fault == nil {
			break
		}
		if shape.name != "standalone" {
			s.mendWires()
		}
	}
	require.NoError(t, fault)
	require.Empty(t, s.Rejections, "no honest frame is rejected")
	s.checkNothingLostOrLeaked()
	return s
}

// forbidRepeats fails if one run of a host announces a message twice.
func (s *schedule) forbidRepeats(h *sim.Host) {
	type arrival struct {
		run  *core.Core
		seat roster.SeatID
		seq  uint64
	}
	seen := map[arrival]bool{}
	h.OnEvent = func(event core.Event) {
		if event.Kind == core.MessageArrived {
			key := arrival{h.Core, event.Seat, event.Entry.Seq}
			if seen[key] {
				s.t.Errorf("%s shows a message twice", h.Name)
			}
			seen[key] = true
		}
	}
}

// someone favours the earliest hosts, which are the root and leaders, and the newcomers.
func (s *schedule) someone() *sim.Host {
	switch s.Random.IntN(4) {
	case 0, 1:
		return pickFrom(s.World, s.Hosts[:6])
	case 2:
		return pickFrom(s.World, s.Hosts[s.founders:])
	}
	return pickFrom(s.World, s.Hosts)
}

// step does one random thing. A command may well be refused, as a user's would.
func (s *schedule) step() {
	for _, h := range s.Hosts {
		if h.Running() && len(h.Core.Offers()) > 0 && s.Random.IntN(2) == 0 {
			accept := s.Random.IntN(6) > 0
			h.Answer(accept)
			if accept {
				s.accepted[h] = append(s.accepted[h], h.Group().Seat().ID)
			}
		}
	}
	h, other := s.someone(), s.someone()
	switch choice := s.Random.IntN(100); {
	case choice < 8:
		h.Kill()
		s.After(time.Duration(s.Random.IntN(8000))*time.Millisecond, h.Start)
	case choice < 10:
		for _, h := range where(s.Hosts, func(*sim.Host) bool { return s.Random.IntN(8) == 0 }) {
			h.Kill()
		}
	case choice < 14:
		h.Pause()
		s.After(time.Duration(s.Random.IntN(8000))*time.Millisecond, h.Resume)
	case choice < 18:
		share := 2 + s.Random.IntN(8)
		s.Partition(1+s.Random.IntN(2), where(s.Hosts, func(x *sim.Host) bool { return x == h || s.Random.IntN(share) == 0 })...)
	case choice < 21:
		s.Heal()
	case !h.Running() || !h.Member():
	case choice < 42:
		if s.Random.IntN(4) > 0 {
			other = pickFrom(s.World, s.Hosts[s.founders:])
		}
		_ = h.Invite(other, s.Random.IntN(8) == 0)
	case choice < 60:
		_ = remove(h, other)
	case choice < 62 && h.Index > 0:
		_ = h.Try((*core.Group).Leave)
	case choice < 65:
		_ = h.Try(func(g *core.Group) error { return g.SetNotice(fmt.Sprint("notice at ", s.Now)) })
	default:
		s.write(h)
		if readers := where(s.Hosts, isReader); len(readers) > 0 {
			s.write(pickFrom(s.World, readers))
		}
	}
}

func (s *schedule) write(h *sim.Host) {
	text := fmt.Sprint("message ", len(s.written))
	message, err := h.Send(text)
	if err != nil {
		return
	}
	barred := slices.DeleteFunc(slices.Clone(h.Group().Roster().Seats), func(seat *roster.Seat) bool {
		return seat.Standing != roster.Removed || seat.End.By.Inviter != nil
	})
	s.written = append(s.written, written{Message: message, text: text, barred: barred})
}

// mendWires restores what the promise assumes, where removals have cut nodes
// off: that each host is joined to the root by a chain of members.
func (s *schedule) mendWires() {
	root := s.Hosts[0]
	reached, touched := []*sim.Host{root}, map[*sim.Host]bool{root: true}
	for i := 0; i < len(reached); i++ {
		for _, next := range reached[i].Wires() {
			if !touched[next] && root.Group().Roster().Member(next.Identity.Key) != nil {
				reached = append(reached, next)
			}
			touched[next] = true
		}
	}
	for _, h := range s.Hosts {
		// Members do not show themselves to one who was removed, so it hears only from those it knows.
		knows := func(other *sim.Host) bool {
			return slices.Contains(reached, other) && h.Group().Roster().Member(other.Identity.Key) != nil
		}
		if !touched[h] || h.Member() && !slices.Contains(reached, h) && !slices.ContainsFunc(h.Wires(), knows) {
			s.Wire(h, pickFrom(s.World, reached))
		}
	}
}

func memberList(h *sim.Host) []roster.SeatID {
	var list []roster.SeatID
	for _, member := range h.Group().Members() {
		list = append(list, member.ID)
	}
	return list
}

// disagreement returns the first way in which the members still differ.
func (s *schedule) disagreement() error {
	root := s.Hosts[0]
	list, messages, history := memberList(root), root.Messages(), root.History()
	if slices.Contains(history, "?") {
		return fmt.Errorf("the root cannot read all of %q", history)
	}
	same := func(a, b sim.Message) bool {
		return a.Seat == b.Seat && bytes.Equal(a.Entry.Signature, b.Entry.Signature)
	}
	for _, h := range s.Hosts {
		listed := root.Group().Roster().Member(h.Identity.Key) != nil
		switch {
		case listed != h.Member():
			return fmt.Errorf("%s is listed: %t, but holds itself a member: %t", h.Name, listed, h.Member())
		case !listed:
		case !slices.Equal(memberList(h), list):
			return fmt.Errorf("%s has another member list", h.Name)
		case !slices.EqualFunc(h.Messages(), messages, same):
			return fmt.Errorf("%s has other messages", h.Name)
		case isReader(h) && (!slices.Equal(h.History(), history) || h.Group().Notice() != root.Group().Notice()):
			return fmt.Errorf("%s reads %q, and the root %q", h.Name, h.History(), history)
		}
	}
	if !steady(s.World) {
		return errors.New("the members do not form one tree")
	}
	return nil
}

func (s *schedule) checkNothingLostOrLeaked() {
	root := s.Hosts[0]
	history := root.History()
	require.Len(s.t, slices.Compact(slices.Sorted(slices.Values(history))), len(history), "each message stands once")
	relays := where(s.Hosts[:s.founders], func(h *sim.Host) bool { return h.Member() && h.Group().Seat().Relay && len(s.accepted[h]) == 0 })
	for _, message := range s.written {
		if seat := root.Group().Roster().Seat(message.Seat); seat != nil && seat.Standing != roster.Removed {
			require.Contains(s.t, history, message.text, "only a removal withdraws a message")
		}
		outsiders := where(s.Hosts, func(h *sim.Host) bool {
			return h.Group() != nil && slices.ContainsFunc(message.barred, func(seat *roster.Seat) bool {
				if seat.Key != h.Identity.Key {
					return false
				}
				// Another seat, earlier or later, may rightly have given it the key.
				taken := s.accepted[h]
				if h.Index < s.founders {
					taken = append(slices.Clip(taken), s.firstSeats[h.Index])
				}
				return !slices.ContainsFunc(taken, func(id roster.SeatID) bool { return id != seat.ID })
			})
		})
		for _, h := range slices.Concat(outsiders, relays) {
			_, ok := h.Read(message.Message)
			require.False(s.t, ok, "%s holds the key to %q", h.Name, message.text)
		}
	}
}

func TestMembersAgreeAfterAnySchedule(t *testing.T) {
	count := 12
	if *full {
		count = 1000
	}
	if *schedules > 0 {
		count = *schedules
	}
	messages, departures := 0, 0
	for seed := *firstSeed; seed < *firstSeed+uint64(count); seed++ {
		passed := t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := runSchedule(t, seed)
			messages, departures = messages+len(s.written), departures+len(s.Hosts[0].Group().Roster().Departures)
		})
		if !passed {
			t.Errorf("repeat it with: go test ./internal/chat/sim -run AnySchedule -members %d -seed %d -schedules 1", groupSize(), seed)
		}
	}
	t.Logf("%d schedules of %d members, with %d messages and %d departures", count, groupSize(), messages, departures)
}

func TestSameSeedGivesSameTrace(t *testing.T) {
	first := runSchedule(t, 3).Trace
	clear(bases)
	require.Equal(t, first, runSchedule(t, 3).Trace)
	require.NotEqual(t, first, runSchedule(t, 15).Trace)
}
