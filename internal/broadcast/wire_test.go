package broadcast

import (
	"bytes"
	"slices"
	"testing"

	"github.com/cosmos/gogoproto/proto"
	"github.com/stretchr/testify/require"

	pb "github.com/bloomhop/bloomhop/proto/bloomhop/broadcast/v1"
)

func TestMalformedPacketsAreRefused(t *testing.T) {
	tx := NewTx([]byte("tx"))
	wave := func(w pb.Wave) pb.Packet { return pb.Packet{Waves: []*pb.Wave{&w}} }
	body := [][]byte{tx.Body}
	for want, packet := range map[string]pb.Packet{
		"a second hello":          {Hello: &pb.Hello{Version: 1}},
		"no version":              {Hello: &pb.Hello{}},
		"negative height":         {Height: -1},
		"either txs or ids":       wave(pb.Wave{}),
		"an empty tx":             wave(pb.Wave{Txs: [][]byte{{}}}),
		"filter of 100000 bytes":  wave(pb.Wave{Txs: body, Filter: make([]byte, 100_000)}),
		"level 256":               wave(pb.Wave{Txs: body, Level: 256}),
		"slot 9 is not bound":     wave(pb.Wave{Txs: body, Slot: 9}),
		"no valid size":           wave(pb.Wave{Ids: tx.ID[:]}),
		"over the 1048576":        wave(pb.Wave{Ids: appendID(nil, tx.ID, 2<<20)}),
		"more than 1024 txs":      wave(pb.Wave{Ids: bytes.Repeat(named(tx), maxItems+1)}),
		"a binding of slot 5000":  {Bindings: []*pb.Binding{{Slot: 5000, Stream: 1}}},
		"ends within an id":       {Pull: []byte{1}},
		"unanswered pulls":        {Pull: bytes.Repeat(tx.ID[:], maxPulls+1)},
		"an answer to no pull":    {Served: body},
		"a run is cut short":      {Summary: &pb.Summary{Marks: []byte{3, 1}}},
		"more than 4096 txs":      {Summary: &pb.Summary{Marks: []byte{2, 0xff, 0x7f}}},
		"expand: a broken varint": {Expands: []*pb.Expand{{Slots: []byte{0x80}}}},
	} {
		n := newNode(t, testConfig(), 1)
		require.ErrorContains(t, n.try(n.peers[0], packet), want)
	}

	n := newNode(t, testConfig(), 1)
	require.ErrorContains(t, n.try(n.AddLink(0, "new", false), pb.Packet{Height: 1}), "no hello")
	n.from(n.peers[0], pb.Packet{Waves: []*pb.Wave{{Ids: named(tx)}}})
	require.ErrorContains(t, n.try(n.peers[0], pb.Packet{Served: [][]byte{[]byte("other")}}), "another tx")
}

func TestFloodOfEmptyEntriesIsRefusedBeforeAllocation(t *testing.T) {
	const entries = 500_000
	for _, packet := range []pb.Packet{
		{Waves: slices.Repeat([]*pb.Wave{{}}, entries)},
		{Waves: []*pb.Wave{{Txs: make([][]byte, entries)}}},
		{Served: make([][]byte, entries)},
		{Steers: slices.Repeat([]*pb.Steer{{}}, entries)},
		{Bindings: slices.Repeat([]*pb.Binding{{}}, entries)},
		{Expands: slices.Repeat([]*pb.Expand{{}}, entries)},
	} {
		encoded, err := packet.Marshal()
		require.NoError(t, err)
		allocations := testing.AllocsPerRun(1, func() {
			// As CometBFT decodes it.
			err = proto.Unmarshal(encoded, proto.Clone(&Packet{}))
		})
		require.ErrorContains(t, err, "over the limit")
		require.Less(t, allocations, 50.0)
	}
}

func TestLaterVersionsAndUnknownFieldsAreTolerated(t *testing.T) {
	n := newNode(t, testConfig(), 0)
	encoded, err := (&pb.Packet{Hello: &pb.Hello{Version: Version + 1}}).Marshal()
	require.NoError(t, err)
	var packet Packet
	require.NoError(t, packet.Unmarshal(append(encoded, 0xfa, 0x01, 1, 0)))
	require.NoError(t, n.Receive(0, n.AddLink(0, "newer", false), &packet))
}

func FuzzPacket(f *testing.F) {
	tx := NewTx([]byte("tx"))
	for _, packet := range []pb.Packet{
		pushOf(1, tx), namesOf(1, tx), steer(testStream, pb.Mode_MODE_PUSH),
		{Summary: &pb.Summary{Through: 1, Marks: []byte{3, 1, 2}, Digest: 5}, Clock: 9, Lagging: true, Height: 2},
		{Pull: tx.ID[:], Expands: []*pb.Expand{{Through: 1, Slots: []byte{1}}}, List: &pb.ListRequest{Max: 1}, Pause: true},
	} {
		encoded, err := packet.Marshal()
		require.NoError(f, err)
		f.Add(encoded)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var packet Packet
		if packet.Unmarshal(data) != nil {
			return
		}
		n := newNode(t, testConfig(), 3)
		n.wave(testStream, 1)
		if n.Receive(n.now, n.peers[0], &packet) != nil {
			n.RemoveLink(n.now, n.peers[0])
		}
		n.admit()
		n.wait(slowSummary)
		for _, sent := range n.sent() {
			requireDecodes(t, sent)
		}
		requireConsistent(t, n.Core)
	})
}

func requireDecodes(t *testing.T, sent *Packet) *Packet {
	encoded, err := sent.Marshal()
	require.NoError(t, err)
	require.LessOrEqual(t, len(encoded), MaxPacketBytes(testConfig().MaxTxBytes))
	var decoded Packet
	require.NoError(t, decoded.Unmarshal(encoded))
	return &decoded
}
