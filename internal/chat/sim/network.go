package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/bloomhop/bloomhop/internal/chat/core"
)

// dialTimeout is how long a dial into a partition or a paused host takes to fail.
const dialTimeout = 5 * time.Second

// end is one host's end of a link.
type end struct {
	id    core.LinkID
	host  *Host
	other *end
	// freeAt is when all that was sent so far has left.
	freeAt time.Duration
	delay  time.Duration
	// inFlight is what is coming to this end, in order. A nil frame closes the link.
	inFlight [][]byte
	// overdue counts those that a partition or a pause holds back.
	overdue int
	closed  bool
}

// Wire gives two nodes a lasting p2p link, which comes back whenever both run.
func (w *World) Wire(a, b *Host) {
	if a != b && !slices.Contains(a.wires, b) {
		a.wires, b.wires = append(a.wires, b), append(b.wires, a)
		w.reconnect(a, b)
	}
}

// Unwire keeps a p2p link from coming back once it is lost.
func (w *World) Unwire(a, b *Host) {
	a.wires = slices.DeleteFunc(a.wires, func(h *Host) bool { return h == b })
	b.wires = slices.DeleteFunc(b.wires, func(h *Host) bool { return h == a })
}

// Wires lists the hosts that h has p2p links to.
func (h *Host) Wires() []*Host { return h.wires }

func reachable(a, b *Host) bool { return a.side == b.side && !a.paused && !b.paused }

func (w *World) reconnect(a, b *Host) {
	w.After(3*w.delay(a, b), func() {
		wired := slices.ContainsFunc(a.ends, func(e *end) bool { return e.other.host == b && !e.other.closed })
		if a.Core != nil && b.Core != nil && reachable(a, b) && !wired {
			w.open(a, b, false)
		}
	})
}

func (w *World) open(from, to *Host, direct bool) {
	delay := w.delay(from, to)
	near := &end{id: core.LinkID(w.lastLink + 1), host: from, delay: delay}
	far := &end{id: core.LinkID(w.lastLink + 2), host: to, delay: delay, other: near}
	near.other, w.lastLink = far, w.lastLink+2
	for _, e := range [...]*end{near, far} {
		e.host.ends, e.host.endByID[e.id] = append(e.host.ends, e), e
		link := core.Link{ID: e.id, Local: fmt.Sprint(e.id), Remote: fmt.Sprint(e.other.id), Direct: direct, Dialed: direct && e == near}
		e.host.Do(func() { e.host.Core.LinkUp(link) })
	}
}

// dial takes a round trip for TCP and one for TLS.
func (w *World) dial(from *Host, dial core.Dial) {
	to, caller := w.byAddress[dial.Address], from.Core
	fail := func() {
		if from.Core == caller && !from.paused {
			from.Do(func() { caller.DialFailed(dial.Key) })
		}
	}
	trip := 2 * w.delay(from, to)
	w.After(trip, func() {
		switch {
		case !reachable(from, to):
			w.After(dialTimeout, fail)
		case to.Core == nil:
			fail()
		default:
			w.After(trip, func() {
				if from.Core == caller && to.Core != nil && reachable(from, to) {
					w.open(from, to, true)
				} else {
					fail()
				}
			})
		}
	})
}

func (w *World) send(from *end, frame []byte) {
	to := from.other
	if frame != nil {
		const groupTag = 0x09 // hellos and intros are first in a queue, and never dropped
		if frame[0] == groupTag && w.Loss > 0 && w.Random.Float64() < w.Loss {
			return
		}
		if w.Tamper != nil {
			if frame = w.Tamper(from.host, to.host, frame); frame == nil {
				return
			}
		}
		w.trace(frame)
	}
	from.freeAt = max(from.freeAt, w.Now) + time.Duration(len(frame))*time.Second/bandwidth
	to.inFlight = append(to.inFlight, frame)
	w.After(from.freeAt+from.delay-w.Now, func() {
		to.overdue++
		w.deliver(to)
	})
}

func (w *World) deliver(to *end) {
	h := to.host
	for to.overdue > 0 && !to.closed && !h.paused && h.side == to.other.host.side {
		frame := to.inFlight[0]
		to.inFlight, to.overdue = to.inFlight[1:], to.overdue-1
		h.Do(func() {
			if frame != nil {
				err := h.Core.Receive(to.id, frame)
				if err == nil {
					return
				}
				w.Rejections = append(w.Rejections, fmt.Errorf("%s rejects %s: %w", h.Name, to.other.host.Name, err))
			}
			h.Core.LinkDown(to.id)
			w.close(to)
		})
	}
}

func (w *World) close(e *end) {
	if !e.closed {
		e.closed = true
		delete(e.host.endByID, e.id)
		e.host.ends = slices.DeleteFunc(e.host.ends, func(other *end) bool { return other == e })
		w.send(e, nil)
	}
}

// Partition puts hosts on a side of their own, where frames to and from the
// others wait, as TCP would hold them. Side 0 is everyone else's.
func (w *World) Partition(side int, hosts ...*Host) {
	for _, h := range hosts {
		h.side = side
	}
	w.release()
}

// Heal ends all partitions.
func (w *World) Heal() { w.Partition(0, w.Hosts...) }

func (w *World) release() {
	for _, h := range w.Hosts {
		for _, e := range slices.Clone(h.ends) {
			w.deliver(e)
		}
		for _, other := range h.wires {
			if h.Index < other.Index {
				w.reconnect(h, other)
			}
		}
	}
}
