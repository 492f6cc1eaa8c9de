package identity_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/cometbft/cometbft/crypto"
	"github.com/cometbft/cometbft/crypto/ed25519"
	"github.com/cometbft/cometbft/crypto/secp256k1"
	"github.com/stretchr/testify/require"

	"github.com/bloomhop/bloomhop/internal/chat/identity"
)

var (
	ann, bob = identity.New(identity.Seed{1}), identity.New(identity.Seed{2})
	annsCard = identity.Card{Key: ann.Key, Box: ann.Box, Name: "Änn 安", Address: "[2001:db8::1]:26680"}
)

func TestCardSurvivesWrappingAndCatchesTypos(t *testing.T) {
	line := annsCard.String()
	card, err := identity.ParseCard(" " + line[:60] + "\r\n  " + line[60:] + "\n")
	require.NoError(t, err)
	require.Equal(t, annsCard, card)
	for _, bad := range []string{"", "ann", line[:len(line)-4], line[:20] + line[21:22] + line[20:21] + line[22:]} {
		_, err := identity.ParseCard(bad)
		require.ErrorContains(t, err, "not a contact card")
	}
	card.Name = "two\nlines"
	_, err = identity.ParseCard(card.String())
	require.ErrorContains(t, err, "one line")
}

func TestOnlyTheOwnerUnwraps(t *testing.T) {
	sealed, err := identity.Wrap(ann.Box, []byte("secret"))
	require.NoError(t, err)
	secret, err := ann.Unwrap(sealed)
	require.NoError(t, err)
	require.Equal(t, "secret", string(secret))
	_, err = bob.Unwrap(sealed)
	require.Error(t, err)
}

type recordingKey struct {
	crypto.PrivKey
	signed []byte
}

func (k *recordingKey) Sign(message []byte) ([]byte, error) {
	k.signed = message
	return k.PrivKey.Sign(message)
}

func TestCertificateTiesOneKeyAndIsNoVote(t *testing.T) {
	for _, consensusKey := range []*recordingKey{{PrivKey: ed25519.GenPrivKey()}, {PrivKey: secp256k1.GenPrivKey()}} {
		line, err := identity.Certify(consensusKey, ann.Key)
		require.NoError(t, err)
		require.Zero(t, consensusKey.signed[0], "a vote starts with its length")
		certificate, err := identity.ParseCertificate(line)
		require.NoError(t, err)
		address, err := identity.Certifier(certificate, ann.Key)
		require.NoError(t, err)
		require.Equal(t, consensusKey.PubKey().Address(), address)
		_, err = identity.Certifier(certificate, bob.Key)
		require.Error(t, err)
	}
}

func TestKeyFileIsOwnerOnlyAndNeverReplaced(t *testing.T) {
	path := filepath.Join(t.TempDir(), "key")
	made, err := identity.LoadOrCreate(path)
	require.NoError(t, err)
	for range 2 {
		info, err := os.Stat(path)
		require.NoError(t, err)
		require.Equal(t, fs.FileMode(0o600), info.Mode().Perm())
		require.NoError(t, os.Chmod(path, 0o644))
		loaded, err := identity.LoadOrCreate(path)
		require.NoError(t, err)
		require.Equal(t, made.Key, loaded.Key)
	}
	require.NoError(t, os.WriteFile(path, []byte("damaged"), 0o600))
	_, err = identity.LoadOrCreate(path)
	require.ErrorContains(t, err, "not a chat key")
}

func FuzzLines(f *testing.F) {
	certificate, err := identity.Certify(ed25519.GenPrivKeyFromSecret(nil), ann.Key)
	require.NoError(f, err)
	for _, line := range []string{annsCard.String(), certificate, "id@example.org:26656/chain-1"} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		if card, err := identity.ParseCard(line); err == nil {
			again, err := identity.ParseCard(card.String())
			require.NoError(t, err)
			require.Equal(t, card, again)
		}
		if address, err := identity.ParseAddress(line); err == nil {
			require.Equal(t, line, address.String())
		}
		if certificate, err := identity.ParseCertificate(line); err == nil {
			_, err := identity.Certifier(certificate, bob.Key)
			require.Error(t, err)
		}
	})
}
