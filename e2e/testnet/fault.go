package testnet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// Action is what a Fault does.
type Action string

// The actions. Disconnect cuts every link of the nodes, Partition the links
// between them and the rest, and Heal restores all links. Start brings up a
// killed or late node, which catches up by block sync; StateSync brings up a
// late node from a snapshot.
const (
	Kill       Action = "kill"
	Start      Action = "start"
	StateSync  Action = "state-sync"
	Restart    Action = "restart"
	Pause      Action = "pause"
	Resume     Action = "resume"
	Disconnect Action = "disconnect"
	Partition  Action = "partition"
	Heal       Action = "heal"
)

var actions = []Action{Kill, Start, StateSync, Restart, Pause, Resume, Disconnect, Partition, Heal}

func (a Action) onLinks() bool { return a == Disconnect || a == Partition || a == Heal }

// emptiesNode reports whether the node is, at some time, without its mempool.
func (a Action) emptiesNode() bool { return a == Kill || a == Start || a == StateSync || a == Restart }

// Fault is an action on some nodes, at a time after the warm-up.
type Fault struct {
	At     time.Duration `toml:"at"`
	Action Action        `toml:"action"`
	Nodes  []int         `toml:"nodes"`
}

// Apply carries out the action now.
func (net *Network) Apply(ctx context.Context, action Action, nodes ...int) error {
	if action.onLinks() {
		if net.Manifest.Links.Direct {
			return fmt.Errorf("%q needs links.direct = false", action)
		}
		for _, link := range net.Links {
			from, to := slices.Contains(nodes, link.From.Index), slices.Contains(nodes, link.To.Index)
			if action == Heal {
				link.Heal()
			} else if from != to || from && action == Disconnect {
				link.Cut()
			}
		}
		return nil
	}
	running := net.Running()
	act, ok := map[Action]func(*Node) error{
		Kill: (*Node).Kill, Start: (*Node).Start, Restart: (*Node).Restart, Pause: (*Node).Pause, Resume: (*Node).Resume,
		StateSync: func(n *Node) error {
			if len(running) == 0 {
				return errors.New("no node is running")
			}
			return n.StartByStateSync(ctx, running[0])
		},
	}[action]
	if !ok {
		return fmt.Errorf("no action %q", action)
	}
	_, err := gather(ctx, net.pick(nodes), func(n *Node, _ context.Context) (struct{}, error) { return struct{}{}, act(n) })
	return err
}

func byTime(a, b Fault) int { return cmp.Compare(a.At, b.At) }

func (net *Network) playFaults(ctx context.Context) error {
	start := time.Now()
	for _, fault := range slices.SortedStableFunc(slices.Values(net.Manifest.Faults), byTime) {
		if err := Sleep(ctx, time.Until(start.Add(fault.At))); err != nil {
			return err
		}
		net.report("%s %v", fault.Action, fault.Nodes)
		if err := net.Apply(ctx, fault.Action, fault.Nodes...); err != nil {
			return fmt.Errorf("%s at %s: %w", fault.Action, fault.At, err)
		}
	}
	return nil
}
