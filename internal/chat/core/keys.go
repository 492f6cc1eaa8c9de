package core

import (
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"time"

	"golang.org/x/crypto/chacha20poly1305"

	"github.com/bloomhop/bloomhop/internal/chat/identity"
	"github.com/bloomhop/bloomhop/internal/chat/roster"
	pb "github.com/bloomhop/bloomhop/proto/bloomhop/groupchat/v1"
)

// A content key carries its basis: the departures that its maker knew of. Two
// rules keep it from those who have gone. An author uses only a key whose basis
// has every departure that the author knows. And a holder passes a key on only
// when it has itself caught up with that basis, and then only to readers.

type contentKey struct {
	*pb.Secret
	id   uint64
	aead cipher.AEAD
}

type keyring struct {
	held []*contentKey
	byID map[uint64]*contentKey
	// current is nil when it must be chosen again.
	current *contentKey
	// lacking are the ids of keys that this host has seen used and does not hold.
	lacking []uint64
	retry   backoff
}

// keyID commits to the key and its basis, so that a grant needs no signature.
func keyID(secret *pb.Secret) uint64 {
	sum := sha256.Sum256(append([]byte("bloomhop chat key id v1"), encode(secret)...))
	return binary.BigEndian.Uint64(sum[:])
}

func (k *keyring) hold(secret *pb.Secret) *contentKey {
	aead, err := chacha20poly1305.NewX(secret.Key)
	if err != nil {
		return nil
	}
	key := &contentKey{Secret: secret, id: keyID(secret), aead: aead}
	if k.byID == nil {
		k.byID = map[uint64]*contentKey{}
	}
	k.held, k.byID[key.id], k.lacking = append(k.held, key), key, without(k.lacking, key.id)
	return key
}

// takeKey keeps a new key if it was wrapped for this host.
func (g *Group) takeKey(announced *pb.NewKey) {
	if announced == nil {
		return
	}
	for _, wrap := range announced.Wraps {
		if roster.SeatID(wrap.Seat) == g.claim.Seat.ID {
			g.unwrap(&pb.Grant{Id: announced.Id, Basis: announced.Basis, Sealed: wrap.Sealed})
			break
		}
	}
	g.needKey(announced.Id)
}

func (g *Group) unwrap(grant *pb.Grant) {
	if g.keys.byID[grant.Id] != nil {
		return
	}
	key, err := g.core.config.Identity.Unwrap(grant.Sealed)
	secret := &pb.Secret{Key: key, Basis: grant.Basis}
	if err != nil || keyID(secret) != grant.Id {
		return
	}
	wasLacking := slices.Contains(g.keys.lacking, grant.Id)
	if g.keys.hold(secret) != nil {
		g.core.stateDirty = true
	}
	if wasLacking {
		g.historyChanged, g.changed, g.keys.retry = true, true, backoff{until: g.core.now + busyTick}
		g.wakeIn(busyTick)
	}
}

func (g *Group) needKey(id uint64) {
	k := &g.keys
	if k.byID[id] != nil || slices.Contains(k.lacking, id) {
		return
	}
	if len(k.lacking) == maxLacking {
		k.lacking = k.lacking[1:]
	}
	k.lacking, g.core.stateDirty = append(k.lacking, id), true
	k.retry = backoff{until: min(k.retry.until, g.core.now+busyTick)}
	g.wakeIn(busyTick)
}

// heldKey returns a key that is safe to write with, or nil.
func (g *Group) heldKey() *contentKey {
	for i := len(g.roster.Keys) - 1; i >= 0 && g.keys.current == nil; i-- {
		made := g.roster.Keys[i]
		key := g.keys.byID[made.Body.GetNewKey().Id]
		// One who has gone could have guessed the basis ahead of time.
		if key != nil && made.By.Standing == roster.Joined && covers(key.Basis, g.roster.Departures) {
			g.keys.current = key
		}
	}
	return g.keys.current
}

func covers(basis, departures []*pb.Mark) bool {
	if len(basis) < len(departures) {
		return false
	}
	known := make(map[pb.Mark]bool, len(basis))
	for _, mark := range basis {
		known[*mark] = true
	}
	return !slices.ContainsFunc(departures, func(mark *pb.Mark) bool { return !known[*mark] })
}

