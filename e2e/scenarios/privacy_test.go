package scenarios_test

import (
	"bytes"
	encoding "encoding/binary"
	"encoding/hex"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/bits-and-blooms/bloom/v3"
	"github.com/cometbft/cometbft/crypto/ed25519"
	"github.com/cometbft/cometbft/libs/log"
	"github.com/cometbft/cometbft/libs/protoio"
	"github.com/cometbft/cometbft/p2p"
	"github.com/cometbft/cometbft/p2p/conn"
	p2pproto "github.com/cometbft/cometbft/proto/tendermint/p2p"
	"github.com/stretchr/testify/require"

	"github.com/bloomhop/bloomhop/e2e/testnet"
	"github.com/bloomhop/bloomhop/internal/broadcast"
	pb "github.com/bloomhop/bloomhop/proto/bloomhop/broadcast/v1"
	"github.com/bloomhop/bloomhop/reactor"
)

// A public peer of a sentry keeps all that it is sent, while the validator
// sends and gets txs and the other sentry dies.
func TestASentryShowsItsValidatorsIDToNoPeer(t *testing.T) {
	t.Parallel()
	m := manifest(testnet.Sentries, 4, 1)
	network := start(t, m)
	validator := network.Nodes[0]
	outsider := listenIn(t, validator.Sentries[0])

	load := m.Load.For(4 * time.Second)
	load.Origins = []int{0, 3}
	send(t, network, load)
	require.NoError(t, validator.Sentries[1].Kill())
	require.NoError(t, network.Halt(t.Context(), holdTxs))
	_, err := network.SendAndSettle(t.Context(), load)
	require.NoError(t, err)

	outsider.mu.Lock()
	defer outsider.mu.Unlock()
	rawID, err := hex.DecodeString(string(validator.ID))
	require.NoError(t, err)
	require.False(t, bytes.Contains(outsider.everything, []byte(validator.ID)), "the id, as text")
	require.False(t, bytes.Contains(outsider.everything, rawID), "the id, as bytes")
	require.Positive(t, outsider.filtersHolding(t, outsider.id), "the test cannot read filters")
	require.Zero(t, outsider.filtersHolding(t, validator.ID))
}

// listener is a peer that offers every channel and says only hello.
type listener struct {
	id p2p.ID

	mu         sync.Mutex
	everything []byte
	packets    [][]byte
}

func listenIn(t *testing.T, node *testnet.Node) *listener {
	key := ed25519.GenPrivKey()
	l := &listener{id: p2p.PubKeyToID(key.PubKey())}
	socket, err := net.Dial("tcp", node.P2PAddr)
	require.NoError(t, err)
	secret, err := conn.MakeSecretConnection(socket, key)
	require.NoError(t, err)

	// The node's own description serves for ours.
	var info p2pproto.DefaultNodeInfo
	_, err = protoio.NewDelimitedReader(secret, p2p.MaxNodeInfoSize()).ReadMsg(&info)
	require.NoError(t, err)
	l.everything = []byte(info.String())
	info.DefaultNodeID = string(l.id)
	_, err = protoio.NewDelimitedWriter(secret).WriteMsg(&info)
	require.NoError(t, err)

	var channels []*conn.ChannelDescriptor
	for _, id := range info.Channels {
		channels = append(channels, &conn.ChannelDescriptor{ID: id, Priority: 1})
	}
	link := conn.NewMConnection(secret, channels, func(channel byte, message []byte) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.everything = append(l.everything, message...)
		if channel == reactor.Channel {
			l.packets = append(l.packets, slices.Clone(message))
		}
	}, func(any) {})
	link.SetLogger(log.NewNopLogger())
	require.NoError(t, link.Start())
	t.Cleanup(func() { _ = link.Stop() })

	hello, err := (&pb.Packet{
		Hello:  &pb.Hello{Version: broadcast.Version, MaxTxBytes: 1 << 20},
		Height: 1 << 30, // never behind, so that nothing is held back
		List:   &pb.ListRequest{Restart: true, Max: 1000},
	}).Marshal()
	require.NoError(t, err)
	require.True(t, link.Send(reactor.Channel, hello))
	return l
}

// filtersHolding tests every filter as docs/broadcast.md says that a peer can.
func (l *listener) filtersHolding(t *testing.T, id p2p.ID) (holding int) {
	const hashes = 4
	streams := map[uint32]uint64{}
	for _, raw := range l.packets {
		var packet pb.Packet
		require.NoError(t, packet.Unmarshal(raw))
		for _, binding := range packet.Bindings {
			streams[binding.Slot] = binding.Stream
		}
		for _, wave := range packet.Waves {
			var words []uint64
			for word := range slices.Chunk(wave.Filter, 8) {
				words = append(words, encoding.LittleEndian.Uint64(word))
			}
			key := append(encoding.LittleEndian.AppendUint64(nil, streams[wave.Slot]), id...)
			if len(words) > 0 && bloom.From(words, hashes).Test(key) {
				holding++
			}
		}
	}
	return holding
}
