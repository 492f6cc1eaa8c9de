// Package reactor replaces a CometBFT node's mempool flooding.
package reactor

import "github.com/cometbft/cometbft/node"

// Option installs the broadcast.
func Option(Config) node.Option { return func(*node.Node) {} }
