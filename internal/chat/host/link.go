package host

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/bloomhop/bloomhop/internal/chat/core"
)

// Each queue of a link holds a whole answer to a want with room to spare.
const (
	maxQueued = 2 << 20
	// frameCost counts what a queued frame takes beyond its bytes.
	frameCost = 64
	// readAhead is how much of a direct link is read before the loop has handled it.
	readAhead = 2 * core.MaxFrame
)

// Conn is the sending half of a link.
type Conn interface {
	// Write blocks until the frames are taken, or the connection is dead.
	Write(frames [][]byte) error
	// Close ends a direct link, and leaves a node's as it is.
	Close()
}

// Link is a transport's handle on one link. Its methods are safe for concurrent use.
type Link struct {
	host        *Host
	description core.Link
	conn        Conn

	mu sync.Mutex
	// changed wakes the writer and a waiting reader.
	changed        sync.Cond
	inbox, outbox  frameQueue
	closed, listed bool
	// known is set once the core has heard of the link.
	known bool
}

type frameQueue struct {
	frames [][]byte
	cost   int
}

func (q *frameQueue) push(frame []byte) bool {
	if q.cost+len(frame) > maxQueued {
		return false
	}
	q.frames, q.cost = append(q.frames, frame), q.cost+len(frame)+frameCost
	return true
}

// pop takes at least one frame if there is any, and then up to a limit.
func (q *frameQueue) pop(limit int) [][]byte {
	count := 0
	for start := q.cost; count < len(q.frames) && start-q.cost < limit; count++ {
		q.cost -= len(q.frames[count]) + frameCost
	}
	taken := q.frames[:count:count]
	if q.frames = q.frames[count:]; len(q.frames) == 0 {
		q.frames = nil
	}
	return taken
}

// linkTable holds the open links, and in turn those that the loop has work on.
type linkTable struct {
	signal chan struct{}

	mu      sync.Mutex
	open    map[core.LinkID]*Link
	ready   []*Link
	lastID  core.LinkID
	stopped bool
}

func (t *linkTable) get(id core.LinkID) *Link {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.open[id]
}

func (t *linkTable) next() *Link {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.ready) == 0 {
		return nil
	}
	l := t.ready[0]
	t.ready[0], t.ready = nil, t.ready[1:]
	return l
}

func (t *linkTable) wake() {
	select {
	case t.signal <- struct{}{}:
	default:
	}
}

func (t *linkTable) closeAll() {
	t.mu.Lock()
	t.stopped, t.ready = true, nil
	links := slices.Collect(maps.Values(t.open))
	t.mu.Unlock()
	for _, l := range links {
		l.Close()
	}
}

// Open adds a link. The host gives it its id.
func (h *Host) Open(description core.Link, conn Conn) *Link {
	l := &Link{host: h, description: description, conn: conn}
	l.changed.L = &l.mu
	t := &h.links
	t.mu.Lock()
	t.lastID++
	l.description.ID, t.open[t.lastID] = t.lastID, l
	stopped := t.stopped
	t.mu.Unlock()
	if stopped {
		l.Close()
		return l
	}
	go l.write()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.list()
	return l
}

// list puts the link in line for the loop. It needs l.mu.
func (l *Link) list() {
	t := &l.host.links
	t.mu.Lock()
	defer t.mu.Unlock()
	if l.closed {
		delete(t.open, l.description.ID)
	}
	if l.closed && l.listed && !l.known {
		t.ready = slices.DeleteFunc(t.ready, func(other *Link) bool { return other == l })
	}
	if !l.listed && !t.stopped {
		l.listed, t.ready = true, append(t.ready, l)
		t.wake()
	}
}

// Deliver takes over a frame. On a direct link it waits for room. On a node's it
// never waits, since consensus shares the caller's goroutine, and drops what does not fit.
func (l *Link) Deliver(frame []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.description.Direct && l.inbox.cost > readAhead && !l.closed {
		l.changed.Wait()
	}
	switch {
	case l.closed:
	case l.inbox.push(frame):
		l.host.bytesReceived.Add(uint64(len(frame)))
		l.list()
	default:
		l.host.dropped.Add(1)
	}
}

// Close ends the link. Frames already delivered are still handled.
func (l *Link) Close() {
	l.mu.Lock()
	wasClosed := l.closed
	l.closed, l.outbox = true, frameQueue{}
	if !wasClosed {
		l.list()
		l.changed.Broadcast()
	}
	l.mu.Unlock()
	if !wasClosed {
		l.conn.Close()
	}
}

func (l *Link) queue(frame []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.closed:
	case l.outbox.push(frame):
		l.host.bytesSent.Add(uint64(len(frame)))
		l.changed.Broadcast()
	default:
		l.host.dropped.Add(1)
	}
}

func (l *Link) write() {
	for {
		l.mu.Lock()
		for len(l.outbox.frames) == 0 && !l.closed {
			l.changed.Wait()
		}
		frames := l.outbox.pop(core.MaxFrame)
		l.mu.Unlock()
		if len(frames) == 0 || l.conn.Write(frames) != nil {
			l.Close()
			return
		}
	}
}

// serveLinks gives each link with work a slice in turn, so that a flood on one starves no other.
func (h *Host) serveLinks(deadline time.Time) {
	for l := h.links.next(); l != nil; l = h.links.next() {
		h.serveLink(l)
		if time.Now().After(deadline) {
			h.links.wake()
			return
		}
	}
}

func (h *Host) serveLink(l *Link) {
	l.mu.Lock()
	frames, fresh := l.inbox.pop(16<<10), !l.known
	ended := l.closed && len(l.inbox.frames) == 0
	l.known, l.listed = true, false
	if len(l.inbox.frames) > 0 {
		l.list()
	}
	if l.inbox.cost > 0 || len(frames) > 1 {
		l.changed.Broadcast()
	}
	l.mu.Unlock()

	id := l.description.ID
	if fresh {
		h.core.LinkUp(l.description)
	}
	for _, frame := range frames {
		if err := h.core.Receive(id, frame); err != nil {
			// A node's link stays up for consensus, and carries no more chat.
			h.rejected.Add(1)
			h.options.Logger.Info("Ignoring a chat peer", "err", err)
			l.Close()
			ended = true
			break
		}
	}
	if ended {
		h.core.LinkDown(id)
	}
}
