// Package core is the chat protocol as a state machine, with no I/O, clock or
// goroutine of its own.
//
// A driver calls [Core.SetTime], then any of the inputs (LinkUp, Receive,
// LinkDown, DialFailed and the commands), then [Core.Drain], and carries out the
// result. It does so again no later than Output.Wake.
package core

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/bloomhop/bloomhop/internal/chat/identity"
	"github.com/bloomhop/bloomhop/internal/chat/roster"
	pb "github.com/bloomhop/bloomhop/proto/bloomhop/groupchat/v1"
)

// Store holds the logs. Reads see earlier writes. The driver makes writes
// durable, and stops if the store fails.
type Store interface {
	State() *pb.State
	SaveState(*pb.State)
	Logs(roster.GroupID) []roster.LogID
	// Entries yields a log's entries from a sequence number on.
	Entries(group roster.GroupID, log roster.LogID, from uint64) iter.Seq[*pb.StoredEntry]
	Last(roster.GroupID, roster.LogID) *pb.StoredEntry
	Append(roster.GroupID, roster.LogID, *pb.StoredEntry)
	// Drop deletes a log's entries up to and including a sequence number.
	Drop(group roster.GroupID, log roster.LogID, through uint64)
}

// Config is what a core is made from.
type Config struct {
	Identity *identity.Identity
	Name     string
	// Address is empty for a hidden host.
	Address string
	// Dial allows dialing members and invitees, and Stroll also members that are
	// already in reach, to compare logs with.
	Dial, Stroll bool
	// Peers are dialed and kept linked, whatever Dial says.
	Peers []identity.Card
	Store Store
	// Seed drives timing and choice, never secrets.
	Seed uint64
	// Sign and Verify default to the identity package's, and Retention to the constant.
	Sign      func(roster.Hash) []byte
	Verify    roster.Verifier
	Retention uint64
}

// Output is what the driver must do.
type Output struct {
	// Durable means that the store must reach the disk before anything else here
	// is done, and before a command's caller hears that it worked.
	Durable bool
	Frames  []Frame
	Dials   []Dial
	// Closes are direct links that the core has already forgotten.
	Closes []LinkID
	Events []Event
	Wake   time.Time
}

// Frame is data for a link. It may be dropped, but not reordered.
type Frame struct {
	Link LinkID
	Data []byte
}

// Dial asks for a link. The driver answers with LinkUp or DialFailed.
type Dial struct {
	Key     identity.Key
	Address string
}

// EventKind says what changed.
type EventKind uint8

// The kinds of event.
const (
	MessageArrived EventKind = iota
	GroupChanged
	HistoryChanged
	InvitationsChanged
	ReceiptArrived
)

// Event is news for the user.
type Event struct {
	Kind  EventKind
	Group *Group
	// Seat is a message's author, or a receipt's signer.
	Seat    roster.SeatID
	Entry   *pb.StoredEntry
	Receipt *pb.Receipt
}

// Counters count from the start.
type Counters struct {
	// Copies counts the messages received, and Fresh the new ones among them.
	Copies, Fresh uint64
	// Refused counts requests over a peer's allowance.
	Refused uint64
}

// Core is one host's part in all its groups. It is not safe for concurrent use.
type Core struct {
	Counters Counters
	// Full stops the taking of messages, for a driver whose store is at its limit.
	Full bool

	config      Config
	certificate *pb.Certificate
	random      *rand.Rand

	start time.Time
	wall  time.Time
	// now is monotonic and never 0, so that 0 can mean "not set".
	now       time.Duration
	nextSweep time.Duration
	lastDrain time.Duration

	links    []*link
	linkByID map[LinkID]*link
	contacts map[identity.Key]*contact
	// known lists the contacts that a hello is tried against.
	known []*contact

	groups []*Group
	offers []*offer
	ids    idSet

	out        Output
	unsent     []*peer
	stateDirty bool
}

// New returns a core with what the store holds.
func New(config Config, now time.Time) (*Core, error) {
	if config.Sign == nil {
		config.Sign = config.Identity.Sign
	}
	if config.Verify == nil {
		config.Verify = identity.Verify
	}
	if config.Retention == 0 {
		config.Retention = Retention
	}
	c := &Core{
		config: config, random: rand.New(rand.NewPCG(config.Seed, 0)), start: now.Add(-time.Hour),
		linkByID: map[LinkID]*link{}, contacts: map[identity.Key]*contact{},
	}
	c.SetTime(now)
	c.lastDrain = c.now
	state := config.Store.State()
	c.certificate = state.Certificate
	for _, saved := range state.Groups {
		claim, err := roster.Check(saved.Credentials, config.Verify)
		if err == nil {
			err = c.addGroup(claim).load(saved)
		}
		if err != nil {
			return nil, fmt.Errorf("a stored group is damaged: %w", err)
		}
	}
	for _, proof := range state.Offers {
		claim, err := roster.Check(proof, config.Verify)
		if err != nil {
			return nil, fmt.Errorf("a stored invitation is damaged: %w", err)
		}
		c.offers = append(c.offers, &offer{Claim: claim})
	}
	return c, nil
}

// SetTime tells the core the time of the inputs that follow.
func (c *Core) SetTime(now time.Time) { c.wall, c.now = now, now.Sub(c.start) }

// Drain runs the timers that are due and returns all that there is to do. The
// output is good until the next input.
func (c *Core) Drain() Output {
	// A host that was itself stopped has not given its peers time to answer.
	stalled := c.now-c.lastDrain > AnswerWithin
	c.lastDrain = c.now
	if c.now >= c.nextSweep {
		c.nextSweep = c.now + time.Second
		c.ids.expire(c.now)
		c.sweepLinks()
	}
	wake := c.nextSweep
	for _, g := range c.groups {
		if stalled {
			g.excuseSilence()
		}
		if c.now >= g.wake {
			g.maintain()
		}
		g.forwardPresence()
		g.announce()
		wake = min(wake, g.wake)
	}
	for _, p := range c.unsent {
		p.flush()
	}
	c.unsent = c.unsent[:0]
	if c.stateDirty {
		c.saveState()
	}
	out := c.out
	out.Wake = c.wall.Add(wake - c.now)
	c.out = Output{Frames: out.Frames[:0]}
	return out
}

func (c *Core) saveState() {
	state := &pb.State{Certificate: c.certificate}
	for _, offer := range c.offers {
		state.Offers = append(state.Offers, offer.Proof)
	}
	for _, g := range c.groups {
		saved := &pb.GroupState{Credentials: g.claim.Proof, Lacking: slices.Clone(g.keys.lacking)}
		for _, key := range g.keys.held {
			saved.Secrets = append(saved.Secrets, key.Secret)
		}
		state.Groups = append(state.Groups, saved)
	}
	c.config.Store.SaveState(state)
	c.stateDirty = false
}

func (c *Core) emit(event Event) { c.out.Events = append(c.out.Events, event) }

func (c *Core) jitter(upTo time.Duration) time.Duration {
	return time.Duration(c.random.Int64N(int64(upTo)))
}

func (c *Core) unixMilli() uint64 { return uint64(max(c.wall.UnixMilli(), 0)) }

// encode marshals a generated message, which cannot fail.
func encode(message interface{ Marshal() ([]byte, error) }) []byte {
	data, err := message.Marshal()
	if err != nil {
		panic(err)
	}
	return data
}
