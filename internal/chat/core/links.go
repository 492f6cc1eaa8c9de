package core

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/bloomhop/bloomhop/internal/chat/identity"
	"github.com/bloomhop/bloomhop/internal/chat/roster"
	pb "github.com/bloomhop/bloomhop/proto/bloomhop/groupchat/v1"
)

// LinkID is the driver's name for a link. It is never used twice.
type LinkID uint64

// Link describes an encrypted connection to another host.
type Link struct {
	ID LinkID
	// Local and Remote name the two ends in a way that the transport has
	// authenticated, so that a hello is good on no other link.
	Local, Remote string
	// Direct links carry only the chat, which may close them. The others are a node's.
	Direct bool
	Dialed bool
}

type link struct {
	Link
	opened  time.Duration
	hello   *pb.Hello
	contact *contact
	// introduced is set once this host has shown its key on the link.
	introduced bool
	allowance  allowance
}

// contact is a chat key and the ways to reach it.
type contact struct {
	key   identity.Key
	known bool
	// links has the one to send on last.
	links []*link
	// dialing is when the dial in flight began.
	dialing time.Duration
	redial  backoff
	// needed is when a link to it was last of use.
	needed time.Duration
}

func (k *contact) linked() bool { return len(k.links) > 0 }

// LinkUp adds a link.
func (c *Core) LinkUp(description Link) {
	l := &link{Link: description, opened: c.now}
	c.links = append(c.links, l)
	c.linkByID[l.ID] = l
	tag := helloTag(c.config.Identity.Key, l.Local, l.Remote)
	hello := &pb.Hello{Version: wireVersion, Tag: tag[:], Signature: c.config.Sign(tag)}
	c.sendBare(l, &pb.Part{Part: &pb.Part_Hello{Hello: hello}})
	if l.Direct && len(c.links) > maxStrangers {
		c.limitStrangers()
	}
}

// helloTag can be computed only by those who know key. A fingerprint, which may
// be public on the chain, is not enough.
func helloTag(key identity.Key, from, to string) roster.Hash {
	input := append(append(make([]byte, 0, 192), "bloomhop chat hello v1"...), key[:]...)
	input = append(append(append(input, byte(len(from))), from...), to...)
	return sha256.Sum256(input)
}

func (c *Core) sendBare(l *link, part *pb.Part) {
	c.out.Frames = append(c.out.Frames, Frame{Link: l.ID, Data: encodePart(part)})
}

// encodePart returns a frame of one part. Such frames can be joined end to end.
func encodePart(part *pb.Part) []byte { return encode(&pb.Frame{Parts: []*pb.Part{part}}) }

// LinkDown removes a link, if the core still has it.
func (c *Core) LinkDown(id LinkID) {
	l := c.linkByID[id]
	if l == nil {
		return
	}
	delete(c.linkByID, id)
	c.links = without(c.links, l)
	k := l.contact
	if k == nil {
		return
	}
	inUse := k.links[len(k.links)-1] == l
	k.links = without(k.links, l)
	if inUse {
		for _, g := range c.groups {
			g.linkChanged(k)
		}
	}
	if !k.linked() && !k.known {
		delete(c.contacts, k.key)
	}
}

func without[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(list, func(other T) bool { return other == item })
}

func (c *Core) closeLink(l *link) {
	if l.Direct {
		c.out.Closes = append(c.out.Closes, l.ID)
		c.LinkDown(l.ID)
	}
}

// Receive handles a frame, and keeps no reference to data. An error means that
// the frame was malformed or forged, which no honest host's is.
func (c *Core) Receive(id LinkID, data []byte) error {
	l := c.linkByID[id]
	if l == nil {
		return nil
	}
	if len(data) > MaxFrame {
		return fmt.Errorf("a frame of %d bytes is over the limit of %d", len(data), MaxFrame)
	}
	var frame pb.Frame
	if err := frame.Unmarshal(data); err != nil {
		return err
	}
	for _, part := range frame.Parts {
		if err := c.receivePart(l, roster.GroupID(frame.Group), part); err != nil {
			return err
		}
	}
	return nil
}

