// Package chat sets up chat groups on real processes, for the demo, the
// end-to-end tests and the benchmarks. Start with [NewFleet] for hosts that run
// on their own, or [OnNetwork] for a testnet's nodes.
package chat

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/bloomhop/bloomhop/e2e/testnet"
	"github.com/bloomhop/bloomhop/groupchat/chatapi"
	"github.com/bloomhop/bloomhop/internal/ports"
)

// Group is the name of the group that every set-up makes.
const Group = "ops"

const (
	pollInterval = 10 * time.Millisecond
	patience     = time.Minute
)

// Member is a chat host, in a node or on its own.
type Member struct {
	*chatapi.Client
	Name, Home string
	// ID and Card are known once the host has started.
	ID, Card string
}

func newMember(name, home string) *Member {
	return &Member{Client: chatapi.NewClient(home), Name: name, Home: home}
}

// WaitUp waits until the host takes calls.
func (m *Member) WaitUp(ctx context.Context) error {
	return Wait(ctx, func() error {
		identity, err := m.Identity(ctx)
		if err == nil && m.ID == "" {
			m.ID, m.Card = identity.ID, identity.Card
		}
		return err
	})
}

// Host is a "bloomhop chat serve" process.
type Host struct {
	*Member
	*testnet.Process
	addr, binary string
}

// Start starts the host, or starts it again, and waits until it takes calls.
func (h *Host) Start(ctx context.Context) (err error) {
	cmd := exec.Command(h.binary, "chat", "serve", "--home", h.Home, "--listen", h.addr, "--name", h.Name)
	if h.Process, err = testnet.StartProcess(cmd, h.Home+".log"); err != nil {
		return err
	}
	if err := h.WaitUp(ctx); err != nil {
		return errors.Join(fmt.Errorf("start %s: %w", h.Name, err), h.Crash())
	}
	return nil
}

// Fleet is a set of hosts with their homes in a temporary folder.
type Fleet struct {
	Hosts    []*Host
	binary   string
	dir      string
	releases []func()
}

// NewFleet returns an empty fleet. Call Close in the end.
func NewFleet(binary string) (*Fleet, error) {
	dir, err := os.MkdirTemp("", "bloomhop-chat-")
	return &Fleet{binary: binary, dir: dir}, err
}

// Add starts a host that is in no group.
func (f *Fleet) Add(ctx context.Context) (*Host, error) {
	name := fmt.Sprintf("member%d", len(f.Hosts))
	return f.Serve(ctx, newMember(name, filepath.Join(f.dir, name)))
}

// Serve starts a host in a member's home, such as that of a stopped node.
func (f *Fleet) Serve(ctx context.Context, member *Member) (*Host, error) {
	block, err := ports.Reserve()
	if err != nil {
		return nil, err
	}
	host := &Host{Member: member, addr: block.Addr(0), binary: f.binary}
	f.Hosts, f.releases = append(f.Hosts, host), append(f.releases, block.Release)
	return host, host.Start(ctx)
}

// Grow makes a group of size hosts, in which each invites fanout more, and
// waits until all see all online.
func (f *Fleet) Grow(ctx context.Context, size, fanout int) error {
	for i := range size {
		host, err := f.Add(ctx)
		if err != nil {
			return err
		}
		if i == 0 {
			_, err = host.Create(ctx, Group, "")
		} else {
			err = Join(ctx, f.Hosts[(i-1)/fanout].Member, host.Member, false)
		}
		if err != nil {
			return err
		}
	}
	return WaitOnline(ctx, f.Running(), size)
}

// Running returns the members whose process lives.
func (f *Fleet) Running() []*Member {
	var members []*Member
	for _, host := range f.Hosts {
		if host.Process != nil && host.Running() {
			members = append(members, host.Member)
		}
	}
	return members
}

// Close kills the hosts and removes their homes. It reports any that had crashed.
func (f *Fleet) Close() error {
	var errs []error
	for _, host := range f.Hosts {
		if host.Process == nil {
			continue
		}
		if err := host.Crash(); err != nil {
			errs = append(errs, fmt.Errorf("%s %w", host.Name, err))
		}
		host.Kill()
	}
	for _, release := range f.releases {
		release()
	}
	return errors.Join(append(errs, os.RemoveAll(f.dir))...)
}

// Wait polls until check passes, and gives up after a minute with its last error.
func Wait(ctx context.Context, check func() error) error {
	for start := time.Now(); ; {
		err := check()
		if err == nil || ctx.Err() != nil || time.Since(start) > patience {
			return err
		}
		// Slower as it goes on, so that a long wait does not load the hosts.
		time.Sleep(pollInterval + time.Since(start)/50)
	}
}