// writingKey returns a key that is safe to write with, and makes one if need be.
func (g *Group) writingKey() (*contentKey, error) {
	if key := g.heldKey(); key != nil {
		return key, nil
	}
	if err := g.checkControlRoom(); err != nil {
		return nil, err
	}
	// With the root's log, whoever has caught up with the basis knows every leader in it.
	basis := append(slices.Clone(g.roster.Departures), &pb.Mark{Seat: uint64(g.ID()), Seq: g.slots[0].counted(true)})
	secret := &pb.Secret{Key: make([]byte, chacha20poly1305.KeySize), Basis: basis}
	_, _ = rand.Read(secret.Key) // never fails
	key := g.keys.hold(secret)
	announced := &pb.NewKey{Id: key.id, Basis: secret.Basis}
	for _, s := range g.members {
		// Readers that do not fit ask for the key, as newcomers do.
		if s == g.me || s.seat.Relay || len(announced.Wraps) == MaxMembers {
			continue
		}
		// A member with a worthless box key locks out only itself.
		if sealed, err := identity.Wrap(s.seat.Box, secret.Key); err == nil {
			announced.Wraps = append(announced.Wraps, &pb.Wrap{Seat: uint64(s.id), Sealed: sealed})
		}
	}
	body := g.stamp()
	body.Change = &pb.Body_NewKey{NewKey: announced}
	g.core.stateDirty = true
	g.write(g.me, true, body)
	return key, nil
}

// nonce is unique even if a restored host uses a sequence number twice.
func nonce(log roster.LogID, seq uint64, body *pb.Body) []byte {
	if log.Control {
		seq |= 1 << 63
	}
	out := binary.BigEndian.AppendUint64(make([]byte, 0, chacha20poly1305.NonceSizeX), uint64(log.Seat))
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(out, seq), body.Time)
}

// seal returns the body of the next entry of one of this host's logs.
func (g *Group) seal(control bool, content *pb.Content) (*pb.Body, error) {
	key, err := g.writingKey()
	if err != nil {
		return nil, err
	}
	body := g.stamp()
	body.Key = key.id
	body.Sealed = key.aead.Seal(nil, nonce(roster.LogID{Seat: g.me.id, Control: control}, g.me.log(control).head.Seq+1, body), encode(content), nil)
	return body, nil
}

// Open decrypts an entry's content. It returns nil if it cannot, and then asks
// for the key, which made-up ones may have pushed off the list.
func (g *Group) Open(log roster.LogID, seq uint64, body *pb.Body) *pb.Content {
	key := g.keys.byID[body.Key]
	if key == nil {
		g.needKey(body.Key)
		return nil
	}
	content := new(pb.Content)
	plain, err := key.aead.Open(nil, nonce(log, seq, body), body.Sealed, nil)
	if err != nil || content.Unmarshal(plain) != nil {
		return nil
	}
	return content
}

func (g *Group) askForKeys() {
	c, k := g.core, &g.keys
	// A relay keeps the list too, in case it is later invited as a reader.
	if len(k.lacking) == 0 || g.me.seat.Relay || len(g.tree.edges) == 0 || !k.retry.ready(c.now) {
		return
	}
	k.retry.delay(c.now, stagger, 8*time.Second)
	// Half are the newest and half drawn by lot, so that keys which no one holds cannot crowd out the rest.
	ids := slices.Clone(k.lacking)
	older := ids[:max(len(ids)-maxKeysAsked/2, 0)]
	c.random.Shuffle(len(older), func(i, j int) { older[i], older[j] = older[j], older[i] })
	g.query(&pb.Query{Keys: ids[max(len(ids)-maxKeysAsked, 0):]})
}

// grant wraps a key for a reader, or returns nil if it may not or cannot.
func (g *Group) grant(id uint64, reader *slot) *pb.Grant {
	key := g.keys.byID[id]
	if key == nil || reader.seat.Relay {
		return nil
	}
	for _, mark := range key.Basis {
		// A seat that the roster lacks is no leader's, so its departure is only its own.
		s := g.slotByID[roster.SeatID(mark.Seat)]
		if s != nil && s.seat != nil && s.counted(true) < min(mark.Seq, s.seat.Limit(true)) {
			return nil
		}
	}
	sealed, err := identity.Wrap(reader.seat.Box, key.Key)
	if err != nil {
		return nil
	}
	return &pb.Grant{Id: id, Basis: key.Basis, Sealed: sealed}
}
