package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"

	"github.com/bloomhop/bloomhop/e2e/chat"
)

// system is a running group, whose members are numbered from 0 and tell a
// recorder of each message that they show.
type system interface {
	send(member int, text string) error
	// copies sums the messages that all members have received, duplicates included.
	copies() (uint64, error)
	kill(member int)
	freeze(member int) error
	restart(member int) error
	close() error
}

func startSystem(ctx context.Context, name string, o options, recorder *chat.Recorder) (system, error) {
	switch name {
	case "bloomhop":
		return startBloomhop(ctx, o, recorder)
	case "in-nodes":
		return startInNodes(ctx, o, recorder)
	case "serf", "gossipsub":
		return startPeers(ctx, name, o, recorder)
	}
	return nil, fmt.Errorf("no system %q: there are bloomhop, in-nodes, serf and gossipsub", name)
}

// inviteFanout gives 30 members a tree three links deep.
const inviteFanout = 3

type bloomhop struct {
	ctx      context.Context
	fleet    *chat.Fleet
	recorder *chat.Recorder
}

func startBloomhop(ctx context.Context, o options, recorder *chat.Recorder) (system, error) {
	fleet, err := chat.NewFleet(o.bloomhop)
	if err != nil {
		return nil, err
	}
	err = fleet.Grow(ctx, o.members, inviteFanout)
	for i := 0; i < o.members && err == nil; i++ {
		err = recorder.Follow(ctx, i, fleet.Hosts[i].Member)
	}
	if err != nil {
		return nil, errors.Join(err, fleet.Close())
	}
	return &bloomhop{ctx, fleet, recorder}, nil
}

func (b *bloomhop) send(member int, text string) error {
	_, err := b.fleet.Hosts[member].Send(b.ctx, chat.Group, text, false)
	return err
}

func (b *bloomhop) copies() (uint64, error) {
	copies, _, err := chat.Copies(b.ctx, b.fleet.Running())
	return copies, err
}

func (b *bloomhop) kill(member int)         { b.fleet.Hosts[member].Kill() }
func (b *bloomhop) freeze(member int) error { return b.fleet.Hosts[member].Signal(syscall.SIGSTOP) }
func (b *bloomhop) close() error            { return b.fleet.Close() }

func (b *bloomhop) restart(member int) error {
	host := b.fleet.Hosts[member]
	if err := host.Start(b.ctx); err != nil {
		return err
	}
	return b.recorder.Follow(b.ctx, member, host.Member)
}

// firstPeerPort is free, since the benchmark has a network namespace to itself.
const firstPeerPort = 7000

// peers is a group of chatpeers processes.
type peers struct {
	ctx          context.Context
	name, binary string
	recorder     *chat.Recorder
	members      []*peer
}

type peer struct {
	cmd      *exec.Cmd
	requests io.Writer
	replies  chan string
}

func startPeers(ctx context.Context, name string, o options, recorder *chat.Recorder) (system, error) {
	p := &peers{ctx: ctx, name: name, binary: o.chatpeers, recorder: recorder, members: make([]*peer, o.members)}
	for i := range o.members {
		if err := p.restart(i); err != nil {
			return nil, errors.Join(err, p.close())
		}
	}
	return p, nil
}

func (p *peers) restart(member int) error {
	args := []string{p.name, strconv.Itoa(firstPeerPort + member)}
	for i, other := range p.members {
		if other != nil {
			args = append(args, strconv.Itoa(firstPeerPort+i))
		}
	}
	cmd := exec.CommandContext(p.ctx, p.binary, args...)
	cmd.Stderr = os.Stderr
	requests, inErr := cmd.StdinPipe()
	output, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	replies := make(chan string, 1)
	p.members[member] = &peer{cmd, requests, replies}
	go func() {
		defer close(replies)
		for lines := bufio.NewScanner(output); lines.Scan(); {
			if text, ok := strings.CutPrefix(lines.Text(), "got "); ok {
				p.recorder.Shown(member, text)
			} else {
				replies <- lines.Text()
			}
		}
	}()
	if <-replies != "ready" {
		return fmt.Errorf("%s member %d did not start", p.name, member)
	}
	return nil
}

func (p *peers) send(member int, text string) error {
	_, err := fmt.Fprintln(p.members[member].requests, "send", text)
	return err
}

func (p *peers) copies() (total uint64, err error) {
	for _, member := range p.members {
		if _, err := fmt.Fprintln(member.requests, "copies"); err != nil {
			return 0, err
		}
		var copies uint64
		if _, err := fmt.Sscanf(<-member.replies, "copies %d", &copies); err != nil {
			return 0, err
		}
		total += copies
	}
	return total, nil
}

func (p *peers) kill(member int) {
	if victim := p.members[member]; victim != nil {
		_ = victim.cmd.Process.Kill()
		_ = victim.cmd.Wait() // reports the kill
		p.members[member] = nil
	}
}

func (p *peers) freeze(member int) error {
	return p.members[member].cmd.Process.Signal(syscall.SIGSTOP)
}

func (p *peers) close() error {
	for i := range p.members {
		p.kill(i)
	}
	return nil
}
