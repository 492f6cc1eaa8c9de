package sim

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/bloomhop/bloomhop/internal/chat/core"
	"github.com/bloomhop/bloomhop/internal/chat/identity"
	"github.com/bloomhop/bloomhop/internal/chat/roster"
	"github.com/bloomhop/bloomhop/internal/chat/store"
	pb "github.com/bloomhop/bloomhop/proto/bloomhop/groupchat/v1"
)

// Kind is how a host gets its links.
type Kind int

// The kinds of host.
const (
	// Standalone hosts have an address and dial.
	Standalone Kind = iota
	// Laptop hosts dial and have no address.
	Laptop
	// Node hosts have only their wires.
	Node
)

// Host is one simulated process and its disk.
type Host struct {
	Index    int
	Name     string
	Kind     Kind
	Identity *identity.Identity
	Disk     *Disk
	// Skew is the error of the host's clock. Change it only while the host is stopped.
	Skew time.Duration
	// Core is nil while the host is stopped.
	Core *core.Core
	// OnEvent, if set, hears the core's events.
	OnEvent func(core.Event)

	world       *World
	wires       []*Host
	ends        []*end
	endByID     map[core.LinkID]*end
	side        int
	paused      bool
	wakeAt      time.Duration
	committedAt time.Duration
}

// Add starts a new host.
func (w *World) Add(kind Kind) *Host {
	seed := sha256.Sum256(fmt.Append(nil, w.seed, len(w.Hosts)))
	h := w.add(kind, identity.New(seed), NewDisk())
	h.Start()
	return h
}

func (w *World) add(kind Kind, id *identity.Identity, disk *Disk) *Host {
	index := len(w.Hosts)
	h := &Host{Index: index, Name: fmt.Sprintf("host%d", index), Kind: kind, Identity: id, Disk: disk, world: w, endByID: map[core.LinkID]*end{}}
	w.Hosts, w.byAddress[h.address()] = append(w.Hosts, h), h
	return h
}

func (h *Host) address() string { return h.Name + ".test:26680" }

// Card returns the host's contact card.
func (h *Host) Card() identity.Card {
	card := identity.Card{Key: h.Identity.Key, Box: h.Identity.Box, Name: h.Name}
	if h.Kind == Standalone {
		card.Address = h.address()
	}
	return card
}

// sign notes its signature as valid, which spares the receivers the check.
func (h *Host) sign(digest roster.Hash) []byte {
	signature := h.Identity.Sign(digest)
	h.world.verified[signed{h.Identity.Key, digest, [64]byte(signature)}] = true
	return signature
}

func (h *Host) clock() time.Time { return epoch.Add(h.world.Now + h.Skew) }

// Start starts a stopped host from its disk.
func (h *Host) Start() {
	if h.Core != nil {
		return
	}
	w := h.world
	var err error
	h.Core, err = core.New(core.Config{
		Identity: h.Identity, Name: h.Name, Address: h.Card().Address, Dial: h.Kind != Node, Stroll: h.Kind != Node,
		Store: h.Disk, Seed: w.Random.Uint64(), Sign: h.sign, Verify: w.verify, Retention: w.Retention,
	}, h.clock())
	must(err)
	h.Do(func() {})
	for _, other := range h.wires {
		w.reconnect(h, other)
	}
}

// Kill stops a host as kill -9 does.
func (h *Host) Kill() {
	h.Core, h.paused, h.wakeAt = nil, false, 0
	h.Disk.crash()
	for len(h.ends) > 0 {
		h.world.close(h.ends[0])
	}
}

// Pause makes a running host silent, with its links up.
func (h *Host) Pause() { h.paused = h.Core != nil }

// Resume undoes Pause.
func (h *Host) Resume() {
	if h.paused {
		h.paused = false
		h.Do(func() {})
		h.world.release()
	}
}

// Running reports whether the host can take a command.
func (h *Host) Running() bool { return h.Core != nil && !h.paused }

