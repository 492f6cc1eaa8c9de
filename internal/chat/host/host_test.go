package host

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bloomhop/bloomhop/groupchat/chatapi"
	"github.com/bloomhop/bloomhop/internal/chat/core"
	"github.com/bloomhop/bloomhop/internal/chat/identity"
	"github.com/bloomhop/bloomhop/internal/chat/roster"
	pb "github.com/bloomhop/bloomhop/proto/bloomhop/groupchat/v1"
)

func TestLoopInANodeKeepsToItsShare(t *testing.T) {
	var share timeShare
	start := time.Unix(1_900_000_000, 0)
	now, worked := start, time.Duration(0)
	for now.Sub(start) < 100*time.Second {
		pause := share.pause(now, now.Add(turn))
		require.True(t, pause == 0 || worked > nodeBurst, "a burst runs at full speed")
		now, worked = now.Add(turn+pause), worked+turn
	}
	require.InDelta(t, 12, worked.Seconds(), 0.1)
	require.Equal(t, longestPause, share.pause(now, now.Add(time.Minute)))
}

type stuckConn chan struct{}

func (c stuckConn) Write([][]byte) error { <-c; return nil }
func (c stuckConn) Close()               { close(c) }

func TestNodeLinkNeverWaitsAndIsBounded(t *testing.T) {
	h := New(Options{InNode: true}) // never run, so nothing drains the link
	link := h.Open(core.Link{}, make(stuckConn))
	defer link.Close()
	frame := make([]byte, 1000)
	for range 10_000 {
		link.Deliver(frame)
		link.queue(frame)
	}
	require.LessOrEqual(t, h.bytesReceived.Load(), uint64(maxQueued))
	require.LessOrEqual(t, h.bytesSent.Load(), uint64(maxQueued+core.MaxFrame))
	require.Greater(t, h.dropped.Load(), uint64(15_000))
}

func TestPanicBecomesAnError(t *testing.T) {
	require.ErrorContains(t, contain(func() error { panic("bad page") }), "bad page")
}

func address(n byte) []byte { return bytes.Repeat([]byte{n}, 20) }

func TestEachValidatorCountsOnceAndProofBeatsTrust(t *testing.T) {
	var all ties
	all.setValidators([]*pb.Validator{{Address: address(1), Power: 50}, {Address: address(2), Power: 30}, {Address: address(3), Power: 10}})
	answer := func(cursor string, kind chatapi.TieKind, validator byte, ready bool) chatapi.Message {
		return chatapi.Message{Cursor: cursor, Ready: ready, Author: chatapi.Person{Tie: all.tie(kind, address(validator))}}
	}
	var call chatapi.RollCall
	all.sumPower(&call, []chatapi.Message{
		answer("1", chatapi.TieCertificate, 1, false),
		answer("2", chatapi.TieVouched, 1, true),
		answer("4", chatapi.TieVouched, 2, true),
		answer("3", chatapi.TieVouched, 2, false),
		answer("5", chatapi.TieCertificate, 9, true), // not in the set
		{Cursor: "6", Ready: true},
	})
	require.Equal(t, chatapi.Power{Vouched: 30}, call.Ready)
	require.Equal(t, chatapi.Power{Proven: 50}, call.NotReady)
	require.Equal(t, int64(61), call.Needed, "two thirds exactly is not enough")
	require.Len(t, call.MissingValidators, 1)
}

func TestChainTagMustStandWholeAndRelaysHaveNoTie(t *testing.T) {
	seat := &roster.Seat{Card: identity.Card{Key: identity.Key{1}}}
	tag := identity.ChainTagPrefix + seat.Key.Fingerprint()
	for description, want := range map[string]chatapi.TieKind{"chat (" + tag + ")": chatapi.TieChain, tag[:len(tag)-1]: chatapi.TieNone} {
		var all ties
		all.setValidators([]*pb.Validator{{Address: address(1), Power: 5, Description: description}})
		require.Equal(t, want, all.person(nil, seat).Tie.Kind)
		require.Equal(t, chatapi.TieNone, all.person(nil, &roster.Seat{Card: seat.Card, Relay: true}).Tie.Kind)
	}
}

func TestANameCannotPassForAnotherMembersID(t *testing.T) {
	items := [][2]string{{"aaaa1111", "Zoë"}, {"bbbb2222", "aaaa"}, {"cccc3333", "aaaa1111"}}
	label := func(item [2]string) (string, string) { return item[0], item[1] }
	for text, want := range map[string]int{"Zoe\u0308": 0, "AAAA1111": 0, "aaaa1111": 0, "bbbb": 1} {
		found, err := pick(text, items, label)
		require.NoError(t, err)
		require.Equal(t, items[want], found)
	}
	_, err := pick("aaaa", items, label)
	require.ErrorContains(t, err, "aaaa1111, bbbb2222")
	_, err = pick("bb", items, label)
	require.ErrorIs(t, err, errNoMatch)
}
