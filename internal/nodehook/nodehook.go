// Package nodehook adds a reactor to an unmodified CometBFT node, or makes the
// node's Start fail with the reason it cannot be added.
package nodehook

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cometbft/cometbft/libs/service"
	"github.com/cometbft/cometbft/node"
	"github.com/cometbft/cometbft/p2p"
)

// maxChannels is the most channels that CometBFT accepts in a handshake.
const maxChannels = 16

// Refuse makes n.Start return err. A node.Option has no error result, and a
// reactor's own start is skipped on some transports.
func Refuse(n *node.Node, err error) {
	n.BaseService = *service.NewBaseService(n.Logger, "Node", &refusal{Node: n, err: err})
}

type refusal struct {
	*node.Node
	err error
}

func (r *refusal) OnStart() error { return r.err }

// CheckChannel reports why n cannot carry one more channel with this id.
func CheckChannel(n *node.Node, id byte) error {
	// The conversion is for v0.38, where Switch returns a concrete type.
	if _, ok := service.Service(n.Switch()).(*p2p.Switch); !ok {
		return errors.New("the libp2p transport never starts custom reactors: set p2p.libp2p.enabled = false in config.toml")
	}
	info, ok := n.NodeInfo().(p2p.DefaultNodeInfo)
	if !ok {
		return fmt.Errorf("node info of type %T cannot announce a channel", n.NodeInfo())
	}
	if slices.Contains(info.Channels, id) {
		return fmt.Errorf("channel %#x is taken by another reactor", id)
	}
	if len(info.Channels) >= maxChannels {
		return fmt.Errorf("too many channels: the node has %d, which is CometBFT's limit", len(info.Channels))
	}
	return nil
}

// Add registers the reactor under name, in place of any reactor of that name.
func Add(n *node.Node, name string, reactor p2p.Reactor) {
	node.CustomReactors(map[string]p2p.Reactor{name: reactor})(n)
}
