// Package groupchat is a signed, end-to-end encrypted group chat for
// validators, which goes on while their chain is halted.
//
// Start with [Option], which adds it to a node. [Serve] runs the same chat with
// no node, and package chatapi is the client of either.
package groupchat

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/cometbft/cometbft/node"

	"github.com/bloomhop/bloomhop/internal/chat/host"
	"github.com/bloomhop/bloomhop/internal/chat/identity"
	"github.com/bloomhop/bloomhop/internal/chat/transport"
	"github.com/bloomhop/bloomhop/internal/nodehook"
)

// stopTimeout is the longest that the chat holds up a node's shutdown.
const stopTimeout = 3 * time.Second

// Option installs the chat in a node, on p2p channel 0x6c and with its files in
// the home's chat folder. Wrong settings or a taken channel make the node's Start
// fail. Any later fault stops only the chat.
func Option(cfg Config) node.Option { return OptionWithChain(cfg, nil) }

// OptionWithChain is Option for a chain whose validators have descriptions.
func OptionWithChain(cfg Config, chain Chain) node.Option {
	return func(n *node.Node) {
		if !cfg.Enabled {
			return
		}
		if err := install(n, cfg, chain); err != nil {
			nodehook.Refuse(n, fmt.Errorf("bloomhop chat: %w", err))
		}
	}
}

func install(n *node.Node, cfg Config, chain Chain) error {
	options, err := cfg.options()
	if err != nil {
		return err
	}
	if err := nodehook.CheckChannel(n, transport.Channel); err != nil {
		return err
	}
	self, network := n.NodeInfo().ID(), n.GenesisDoc().ChainID
	if cfg.Advertise != "" {
		options.Address = identity.Address{HostPort: cfg.Advertise, NodeID: string(self), Network: network}.String()
		if _, err := identity.ParseAddress(options.Address); err != nil {
			return fmt.Errorf("chat.advertise: %w", err)
		}
	}
	dialer := &transport.Dialer{Advertised: cfg.Advertise, Resolver: net.DefaultResolver, Node: n.Switch(), Network: network}
	options.Home, options.InNode, options.Name = n.Config().RootDir, true, cmp.Or(cfg.Name, chosenMoniker(n))
	options.Dial, options.DialMembers = dialer.Dial, cfg.Dial
	options.Validators, options.Logger = nodeValidators(n, chain), n.Logger.With("module", "chat")
	dialer.Host = host.New(options)
	nodehook.Add(n, "GROUPCHAT", transport.NewReactor(dialer.Host, self, func() func() { return runBeside(dialer.Host) }))
	return nil
}

// chosenMoniker leaves out CometBFT's default, the host name, which can spell a hidden node's address.
func chosenMoniker(n *node.Node) string {
	if hostname, _ := os.Hostname(); n.Config().Moniker == hostname {
		return ""
	}
	return n.Config().Moniker
}

func runBeside(h *host.Host) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = h.Run(ctx) // a host in a node logs its own faults
	}()
	return func() {
		cancel()
		select {
		case <-done:
		case <-time.After(stopTimeout):
		}
	}
}
