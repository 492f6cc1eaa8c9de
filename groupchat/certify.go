package groupchat

import (
	"errors"
	"fmt"
	"os"

	cmtjson "github.com/cometbft/cometbft/libs/json"
	"github.com/cometbft/cometbft/privval"

	"github.com/bloomhop/bloomhop/internal/chat/identity"
)

// Certify signs, with the priv_validator_key.json at keyFile, that the owner of
// card speaks for that validator. It needs no host and no network, and what it
// signs cannot pass for a vote. Give the one-line result to
// chatapi.Client.SetCertificate.
func Certify(keyFile, card string) (string, error) {
	contact, err := identity.ParseCard(card)
	if err != nil {
		return "", err
	}
	raw, err := os.ReadFile(keyFile)
	if err != nil {
		return "", err
	}
	// The decoder's own error could quote the key.
	var key privval.FilePVKey
	if cmtjson.Unmarshal(raw, &key) != nil || key.PrivKey == nil || len(key.PrivKey.Bytes()) < 32 || len(key.Address) == 0 {
		return "", fmt.Errorf("%s is not a priv_validator_key.json", keyFile)
	}
	if key.PrivKey.Type() == "ed25519" && len(key.PrivKey.Bytes()) != 64 {
		return "", errors.New(keyFile + " holds a damaged key")
	}
	return identity.Certify(key.PrivKey, contact.Key)
}
