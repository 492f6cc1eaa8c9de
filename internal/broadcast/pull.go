package broadcast

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

const (
	// parentGrace is how far a parent may trail a neighbour before we pull.
	parentGrace = 250 * time.Millisecond
	// coldGrace is the same for a wave that the rule may or may not bring.
	coldGrace = 120 * time.Millisecond
	// pullTimeout is above any real round trip; it doubles with each holder tried.
	pullTimeout = 500 * time.Millisecond
	// slowRate, in bytes a second, is the slowest link that we wait for.
	slowRate = 128 << 10
	// A suspect or busy holder is asked only after others have had this long.
	suspectDelay = 750 * time.Millisecond
	// maxPatience is the longest that a slow parent holds back a pull.
	maxPatience = 2 * time.Second
	// busyPatience is how long a stream must stand still before we pull from a
	// peer whose upload is full.
	busyPatience = 4 * time.Second
	suspectTime  = 30 * time.Second
	// A link's window doubles each round trip, and grows fivefold while answers
	// come too soon to have stood in a long queue.
	promptAnswer = 200 * time.Millisecond
	promptGrowth = 4
)

type pulls struct {
	pullAgain   bool // something may be pullable now
	starved     bool // a pull waits for room in the buffer
	pulledBytes int  // asked for, and neither answered nor timed out
}

// request is an unanswered pull. Peers answer each, in order, so a slow one is
// never asked twice; after its timeout another holder is.
type request struct {
	entry   *entry
	cost    int
	ahead   int // bytes that were in flight before it
	at      Time
	expired bool
}

func (c *Core) grace() Time { return parentGrace + 2*c.cfg.slack() }

func transferTime(bytes int) Time { return Time(bytes) * time.Second / slowRate }

// pullFrom asks a peer, in its order, for what is missing and due. A lane stops
// at a tx that is being pulled from another peer, so that none overtakes it.
func (c *Core) pullFrom(l *Link) {
	if len(l.lanes) == 0 {
		return
	}
	l.lanes = slices.DeleteFunc(l.lanes, func(in *lane) bool {
		in.listed = in.items.len() > 0
		return !in.listed
	})
	for _, in := range l.lanes {
		for _, e := range in.items.items()[in.scanned:] {
			if e.state == wanted && e.waitsIn(in) && !e.asked.has(l) {
				if e.pulling != nil || !c.due(c.pullTime(l, e)) {
					break
				}
				if !c.roomToPull(l) {
					return
				}
				c.request(l, e)
			}
			in.scanned++
		}
	}
}

// pullTime is when to ask this holder for a tx. A stream that is still moving
// towards the tx is left to bring it, since pulls would add to the congestion
// that holds it up.
func (c *Core) pullTime(l *Link, e *entry) Time {
	at, wave := e.pullAt, e.firstLabel()
	s := wave.stream
	busy := s != nil && c.isBusy(l, s)
	if busy || c.now < l.suspectUntil {
		at += suspectDelay
	}
	if e.attempts > 0 && c.now-l.servedAt < suspectTime {
		at += 2 * l.latency // where every link is slow, asking another only adds a copy
	}
	switch {
	case s == nil || s.parent == l || wave.seq <= s.have:
		return at
	case busy:
		return max(at, s.progressAt+busyPatience)
	case s.parent != nil:
		return max(at, min(s.progressAt+c.grace()+transferTime(e.size), e.pullAt+maxPatience))
	default:
		return at
	}
}

func (c *Core) roomToPull(l *Link) bool {
	if l.requests.len() >= maxPulls || l.inFlight >= l.window {
		return false
	}
	room := c.queuedBytes < MaxBuffered && l.buffered < 2*l.allowance() &&
		(c.queuedBytes+c.pulledBytes < MaxBuffered || l.inFlight < linkReserve)
	c.starved = c.starved || !room
	return room
}

