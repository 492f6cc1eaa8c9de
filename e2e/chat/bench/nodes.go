package main

import (
	"context"
	"errors"

	"github.com/bloomhop/bloomhop/e2e/chat"
	"github.com/bloomhop/bloomhop/e2e/testnet"
)

// inNodes is the chat inside the validators of a halted chain, on their own links.
type inNodes struct {
	ctx      context.Context
	net      *testnet.Network
	members  []*chat.Member
	recorder *chat.Recorder
}

func startInNodes(ctx context.Context, o options, recorder *chat.Recorder) (_ system, err error) {
	m := testnet.DefaultManifest()
	m.Nodes, m.Validators, m.Topology, m.Degree = o.members, o.members, testnet.Random, min(m.Degree, o.members-1)
	m.Blocks, m.Links.Direct = false, true
	m.Config = "consensus.peer_gossip_sleep_duration = \"5s\"\ninstrumentation.prometheus = false\n"
	net, err := testnet.New(m, o.bloomhop)
	if err != nil {
		return nil, err
	}
	var chain chat.Chain
	if err = net.Start(ctx); err == nil {
		chain, err = chat.OnNetwork(ctx, net)
	}
	for i := 0; i < o.members && err == nil; i++ {
		err = recorder.Follow(ctx, i, chain.Validators[i])
	}
	if err != nil {
		return nil, errors.Join(err, net.Close())
	}
	return &inNodes{ctx, net, chain.Validators, recorder}, nil
}

func (n *inNodes) send(member int, text string) error {
	_, err := n.members[member].Send(n.ctx, chat.Group, text, false)
	return err
}

func (n *inNodes) copies() (uint64, error) {
	var running []*chat.Member
	for _, node := range n.net.Running() {
		running = append(running, n.members[node.Index])
	}
	copies, _, err := chat.Copies(n.ctx, running)
	return copies, err
}

func (n *inNodes) kill(member int)         { _ = n.net.Nodes[member].Kill() } // fails only if it is dead already
func (n *inNodes) freeze(member int) error { return n.net.Nodes[member].Pause() }
func (n *inNodes) close() error            { return n.net.Close() }

func (n *inNodes) restart(member int) error {
	if err := n.net.Nodes[member].Start(); err != nil {
		return err
	}
	if err := n.members[member].WaitUp(n.ctx); err != nil {
		return err
	}
	return n.recorder.Follow(n.ctx, member, n.members[member])
}
