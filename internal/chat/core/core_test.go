package core_test

import (
	"strings"
	"testing"
	"testing/cryptotest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bloomhop/bloomhop/groupchat/chatapi"
	"github.com/bloomhop/bloomhop/internal/chat/core"
	"github.com/bloomhop/bloomhop/internal/chat/identity"
	"github.com/bloomhop/bloomhop/internal/chat/roster"
	"github.com/bloomhop/bloomhop/internal/chat/sim"
	pb "github.com/bloomhop/bloomhop/proto/bloomhop/groupchat/v1"
)

func TestAPIStatesTheLimitsThatHold(t *testing.T) {
	require.Equal(t, core.MaxText, chatapi.MaxText)
	require.Equal(t, identity.MaxName, chatapi.MaxName)
	p := newPair(t, nil)
	longest := &pb.Content{Text: strings.Repeat("x", core.MaxText), BinaryHash: strings.Repeat("f", 200), Height: 1 << 62}
	_, err := p.group(0).Send(pb.Kind_KIND_ROLL_CALL, longest)
	require.NoError(t, err)
	p.run(time.Second)
	require.Equal(t, 1, p.group(1).Messages())
	_, err = p.group(0).Send(pb.Kind_KIND_UNSPECIFIED, &pb.Content{Text: longest.Text + "x"})
	require.ErrorContains(t, err, "16385 bytes")
}

func TestOwnEntryIsDurableBeforeItIsSent(t *testing.T) {
	p := newPair(t, nil)
	p.write("hello")
	out := p.cores[0].Drain()
	require.True(t, out.Durable)
	require.Len(t, out.Frames, 1)
	require.NoError(t, p.cores[1].Receive(1, out.Frames[0].Data))
	out = p.cores[1].Drain()
	require.False(t, out.Durable)
	require.Empty(t, out.Frames, "a message is not acknowledged")
}

func TestMalformedFramesAreRejected(t *testing.T) {
	p := newPair(t, nil)
	root := uint64(p.group(0).ID())
	junk := []*pb.Entry{{Body: []byte("junk"), Signature: make([]byte, 64)}}
	for name, frame := range map[string][]byte{
		"not protobuf":    {0xff, 0xff},
		"too long":        make([]byte, core.MaxFrame+1),
		"second hello":    p.frame(&pb.Part{Part: &pb.Part_Hello{Hello: &pb.Hello{Version: 1}}}),
		"another version": p.frame(&pb.Part{Part: &pb.Part_Hello{Hello: &pb.Hello{Version: 2}}}),
		"empty run":       p.frame(&pb.Part{Part: &pb.Part_Run{Run: &pb.Run{Seat: root}}}),
		"forged run":      p.frame(&pb.Part{Part: &pb.Part_Run{Run: &pb.Run{Seat: root, Anchor: &pb.Anchor{}, Entries: junk}}}),
		"ragged heads":    p.frame(&pb.Part{Part: &pb.Part_Have{Have: &pb.Heads{Seats: []uint64{1}}}}),
		"forged presence": p.frame(&pb.Part{Part: &pb.Part_Presence{Presence: &pb.Presence{Seat: root, Version: 1 << 60}}}),
		"pathless query":  p.frame(&pb.Part{Part: &pb.Part_Query{Query: &pb.Query{}}}),
		"empty offer":     p.frame(&pb.Part{Part: &pb.Part_Offer{Offer: &pb.Credentials{}}}),
	} {
		require.Error(t, p.cores[1].Receive(1, frame), name)
	}
	p.write("still fine")
	p.run(time.Second)
	require.Equal(t, 1, p.group(1).Messages())
}

