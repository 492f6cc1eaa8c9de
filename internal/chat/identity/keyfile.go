package identity

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/cometbft/cometbft/libs/tempfile"
)

const keyPrefix = "bloomhop-chat-key-v1:"

// LoadOrCreate reads the key file at path, or writes a new one. Either way only
// its owner can read it afterwards.
func LoadOrCreate(path string) (*Identity, error) {
	var seed Seed
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		_, _ = rand.Read(seed[:]) // never fails
		return New(seed), tempfile.WriteFileAtomic(path, []byte(keyPrefix+hex.EncodeToString(seed[:])+"\n"), 0o600)
	}
	if err != nil {
		return nil, err
	}
	encoded, ok := strings.CutPrefix(strings.TrimSpace(string(text)), keyPrefix)
	raw, err := hex.DecodeString(encoded)
	if !ok || err != nil || len(raw) != len(seed) {
		return nil, fmt.Errorf("%s is not a chat key: restore it, or move its folder away to start as a new member", path)
	}
	if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o077 != 0 {
		if err := os.Chmod(path, 0o600); err != nil {
			return nil, fmt.Errorf("others can read the chat key: %w", err)
		}
	}
	return New(Seed(raw)), nil
}
