package broadcast

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
)

// ID is the first half of a tx's SHA-256 hash.
type ID [16]byte

// Tx is a tx with its id. No one may change Body.
type Tx struct {
	ID   ID
	Body []byte
}

// NewTx hashes body.
func NewTx(body []byte) Tx {
	sum := sha256.Sum256(body)
	return Tx{ID: ID(sum[:len(ID{})]), Body: body}
}

func (id ID) fingerprint() uint64 { return binary.LittleEndian.Uint64(id[:]) }

// state is where a tx stands at this node. Those up to held block a lane.
type state uint8

const (
	wanted   state = iota // a peer has it and we do not
	held                  // here, behind an earlier tx that is not
	queued                // waiting for the mempool
	offered               // with the mempool
	accepted              // passed the check, not yet seen in the mempool
	parked                // rejected, kept for another try
	pooled                // in the mempool
	gone                  // forgotten; stale references skip it
)

// label is a tx's place in a stream.
type label struct {
	stream *stream
	seq    uint64
}

// place is a label that outlives its stream's state.
type place struct{ stream, seq uint64 }

func (at label) place() place { return place{at.stream.id, at.seq} }

// entry is all that the node knows of one tx.
type entry struct {
	id     ID
	body   []byte
	state  state
	pushed bool   // its body has been relayed
	index  uint64 // its number in the order of admission
	labels []label
	prev   *entry  // admitted before it in its first stream
	theirs linkSet // peers that said they have it
	told   linkSet // peers that we named it to

	*transit // nil once it is pooled or gone
}

// transit is the part of an entry that is needed on the way to the mempool.
type transit struct {
	lanes []*lane // where it waits its turn
	size  int     // the least that a holder has claimed

	first   *Link // who named it first in a wave, and when
	firstAt Time

	pullAt   Time
	pulling  *Link
	asked    linkSet
	attempts int

	source  *Link // who sent the body and is charged for it
	charged state // the budget that the body counts against; wanted for none

	parkedAt, retryAt Time
	parkedAs          place
	tries             int
	serial            uint64 // order of first rejection
}

func (e *entry) waitsIn(l *lane) bool { return e.transit != nil && slices.Contains(e.lanes, l) }

func (e *entry) cost() int { return len(e.body) + entryCost }

// setState moves a tx in transit, and its body from one budget to another.
func (c *Core) setState(e *entry, next state) {
	c.charge(e, -e.cost())
	e.state, e.charged = next, next
	if e.tries > 0 && next < pooled {
		e.charged = parked
	}
	c.charge(e, e.cost())
}

func (c *Core) charge(e *entry, bytes int) {
	switch e.charged {
	case queued, offered:
		c.queuedBytes += bytes
		fallthrough
	case held:
		c.bufferedBytes += bytes
		e.source.buffered += bytes
	case parked:
		c.parkedBytes += bytes
		e.source.lot.bytes += bytes
	}
}

// leaveTransit ends a tx's way to the mempool and unblocks what waited for it.
func (c *Core) leaveTransit(e *entry, next state) {
	if e.state <= held {
		c.resolve(e)
	}
	if e.tries > 0 && c.parkedAt[e.parkedAs] == e {
		delete(c.parkedAt, e.parkedAs)
	}
	c.setState(e, next)
	e.transit = nil
}

// forget drops a tx that we are done with.
func (c *Core) forget(e *entry) {
	if e.transit != nil {
		c.leaveTransit(e, gone)
	}
	delete(c.entries, e.id)
	e.state, e.body, e.prev, e.labels = gone, nil, nil, nil
}

// resolve records that repair owes us nothing more for this tx.
func (c *Core) resolve(e *entry) {
	for _, at := range e.labels {
		c.resolveLabel(at, e.id)
	}
	if len(e.lanes) > 0 {
		c.unblocked = append(c.unblocked, e.lanes...)
		e.lanes = nil
	}
}

func (c *Core) resolveLabel(at label, id ID) {
	c.resolved.put(at.place(), id.fingerprint())
	if at.seq > at.stream.have {
		at.stream.have, at.stream.progressAt = at.seq, c.now
	}
}