func TestPaddedEntriesNeverMakeAFrameOverTheLimit(t *testing.T) {
	p := newPair(t, trustAll)
	// The root's forged log invites a puppet that invites the third host, each with 70 KB of padding.
	guest := identity.New(identity.Seed{9})
	g, inviter := p.group(1), p.group(1).ID()
	add := func(body *pb.Body) roster.SeatID {
		encoded, err := body.Marshal()
		require.NoError(t, err)
		run := &pb.Run{Seat: uint64(inviter), Control: true, After: uint64(len(g.Roster().Log(inviter))), Entries: []*pb.Entry{{Body: encoded}}}
		require.NoError(t, p.cores[1].Receive(1, p.frame(&pb.Part{Part: &pb.Part_Run{Run: run}})))
		return roster.SeatOf(g.Roster().Log(inviter)[run.After].End.Hash)
	}
	invite := func(key identity.Key) *pb.Body {
		card := identity.Card{Key: key, Name: "guest"}.Proto()
		return &pb.Body{Sealed: make([]byte, 70_000), Change: &pb.Body_Invite{Invite: &pb.Invite{Card: card}}}
	}
	inviter = add(invite(identity.Key{7}))
	add(&pb.Body{Change: &pb.Body_Join{Join: &pb.Profile{Name: "puppet"}}})
	add(invite(guest.Key))

	third, err := core.New(core.Config{Identity: guest, Name: "guest", Store: sim.NewDisk()}, p.now)
	require.NoError(t, err)
	third.LinkUp(core.Link{ID: 2, Local: "guest", Remote: "bob"})
	p.cores[1].LinkUp(core.Link{ID: 2, Local: "bob", Remote: "guest"})
	require.NoError(t, p.cores[1].Receive(2, third.Drain().Frames[0].Data))
	for range 2 { // the first takes in the new seats
		for _, frame := range p.cores[1].Drain().Frames {
			require.LessOrEqual(t, len(frame.Data), core.MaxFrame)
		}
	}
	require.True(t, g.Offered(g.Invitees()[0]), "it did try")
}

func TestMadeUpKeysHideNoMessageFromANewcomer(t *testing.T) {
	p := newUnjoinedPair(t, trustAll)
	p.write("before you came")
	id := p.group(0).ID()
	_, err := p.cores[1].Answer(id, true)
	require.NoError(t, err)
	for p.group(1).Messages() == 0 {
		p.run(50 * time.Millisecond)
	}
	log := roster.LogID{Seat: id}
	var body pb.Body
	require.NoError(t, body.Unmarshal(p.group(1).Entry(log, 1).Entry.Body))
	require.Nil(t, p.group(1).Open(log, 1, &body), "the key has yet to come")

	for seq := range uint64(1100) {
		junk, err := (&pb.Body{Key: 1 + seq, Sealed: []byte("junk")}).Marshal()
		require.NoError(t, err)
		run := &pb.Run{Seat: uint64(id), After: 1 + seq, Entries: []*pb.Entry{{Body: junk}}}
		require.NoError(t, p.cores[1].Receive(1, p.frame(&pb.Part{Part: &pb.Part_Run{Run: run}})))
	}
	require.Equal(t, 1101, p.group(1).Messages())
	p.run(10 * time.Second)
	require.Nil(t, p.group(1).Open(log, 1, &body), "it was crowded out")
	p.run(time.Second)
	require.Equal(t, "before you came", p.group(1).Open(log, 1, &body).GetText())
}

func TestHelloIsGoodOnNoOtherLink(t *testing.T) {
	p := newPair(t, nil)
	hello, intro := p.heard[0], p.heard[1]
	p.cores[1].LinkUp(core.Link{ID: 2, Local: "bob", Remote: "eve"})
	require.NoError(t, p.cores[1].Receive(2, hello))
	require.ErrorContains(t, p.cores[1].Receive(2, intro), "does not fit")
}

func TestStrangersAreBounded(t *testing.T) {
	p := newPair(t, nil)
	for id := range core.LinkID(300) {
		p.cores[1].LinkUp(core.Link{ID: 2 + id, Direct: true})
	}
	require.Len(t, p.cores[1].Drain().Closes, 300-128)
	require.Equal(t, 1, p.group(1).Edges())
}

func TestRequestsBeyondTheAllowanceAreRefused(t *testing.T) {
	p := newPair(t, trustAll)
	for id := range uint64(2500) {
		query := &pb.Query{Id: id, Path: []uint64{uint64(p.group(0).ID())}, Keys: []uint64{id}}
		require.NoError(t, p.cores[1].Receive(1, p.frame(&pb.Part{Part: &pb.Part_Query{Query: query}})))
	}
	require.InDelta(t, 1500, p.cores[1].Counters.Refused, 10)
}

func TestFullStoreTakesNoMessagesUntilThereIsRoom(t *testing.T) {
	p := newPair(t, nil)
	p.cores[1].Full = true
	_, err := p.group(1).Send(pb.Kind_KIND_UNSPECIFIED, &pb.Content{Text: "x"})
	require.ErrorContains(t, err, "size limit")
	p.write("later")
	p.run(3 * time.Second)
	require.Zero(t, p.group(1).Messages())
	p.cores[1].Full = false
	p.run(5 * time.Second)
	require.Equal(t, 1, p.group(1).Messages())
}

