package core_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bloomhop/bloomhop/internal/chat/core"
	"github.com/bloomhop/bloomhop/internal/chat/identity"
	"github.com/bloomhop/bloomhop/internal/chat/roster"
	"github.com/bloomhop/bloomhop/internal/chat/sim"
	pb "github.com/bloomhop/bloomhop/proto/bloomhop/groupchat/v1"
)

// pair is two members on link 1, driven by hand. Whole networks are tested in package sim.
type pair struct {
	tb    testing.TB
	now   time.Time
	cores [2]*core.Core
	// heard are the frames that cores[1] received.
	heard [][]byte
}

func trustAll(identity.Key, roster.Hash, []byte) bool { return true }

func newPair(tb testing.TB, verify roster.Verifier) *pair {
	p := newUnjoinedPair(tb, verify)
	_, err := p.cores[1].Answer(p.group(0).ID(), true)
	require.NoError(tb, err)
	p.run(2 * time.Second)
	require.True(tb, p.group(1).Settled())
	return p
}

// newUnjoinedPair leaves the second host's invitation unanswered.
func newUnjoinedPair(tb testing.TB, verify roster.Verifier) *pair {
	p := &pair{tb: tb, now: time.Unix(1_900_000_000, 0)}
	names := [...]string{"ann", "bob"}
	for i, name := range names {
		var err error
		p.cores[i], err = core.New(core.Config{Identity: identity.New(identity.Seed{byte(i)}), Name: name, Store: sim.NewDisk(), Verify: verify}, p.now)
		require.NoError(tb, err)
		p.cores[i].LinkUp(core.Link{ID: 1, Local: name, Remote: names[1-i]})
	}
	g, err := p.cores[0].Create("ops", "")
	require.NoError(tb, err)
	_, err = g.Invite(p.cores[1].Card(), false)
	require.NoError(tb, err)
	p.run(time.Second)
	return p
}

func (p *pair) group(i int) *core.Group { return p.cores[i].Groups()[0] }

func (p *pair) run(duration time.Duration) {
	for end := p.now.Add(duration); p.now.Before(end); p.now = p.now.Add(50 * time.Millisecond) {
		for i, c := range p.cores {
			c.SetTime(p.now)
			for _, frame := range c.Drain().Frames {
				if i == 0 {
					p.heard = append(p.heard, frame.Data)
				}
				_ = p.cores[1-i].Receive(frame.Link, frame.Data) // a fuzzer may have made the sender's state absurd
			}
		}
	}
}

func (p *pair) write(text string) {
	if _, err := p.group(0).Send(pb.Kind_KIND_UNSPECIFIED, &pb.Content{Text: text}); err != nil {
		p.tb.Fatal(err)
	}
}

func (p *pair) frame(parts ...*pb.Part) []byte {
	data, err := (&pb.Frame{Group: uint64(p.group(0).ID()), Parts: parts}).Marshal()
	require.NoError(p.tb, err)
	return data
}
