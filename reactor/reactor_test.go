package reactor

import (
	"runtime"
	"strings"
	"testing"

	"github.com/cometbft/cometbft/config"
	cmtmempool "github.com/cometbft/cometbft/mempool"
	"github.com/cometbft/cometbft/node"
	"github.com/cometbft/cometbft/p2p"
	protomem "github.com/cometbft/cometbft/proto/tendermint/mempool"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/spf13/viper"
	"github.com/stretchr/testify/require"

	"github.com/bloomhop/bloomhop/internal/localsock"
	pb "github.com/bloomhop/bloomhop/proto/bloomhop/broadcast/v1"
)

func TestTxsCrossCapableAndStockNodesInOrder(t *testing.T) {
	c := newChain(t)
	// With no blocks no node can fall behind, which would cost it copies.
	first := c.start(noBlocks, plugin())
	second := c.start(dialing(first), plugin())
	stock := c.start(dialing(second), Option(Config{}))
	require.False(t, stock.NodeInfo().(p2p.DefaultNodeInfo).HasChannel(Channel))
	// From v0.39 a stock node that is syncing drops what it is flooded with, for good.
	if pool, ok := stock.MempoolReactor().(interface{ WaitSync() bool }); ok {
		eventually(t, "the end of block sync", func() bool { return !pool.WaitSync() })
	}

	txs := numbered("pending", 200)
	first.submit(txs...)
	stock.awaitPending(200)
	require.Equal(t, txs, stock.pending())
	stock.submit("from stock")
	first.awaitPending(201)

	status := second.status()
	require.EqualValues(t, 201, status.Copies)
	require.Zero(t, status.Duplicates)
	require.Len(t, status.Peers, 2)
	for _, peer := range status.Peers {
		require.Equal(t, peer.ID == string(first.NodeInfo().ID()), peer.Capable)
	}
	require.NoError(t, testutil.CollectAndCompare(&collector{second.reactor()}, strings.NewReader(`
# HELP bloomhop_broadcast_peers Connected peers.
# TYPE bloomhop_broadcast_peers gauge
bloomhop_broadcast_peers{chain_id="test",kind="capable"} 1
bloomhop_broadcast_peers{chain_id="test",kind="stock"} 1
`), "bloomhop_broadcast_peers"))

	_, err := ReadStatus(t.Context(), stock.Config().RootDir)
	require.ErrorIs(t, err, localsock.ErrNoListener)
}

func TestLatePeerGetsOnlyWhatIsStillPending(t *testing.T) {
	c := newChain(t)
	// With no cache, only the plugin keeps a committed tx from coming back.
	first := c.start(func(cfg *config.Config) { cfg.Mempool.CacheSize = 0 }, plugin())
	first.submit("kept 1", "evict", "kept 2", "commit") // the tail goes, so the tap replays the list
	first.app.evicting.Store(true)
	first.awaitPending(2)
	eventually(t, "the sweep", func() bool { return first.reactor().read().Txs == 2 })

	late := c.start(dialing(first), plugin())
	late.awaitPending(2)
	require.Equal(t, []string{"kept 1", "kept 2"}, late.pending())
	status := late.status()
	require.EqualValues(t, 2, status.Copies-status.Duplicates)

	first.app.evicting.Store(false)
	first.submit("evict")
	late.awaitPending(3)
	require.EqualValues(t, 1, first.app.included.Load())
}

func TestListeningNodePassesNothingOn(t *testing.T) {
	c := newChain(t)
	first := c.start(nil, plugin())
	listener := c.start(func(cfg *config.Config) { dialing(first)(cfg); cfg.Mempool.Broadcast = false }, plugin())
	behind := c.start(dialing(listener), plugin())
	first.submit("from first")
	listener.awaitPending(1)
	listener.submit("from the listener")
	behind.submit("from behind")
	listener.awaitPending(3)
	height := first.BlockStore().Height()
	eventually(t, "more blocks", func() bool { return behind.BlockStore().Height() > height+2 })
	require.Equal(t, []string{"from first"}, first.pending())
	require.Equal(t, []string{"from behind"}, behind.pending())
}