// FuzzReceive feeds a member two frames from its parent. Signatures are taken on
// trust, so that the fuzzer reaches what a hostile member could sign.
func FuzzReceive(f *testing.F) {
	for seed, part := range []*pb.Part{
		{Part: &pb.Part_Heartbeat{Heartbeat: &pb.Heartbeat{Ask: true}}},
		{Part: &pb.Part_Attach{Attach: &pb.Attach{Root: 1}}},
		{Part: &pb.Part_Detach{Detach: &pb.Detach{Stranger: true}}},
		{Part: &pb.Part_Want{Want: &pb.Heads{Seats: []uint64{1}, Control: []uint64{1}, Messages: []uint64{1}, Presence: []uint64{1}}}},
		{Part: &pb.Part_Reply{Reply: &pb.Reply{Grant: &pb.Grant{Id: 1}, Receipt: &pb.Receipt{Message: &pb.Mark{}}}}},
		{Part: &pb.Part_Run{Run: &pb.Run{After: 5, Anchor: &pb.Anchor{}, Entries: []*pb.Entry{{}}, Witness: &pb.Run{Entries: []*pb.Entry{{}}}}}},
	} {
		second, err := (&pb.Frame{Parts: []*pb.Part{part}}).Marshal()
		require.NoError(f, err)
		f.Add(uint8(seed), []byte{1}, uint16(40*seed), second)
	}
	f.Fuzz(func(t *testing.T, seed uint8, splice []byte, at uint16, second []byte) {
		cryptotest.SetGlobalRandom(t, 1)
		p := newPair(t, trustAll)
		p.write("one")
		require.NoError(t, p.group(0).SetNotice("notice"))
		require.NoError(t, p.group(0).AskReceipts(&pb.Mark{Seat: uint64(p.group(0).ID()), Seq: 1}))
		require.NoError(t, p.group(0).Vouch(p.group(0).Seat(), make([]byte, 20)))
		_, err := p.group(0).Invite(identity.Card{Key: identity.Key{1}, Name: "cat"}, false)
		require.NoError(t, err)
		require.NoError(t, p.group(0).Remove(identity.Key{1}))
		// Half the inputs change the frame that is about to come, and half an earlier one.
		first := p.cores[0].Drain().Frames[0].Data
		if seed%2 == 1 {
			first = p.heard[int(seed/2)%len(p.heard)]
		}
		copy(first[int(at)%len(first):], splice)
		for _, frame := range [][]byte{first, append(p.frame(), second...)} {
			_ = p.cores[1].Receive(1, frame)
			p.run(time.Second)
		}
		g := p.group(1)
		_, _ = g.Members(), g.Notice()
		if g.Standing() == roster.Joined {
			_, err := g.Send(pb.Kind_KIND_UNSPECIFIED, &pb.Content{Text: "still alive"})
			require.True(t, err == nil || g.Seat().Relay, "%v", err)
		}
	})
}

func BenchmarkSend(b *testing.B) {
	p, text := newPair(b, nil), strings.Repeat("x", 100)
	b.ReportAllocs()
	for b.Loop() {
		p.write(text)
		p.cores[0].Drain()
	}
}

func BenchmarkReceive(b *testing.B) {
	p, text := newPair(b, nil), strings.Repeat("x", 100)
	frames := make([][]byte, b.N)
	for i := range frames {
		p.write(text)
		frames[i] = p.cores[0].Drain().Frames[0].Data
	}
	b.ReportAllocs()
	b.ResetTimer()
	for _, frame := range frames {
		if err := p.cores[1].Receive(1, frame); err != nil {
			b.Fatal(err)
		}
		p.cores[1].Drain()
	}
	b.ReportMetric(float64(len(frames[0])), "wire-B/op")
}

func BenchmarkReceiveDuplicate(b *testing.B) {
	p := newPair(b, nil)
	p.write(strings.Repeat("x", 100))
	frame := p.cores[0].Drain().Frames[0].Data
	b.ReportAllocs()
	for b.Loop() {
		if err := p.cores[1].Receive(1, frame); err != nil {
			b.Fatal(err)
		}
	}
}