func (c *Core) receivePart(l *link, group roster.GroupID, part *pb.Part) error {
	if c.linkByID[l.ID] == nil {
		return nil
	}
	switch part := part.Part.(type) {
	case *pb.Part_Hello:
		return c.receiveHello(l, part.Hello)
	case *pb.Part_Intro:
		if l.contact == nil && (len(part.Intro) != len(identity.Key{}) || !c.recognise(l, identity.Key(part.Intro))) {
			return errors.New("an intro does not fit the link's hello")
		}
		return nil
	}
	if l.contact == nil {
		return errors.New("a frame came before the sender's key")
	}
	if proof := part.GetOffer(); proof != nil {
		return c.receiveOffer(l, proof)
	}
	if g := c.Group(group); g != nil {
		return g.receive(g.peerFor(l.contact), part)
	}
	return nil
}

func (c *Core) receiveHello(l *link, hello *pb.Hello) error {
	switch {
	case hello.Version != wireVersion:
		return fmt.Errorf("the peer speaks version %d of the chat protocol, and this host %d", hello.Version, wireVersion)
	case l.hello != nil:
		return errors.New("a second hello")
	}
	l.hello = hello
	for _, k := range c.known {
		if c.recognise(l, k.key) {
			break
		}
	}
	return nil
}

// recognise ties a link to key, if that is whose hello it carried.
func (c *Core) recognise(l *link, key identity.Key) bool {
	tag := helloTag(key, l.Remote, l.Local)
	if key == c.config.Identity.Key || !bytes.Equal(tag[:], l.hello.GetTag()) || !c.config.Verify(key, tag, l.hello.Signature) {
		return false
	}
	k := c.contactFor(key)
	if len(k.links) >= maxLinksPerKey {
		defer c.closeLink(k.links[0])
	}
	l.contact, k.links, k.dialing, k.needed = k, append(k.links, l), 0, c.now
	k.redial.gap = 0
	if len(k.links) == 1 {
		for _, g := range c.groups {
			g.linkChanged(k)
		}
	}
	return true
}

func (c *Core) contactFor(key identity.Key) *contact {
	k := c.contacts[key]
	if k == nil {
		k = &contact{key: key}
		c.contacts[key] = k
	}
	return k
}

// know returns the contact for a key that hellos are from now on tried against.
func (c *Core) know(key identity.Key) *contact {
	k := c.contactFor(key)
	if k.known {
		return k
	}
	k.known = true
	c.known = append(c.known, k)
	for _, l := range slices.Clone(c.links) {
		if l.contact == nil && l.hello != nil {
			c.recognise(l, key)
		}
	}
	return k
}

// dial asks for a link to k unless it has one, is being dialed, or failed lately.
func (c *Core) dial(k *contact, address string, longestGap time.Duration) bool {
	if k.linked() || address == "" || c.isDialing(k) || !k.redial.ready(c.now) {
		return false
	}
	k.dialing = c.now
	k.redial.delay(c.now, 500*time.Millisecond, longestGap)
	c.out.Dials = append(c.out.Dials, Dial{Key: k.key, Address: address})
	return true
}

func (c *Core) isDialing(k *contact) bool { return k.dialing != 0 && c.now-k.dialing < dialTimeout }

// DialFailed says that a dial gave no link.
func (c *Core) DialFailed(key identity.Key) {
	if k := c.contacts[key]; k != nil {
		k.dialing = 0
		k.redial.until = c.now + k.redial.gap
	}
	for _, g := range c.groups {
		if g.tree.parent == nil {
			g.wakeIn(0)
		}
	}
}

// sweepLinks keeps the configured peers linked, and closes dialed links that are of no more use.
func (c *Core) sweepLinks() {
	for _, card := range c.config.Peers {
		k := c.know(card.Key)
		k.needed = c.now
		c.dial(k, card.Address, 5*time.Second)
	}
	for i := len(c.links) - 1; i >= 0; i-- {
		l := c.links[i]
		if l.Dialed && c.now-l.opened > idleLink && (l.contact == nil || c.now-l.contact.needed > idleLink) {
			c.closeLink(l)
		}
	}
}

func (c *Core) limitStrangers() {
	strangers := slices.DeleteFunc(slices.Clone(c.links), func(l *link) bool {
		return !l.Direct || l.Dialed || l.contact != nil && l.contact.known
	})
	if len(strangers) > maxStrangers {
		c.closeLink(strangers[0])
	}
}

// afford charges a link for work that its peer asks for.
func (c *Core) afford(l *link, operations int) bool {
	ok := l.allowance.spend(c.now, operations)
	if !ok {
		c.Counters.Refused++
	}
	return ok
}