func TestMalformedPacketCostsOnlyItsLink(t *testing.T) {
	n := newChain(t).start(nil, plugin())
	honest, hostile := newMock(n, Channel), newMock(n, Channel)
	good := honest.dial()
	require.True(t, good.Send(honest.hello()))
	for _, packet := range []pb.Packet{
		{Served: make([][]byte, 300_000)},
		{Waves: []*pb.Wave{{Txs: [][]byte{{1}}, Filter: make([]byte, 500_000)}}},
		{Waves: []*pb.Wave{{Txs: [][]byte{{1}}, Slot: 7}}},
	} {
		bad := hostile.dial()
		bad.Send(hostile.hello())
		bad.Send(hostile.packet(packet))
		eventually(t, "the link's end", func() bool { return !bad.IsRunning() })
	}
	eventually(t, "the honest peer's tx", func() bool {
		require.True(t, good.Send(honest.packet(pb.Packet{Waves: []*pb.Wave{{Txs: [][]byte{[]byte("valid")}}}})))
		return n.Mempool().Size() == 1
	})
}

func TestReceiveGoesOnWhileCheckTxIsBlocked(t *testing.T) {
	const probeChannel = 0x70
	probe := newChannels(probeChannel)
	// With no blocks, the mock's height stays that of the node.
	n := newChain(t).start(noBlocks, plugin(), probe.option("probe"))
	m := newMock(n, Channel, cmtmempool.MempoolChannel, probeChannel)
	peer := m.dial()
	require.True(t, peer.Send(m.hello()))

	n.app.gate.Lock()
	for _, tx := range numbered("", 300) {
		require.True(t, peer.Send(m.packet(pb.Packet{Waves: []*pb.Wave{{Txs: [][]byte{[]byte("wave" + tx)}}}})))
		require.True(t, peer.Send(p2p.Envelope{ChannelID: cmtmempool.MempoolChannel, Message: &protomem.Txs{Txs: [][]byte{[]byte("flood" + tx)}}}))
	}
	eventually(t, "every copy", func() bool { return n.status().Copies == 600 })
	require.True(t, peer.Send(p2p.Envelope{ChannelID: probeChannel, Message: &protomem.Txs{}}))
	eventually(t, "another reactor's message", func() bool { return probe.received.Load() == 1 })
	require.Zero(t, n.Mempool().Size())
	n.app.gate.Unlock()
	n.awaitPending(600)
}

func TestReconnectsLeaveNothingBehind(t *testing.T) {
	n := newChain(t).start(noBlocks, plugin())
	n.submit(numbered("pending", 100)...)
	m := newMock(n, Channel)
	reconnect := func(times int) {
		for range times {
			peer := m.dial()
			peer.Send(m.hello())
			peer.Send(m.packet(pb.Packet{List: &pb.ListRequest{Restart: true, Max: 100}}))
			peer.FlushStop()
			m.StopPeerGracefully(peer)
		}
		r := n.reactor()
		eventually(t, "no peers", func() bool {
			r.mu.Lock()
			defer r.mu.Unlock()
			return len(r.peers)+len(r.byLink) == 0 && n.Switch().Peers().Size() == 0
		})
	}
	heap := func() int64 {
		runtime.GC()
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	reconnect(10)
	goroutines, bytes := runtime.NumGoroutine(), heap()
	reconnect(1000)
	eventually(t, "goroutines as before", func() bool { return runtime.NumGoroutine() <= goroutines+5 })
	eventually(t, "memory as before", func() bool { return heap() < bytes+1<<20 })
}

func TestSetupsThatCannotWorkStopTheStart(t *testing.T) {
	wrong := DefaultConfig()
	wrong.Position = "middle"
	for want, options := range map[string][]node.Option{
		`position is "middle"`:         {Option(wrong)},
		"channel 0x3b is taken":        {newChannels(Channel).option("other"), plugin()},
		"too many channels":            {newChannels(1, 2, 3, 4, 5, 6, 7).option("other"), plugin()},
		"Channels is too long":         {plugin(), newChannels(1, 2, 3, 4, 5, 6, 7).option("other")},
		"replaced the mempool reactor": {newChannels(cmtmempool.MempoolChannel).option(name), plugin()},
	} {
		require.ErrorContains(t, newChain(t).build(nil, options...).Start(), want)
	}
}

func TestLibp2pStopsTheStart(t *testing.T) {
	n := newChain(t).build(func(cfg *config.Config) {
		settings := viper.New() // the field does not exist on v0.38
		settings.Set("p2p.libp2p.enabled", true)
		require.NoError(t, settings.Unmarshal(cfg))
	}, plugin())
	if _, stock := any(n.Switch()).(*p2p.Switch); stock {
		t.Skip("this CometBFT line has no libp2p transport")
	}
	require.ErrorContains(t, n.Start(), "libp2p")
}