// Do gives the core an input, and carries out what follows from it.
func (h *Host) Do(input func()) {
	w, now := h.world, h.clock()
	h.Core.SetTime(now)
	input()
	out := h.Core.Drain()
	if out.Durable || w.Now-h.committedAt >= commitEvery {
		h.Disk.commit()
		h.committedAt = w.Now
	}
	for _, frame := range out.Frames {
		if e := h.endByID[frame.Link]; e != nil {
			w.send(e, frame.Data)
		}
	}
	for _, id := range out.Closes {
		if e := h.endByID[id]; e != nil {
			w.close(e)
		}
	}
	for _, dial := range out.Dials {
		w.dial(h, dial)
	}
	for _, event := range out.Events {
		if h.OnEvent != nil {
			h.OnEvent(event)
		}
	}
	if at := w.Now + max(out.Wake.Sub(now), time.Microsecond); at < h.wakeAt || h.wakeAt <= w.Now {
		h.wakeAt = at
		w.After(at-w.Now, func() {
			if h.wakeAt == at && h.Running() {
				h.Do(func() {})
			}
		})
	}
}

// Group returns the host's first group, or nil.
func (h *Host) Group() *core.Group {
	if h.Core == nil || len(h.Core.Groups()) == 0 {
		return nil
	}
	return h.Core.Groups()[0]
}

// Member reports whether the host runs and holds itself to be a member.
func (h *Host) Member() bool { return h.Group() != nil && h.Group().Standing() == roster.Joined }

// Try runs a command on the host's group.
func (h *Host) Try(command func(*core.Group) error) (err error) {
	h.Do(func() { err = command(h.Group()) })
	return err
}

// Create founds a group.
func (h *Host) Create() {
	h.Do(func() {
		_, err := h.Core.Create("ops", "the operators")
		must(err)
	})
}

// Invite invites another host.
func (h *Host) Invite(guest *Host, relay bool) error {
	return h.Try(func(g *core.Group) error {
		_, err := g.Invite(guest.Card(), relay)
		return err
	})
}

// Answer accepts or declines, and reports whether there was an invitation.
func (h *Host) Answer(accept bool) bool {
	offers := h.Core.Offers()
	if len(offers) > 0 {
		h.Do(func() {
			_, err := h.Core.Answer(offers[0].Charter.ID, accept)
			must(err)
		})
	}
	return len(offers) > 0
}

// Send writes a message.
func (h *Host) Send(text string) (sent Message, err error) {
	err = h.Try(func(g *core.Group) error {
		stored, err := g.Send(pb.Kind_KIND_UNSPECIFIED, &pb.Content{Text: text})
		sent = Message{Seat: g.Seat().ID, StoredEntry: stored}
		return err
	})
	return sent, err
}

// Message is a message as it is stored.
type Message struct {
	Seat roster.SeatID
	*pb.StoredEntry
}

// Read decrypts a message with the keys that the host holds, whether or not it was sent the message.
func (h *Host) Read(message Message) (text string, ok bool) {
	var body pb.Body
	must(body.Unmarshal(message.Entry.Body))
	content := h.Group().Open(roster.LogID{Seat: message.Seat}, message.Seq, &body)
	return content.GetText(), content != nil
}

// Messages returns the host's history, in the order of the real store's index.
func (h *Host) Messages() []Message {
	g := h.Group()
	var list []Message
	for key, entries := range h.Disk.logs {
		for _, stored := range entries {
			if key.group == g.ID() && !key.log.Control && g.Counts(key.log.Seat, stored.Seq) {
				list = append(list, Message{Seat: key.log.Seat, StoredEntry: stored})
			}
		}
	}
	slices.SortFunc(list, func(a, b Message) int {
		first, second := store.CursorOf(a.Seat, a.StoredEntry), store.CursorOf(b.Seat, b.StoredEntry)
		return bytes.Compare(first[:], second[:])
	})
	return list
}

// History returns the texts of the host's history, with "?" for one that it cannot read.
func (h *Host) History() []string {
	var texts []string
	for _, message := range h.Messages() {
		text, ok := h.Read(message)
		if !ok {
			text = "?"
		}
		texts = append(texts, text)
	}
	return texts
}
