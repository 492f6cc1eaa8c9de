// Package identity holds a member's keys, its contact card, and the
// certificate that ties it to a validator.
package identity

import (
	"crypto/ecdh"
	"crypto/hpke"
	"crypto/sha256"
	"encoding/hex"

	"github.com/cometbft/cometbft/crypto/ed25519"
)

// Key is a member's public signing key.
type Key [ed25519.PubKeySize]byte

// Fingerprint is the id by which people know a key.
func (k Key) Fingerprint() string {
	sum := sha256.Sum256(append([]byte("bloomhop chat fingerprint v1"), k[:]...))
	return hex.EncodeToString(sum[:16])
}

// ChainTagPrefix comes before a fingerprint in a validator's description.
const ChainTagPrefix = "bloomhop:"

// Verify reports whether signature is key's over digest. CometBFT's verifier
// caches expanded keys, and a group has few.
func Verify(key Key, digest [sha256.Size]byte, signature []byte) bool {
	return ed25519.PubKey(key[:]).VerifySignature(digest[:], signature)
}

// Seed is the one secret from which a member's keys derive.
type Seed [32]byte

// Identity is a member's private keys.
type Identity struct {
	Key Key
	// Box is the public key to which content keys are wrapped.
	Box [32]byte

	sign ed25519.PrivKey
	box  hpke.PrivateKey
}

var kem = hpke.DHKEM(ecdh.X25519())

// New derives an identity.
func New(seed Seed) *Identity {
	boxSeed := sha256.Sum256(append([]byte("bloomhop chat box key v1"), seed[:]...))
	box, err := kem.DeriveKeyPair(boxSeed[:])
	if err != nil {
		panic(err) // any 32 bytes are an X25519 key
	}
	sign := ed25519.GenPrivKeyFromSecret(append([]byte("bloomhop chat signing key v1"), seed[:]...))
	return &Identity{Key: Key(sign.PubKey().Bytes()), Box: [32]byte(box.PublicKey().Bytes()), sign: sign, box: box}
}

// Sign signs a digest, whose input must start with a domain tag.
func (id *Identity) Sign(digest [sha256.Size]byte) []byte {
	signature, _ := id.sign.Sign(digest[:]) // Ed25519 has no way to fail
	return signature
}

const wrapInfo = "bloomhop chat content key v1"

// Wrap encrypts a secret so that only the owner of box can read it.
func Wrap(box [32]byte, secret []byte) ([]byte, error) {
	public, err := kem.NewPublicKey(box[:])
	if err != nil {
		return nil, err
	}
	return hpke.Seal(public, hpke.HKDFSHA256(), hpke.ChaCha20Poly1305(), []byte(wrapInfo), secret)
}

// Unwrap undoes Wrap.
func (id *Identity) Unwrap(sealed []byte) ([]byte, error) {
	return hpke.Open(id.box, hpke.HKDFSHA256(), hpke.ChaCha20Poly1305(), []byte(wrapInfo), sealed)
}
