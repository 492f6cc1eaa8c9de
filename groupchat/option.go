// Package groupchat carries validators' chat.
package groupchat

import (
	"context"
	"errors"

	"github.com/cometbft/cometbft/libs/log"
	"github.com/cometbft/cometbft/node"
)

// Option installs the chat in a node, with voting power from CometBFT.
func Option(cfg Config) node.Option { return OptionWithChain(cfg, nil) }

// OptionWithChain is Option for a chain that has validator descriptions.
func OptionWithChain(Config, Chain) node.Option { return func(*node.Node) {} }

// Standalone describes a host that runs with no node.
type Standalone struct {
	// Home is created if it is missing. A stopped node's home keeps that node's
	// chat key, groups and last validator set.
	Home string
	// Listen is a HOST:PORT. Port 0 picks a free one, and empty only dials.
	Listen string
	// RPC is an optional URL of a node's RPC to read voting power from. Without
	// it the host uses the set it remembers, or else config/genesis.json.
	RPC    string
	Config Config
	// Logger may be nil.
	Logger log.Logger
	// Ready, if set, is called with the host's contact card once it takes calls.
	Ready func(card string)
}

// Serve runs a standalone host until ctx ends, and then returns nil.
func Serve(context.Context, Standalone) error { return errors.ErrUnsupported }

// Certify signs, with the priv_validator_key.json at keyFile, that the owner of
// card speaks for that validator. It needs no host and no network. Give the
// one-line result to chatapi.Client.SetCertificate.
func Certify(keyFile, card string) (string, error) { return "", errors.ErrUnsupported }
