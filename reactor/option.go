// Package reactor replaces a CometBFT node's mempool flooding with a broadcast
// that delivers about one copy of each tx to each node.
//
// Start at Option, which is all the wiring there is:
//
//	node.NewNode(..., reactor.Option(reactor.DefaultConfig()))
//
// Peers without the plugin are still flooded. ReadStatus asks a running node
// how the broadcast is doing.
package reactor

import (
	"errors"
	"fmt"

	"github.com/cometbft/cometbft/config"
	"github.com/cometbft/cometbft/libs/service"
	"github.com/cometbft/cometbft/node"
	"github.com/cometbft/cometbft/p2p"

	"github.com/bloomhop/bloomhop/internal/nodehook"
)

// Channel is the p2p channel of the broadcast.
const Channel byte = 0x3b

// name is the stock reactor's, under which CometBFT looks for its replacement.
const name = "MEMPOOL"

// Option installs the broadcast in a node. If it cannot work there, the node's
// Start returns an error that says why.
func Option(cfg Config) node.Option {
	return func(n *node.Node) {
		if !cfg.Enabled || n.Config().Mempool.Type == config.MempoolTypeNop {
			return
		}
		if err := install(n, cfg); err != nil {
			nodehook.Refuse(n, fmt.Errorf("bloomhop broadcast: %w", err))
		}
	}
}

func install(n *node.Node, cfg Config) error {
	if err := cfg.Validate(); err != nil {
		return err
	}
	if err := nodehook.CheckChannel(n, Channel); err != nil {
		return err
	}
	if service.Service(n.Switch()).(*p2p.Switch).Reactors()[name] != n.MempoolReactor() {
		return errors.New("another option has replaced the mempool reactor")
	}
	r := newReactor(n)
	nodehook.Add(n, name, r)
	return r.attach(cfg)
}