func (c *Core) request(l *Link, e *entry) {
	e.asked.add(l)
	e.attempts++
	// After each failure a small tx is asked of twice as many holders (1, 2, 4),
	// so that peers who never serve cannot each take a timeout in turn.
	if e.size >= largeTx || e.attempts&(e.attempts+1) == 0 {
		e.pulling = l
	}
	req := request{entry: e, cost: e.size + entryCost, ahead: l.inFlight, at: c.now}
	l.requests.push(req)
	l.inFlight += req.cost
	c.pulledBytes += req.cost
	l.control.Pull = append(l.control.Pull, e.id[:]...)
	c.stats.PulledTxs++
	c.markReady(l)
	c.wakeAt(c.timeout(l, &req))
}

// timeout counts what is ahead of a request only up to a multiple of its own
// size, so that a peer cannot buy time by naming large txs. One that is serving
// earlier requests gets a little longer.
func (c *Core) timeout(l *Link, req *request) Time {
	e := req.entry
	wait := pullTimeout + 2*c.cfg.Flush + transferTime(e.size+min(req.ahead, 32<<10+4*e.size))
	if e.size >= largeTx {
		wait <<= min(e.attempts-1, 3)
	}
	return min(max(req.at, l.servedAt), req.at+maxPatience) + wait
}

func (c *Core) expirePulls(l *Link) {
	requests := l.requests.items()
	for i := range requests {
		req := &requests[i]
		e := req.entry
		if req.expired || e.state == wanted && !c.due(c.timeout(l, req)) {
			continue
		}
		req.expired = true
		c.pulledBytes -= req.cost
		if e.state == wanted {
			e.pulling, e.pullAt = nil, c.now
			l.suspectUntil = c.now + suspectTime
			c.stats.PullTimeouts++
		}
	}
}

// endRequest takes the oldest request off a link.
func (c *Core) endRequest(l *Link) *entry {
	req := l.requests.pop()
	l.inFlight -= req.cost
	if !req.expired {
		c.pulledBytes -= req.cost
	}
	e := req.entry
	if e.transit != nil {
		e.asked.remove(l)
		if e.pulling == l {
			e.pulling = nil
		}
	}
	c.pullAgain = true
	return e
}

func (c *Core) receiveServed(l *Link, tx Tx) error {
	if l.requests.len() == 0 {
		return errors.New("an answer to no pull")
	}
	l.servedAt, l.latency = c.now, c.now-l.requests.items()[0].at
	switch cost := len(tx.Body) + entryCost; {
	case l.latency < promptAnswer+2*c.cfg.Flush:
		l.window = min(l.window+promptGrowth*cost, maxWindow)
	case l.latency < maxPatience:
		l.window = min(l.window+cost, maxWindow)
	default:
		l.window = max(l.window-len(tx.Body)/2-entryCost, minWindow)
	}
	e := c.endRequest(l)
	if len(tx.Body) == 0 {
		c.leaveLanes(l, e)
		return nil
	}
	if tx.ID != e.id {
		return errors.New("a pull was answered with another tx")
	}
	c.stats.RepairTxs++
	if e.state != wanted {
		c.stats.DuplicateTxs++
		return nil
	}
	if len(tx.Body) > e.size && c.bufferedBytes >= MaxBuffered {
		// Its size was understated, so no room was set aside. Pull it again.
		c.stats.Drops.Buffer++
		e.size = len(tx.Body)
		for _, in := range e.lanes {
			in.scanned = 0
		}
		return nil
	}
	c.stats.Repairs++
	c.takeBody(l, e, tx.Body)
	if s := e.firstLabel().stream; s != nil {
		c.repaired(l, s)
		if s.parent == l && s.from != l {
			s.enter(l, l.headerOf(s))
		}
	}
	return nil
}

// headerOf returns the level at which a peer last named the stream. Its filter
// would be of an older wave.
func (l *Link) headerOf(s *stream) header {
	for i := range l.bound {
		if l.bound[i].stream == s.id {
			return header{level: l.bound[i].header.level}
		}
	}
	return header{}
}

func (c *Core) receivePull(l *Link, ids []byte) error {
	for id := range slices.Chunk(ids, len(ID{})) {
		if l.toServe.len() == maxPulls {
			return fmt.Errorf("more than %d unanswered pulls", maxPulls)
		}
		l.toServe.push(ID(id))
		c.markReady(l)
	}
	return nil
}
