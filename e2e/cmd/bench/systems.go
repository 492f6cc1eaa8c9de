package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cometbft/cometbft/config"

	"github.com/bloomhop/bloomhop/e2e/testnet"
)

// system is a way to spread txs.
type system struct {
	name       string
	stockShare float64
	config     string
	// lossy systems may leave txs out of a mempool. Their app ignores
	// sequences, or one missing tx would hide all that follow it.
	lossy bool
	// warmup, where longer, replaces a suite's.
	warmup time.Duration
	// counterLag is how late the node's byte counters may be.
	counterLag time.Duration
}

var (
	bloomhop = system{name: "bloomhop"}
	flood    = system{name: "flood", stockShare: 1}
	flood4   = system{name: "flood-4", stockShare: 1, lossy: true}
	dog      = system{
		name: "DOG", stockShare: 1, lossy: true, warmup: 90 * time.Second, counterLag: time.Second,
		config: fmt.Sprintf(`proxy_app = "noop" # v2 checks the name; the binary has one app
mempool.dog_protocol_enabled = true
consensus.timeout_commit = "1s"
p2p.flush_throttle_timeout = %q`, config.DefaultP2PConfig().FlushThrottleTimeout),
	}

	peers    = []system{bloomhop, flood, flood4, dog}
	pair     = []system{bloomhop, flood}
	adoption = []system{{name: "25%", stockShare: 0.75}, {name: "50%", stockShare: 0.5}, {name: "75%", stockShare: 0.25}}
	systems  = append(peers, adoption...)
)

func (s system) String() string { return s.name }

func (s system) start(ctx context.Context, net *testnet.Network) error {
	net.CounterLag += s.counterLag
	if s.lossy {
		net.Patience = time.Second
		if net.Manifest.Blocks {
			net.Patience = 4 * time.Second
		}
	}
	for _, node := range net.Nodes {
		// Under load, flooding now and then puts an account's txs into a block out
		// of order. That would end its run before its limit is found.
		node.App.Faults.AnyOrder = s.lossy || s.stockShare == 1 && net.Manifest.Blocks
		if err := node.Configure(s.config); err != nil {
			return err
		}
		if s.name == flood4.name {
			if err := limitGossip(net, node); err != nil {
				return err
			}
		}
	}
	return net.Start(ctx)
}

// limitGossip lets the node gossip to four peers. CometBFT has one limit for
// the peers that a node dials, which here are its persistent ones, and one for
// the rest; 0 would lift a limit.
func limitGossip(net *testnet.Network, node *testnet.Node) error {
	const limit = 4
	var dialed, accepted int
	for _, link := range net.Links {
		if link.From == node {
			dialed++
		} else if link.To == node {
			accepted++
		}
	}
	toDialed := min(dialed, max(limit/2, limit-accepted))
	return node.Configure(fmt.Sprintf(`[mempool]
experimental_max_gossip_connections_to_persistent_peers = %d
experimental_max_gossip_connections_to_non_persistent_peers = %d`, toDialed, limit-toDialed))
}

// failed reports whether err ends a run. A lossy system's loss is a figure.
func (s system) failed(err error) bool {
	return err != nil && (!s.lossy || !errors.Is(err, testnet.ErrLost))
}
