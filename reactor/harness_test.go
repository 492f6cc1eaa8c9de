package reactor

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	abci "github.com/cometbft/cometbft/abci/types"
	"github.com/cometbft/cometbft/config"
	"github.com/cometbft/cometbft/crypto/ed25519"
	"github.com/cometbft/cometbft/libs/log"
	cmtmempool "github.com/cometbft/cometbft/mempool"
	"github.com/cometbft/cometbft/node"
	"github.com/cometbft/cometbft/p2p"
	"github.com/cometbft/cometbft/p2p/conn"
	protomem "github.com/cometbft/cometbft/proto/tendermint/mempool"
	"github.com/cometbft/cometbft/proxy"
	"github.com/cometbft/cometbft/types"
	"github.com/cosmos/gogoproto/proto"
	"github.com/stretchr/testify/require"

	"github.com/bloomhop/bloomhop/internal/broadcast"
	"github.com/bloomhop/bloomhop/internal/ports/portstest"
	pb "github.com/bloomhop/bloomhop/proto/bloomhop/broadcast/v1"
)

const patience = time.Minute

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	require.Eventually(t, done, patience, 5*time.Millisecond, what)
}

// testApp commits only txs that start with "commit", and evicts those that
// start with "evict" once told to.
type testApp struct {
	abci.BaseApplication
	gate     sync.RWMutex // held to block CheckTx
	evicting atomic.Bool
	included atomic.Int32
}

func (a *testApp) CheckTx(_ context.Context, req *abci.RequestCheckTx) (*abci.ResponseCheckTx, error) {
	a.gate.RLock()
	defer a.gate.RUnlock()
	if a.evicting.Load() && strings.HasPrefix(string(req.Tx), "evict") {
		return &abci.ResponseCheckTx{Code: 1}, nil
	}
	return &abci.ResponseCheckTx{}, nil
}

func (a *testApp) PrepareProposal(_ context.Context, req *abci.RequestPrepareProposal) (*abci.ResponsePrepareProposal, error) {
	var txs [][]byte
	for _, tx := range req.Txs {
		if strings.HasPrefix(string(tx), "commit") {
			txs = append(txs, tx)
			a.included.Add(1)
		}
	}
	return &abci.ResponsePrepareProposal{Txs: txs}, nil
}

type testNode struct {
	*node.Node
	t   *testing.T
	app *testApp
}

// chain makes nodes of one chain. The first is its only validator.
type chain struct {
	t         *testing.T
	validator types.PrivValidator
	genesis   types.GenesisDoc
	nodes     int
}

func newChain(t *testing.T) *chain {
	validator := types.NewMockPV()
	return &chain{t: t, validator: validator, genesis: types.GenesisDoc{
		ChainID:     "test",
		GenesisTime: time.Now(),
		Validators:  []types.GenesisValidator{{PubKey: validator.PrivKey.PubKey(), Power: 1}},
	}}
}

func (c *chain) build(configure func(*config.Config), options ...node.Option) *testNode {
	cfg := config.TestConfig().SetRoot(c.t.TempDir())
	config.EnsureRoot(cfg.RootDir)
	cfg.RPC.ListenAddress, cfg.RPC.GRPCListenAddress, cfg.TxIndex.Indexer = "", "", "null"
	cfg.P2P.ListenAddress, cfg.P2P.PexReactor = "tcp://"+portstest.Addr(c.t), false
	cfg.Consensus = config.DefaultConsensusConfig()
	cfg.Consensus.RootDir, cfg.Consensus.TimeoutCommit = cfg.RootDir, 300*time.Millisecond
	if configure != nil {
		configure(cfg)
	}
	signer := c.validator
	if c.nodes++; c.nodes > 1 {
		signer = types.NewMockPV()
	}
	app, genesis := &testApp{}, c.genesis
	require.NoError(c.t, genesis.ValidateAndComplete())
	n, err := node.NewNode(cfg, signer, &p2p.NodeKey{PrivKey: ed25519.GenPrivKey()}, proxy.NewConnSyncLocalClientCreator(app),
		func() (*types.GenesisDoc, error) { return &genesis, nil }, config.DefaultDBProvider,
		node.DefaultMetricsProvider(&config.InstrumentationConfig{}), log.NewNopLogger(), options...)
	require.NoError(c.t, err)
	return &testNode{n, c.t, app}
}

func (c *chain) start(configure func(*config.Config), options ...node.Option) *testNode {
	n := c.build(configure, options...)
	require.NoError(c.t, n.Start())
	c.t.Cleanup(func() { require.NoError(c.t, n.Stop()) })
	return n
}

func plugin() node.Option { return Option(DefaultConfig()) }

func (n *testNode) address() *p2p.NetAddress {
	address, err := n.NodeInfo().(p2p.DefaultNodeInfo).NetAddress()
	require.NoError(n.t, err)
	return address
}

func noBlocks(cfg *config.Config) { cfg.Consensus.TimeoutCommit = time.Hour }

// dialing makes a node keep a link to other.
func dialing(other *testNode) func(*config.Config) {
	return func(cfg *config.Config) { cfg.P2P.PersistentPeers = other.address().String() }
}

func (n *testNode) submit(txs ...string) {
	for _, tx := range txs {
		require.NoError(n.t, n.Mempool().CheckTx([]byte(tx), nil, cmtmempool.TxInfo{}))
	}
}

func (n *testNode) pending() (txs []string) {
	for _, tx := range n.Mempool().ReapMaxTxs(-1) {
		txs = append(txs, string(tx))
	}
	return txs
}

func (n *testNode) awaitPending(count int) {
	n.t.Helper()
	eventually(n.t, fmt.Sprint(count, " pending txs"), func() bool { return n.Mempool().Size() == count })
}

func (n *testNode) status() Status {
	status, err := ReadStatus(n.t.Context(), n.Config().RootDir)
	require.NoError(n.t, err)
	return status
}

func (n *testNode) reactor() *reactor {
	return any(n.Switch()).(*p2p.Switch).Reactors()[name].(*reactor)
}

func numbered(prefix string, count int) []string {
	txs := make([]string, count)
	for i := range txs {
		txs[i] = fmt.Sprintf("%s %0240d", prefix, i)
	}
	return txs
}

// channels is a reactor that offers some channels and counts what comes on them.
type channels struct {
	p2p.BaseReactor
	ids      []byte
	received atomic.Int32
}

func newChannels(ids ...byte) *channels {
	c := &channels{ids: ids}
	c.BaseReactor = *p2p.NewBaseReactor("channels", c)
	return c
}

func (c *channels) option(name string) node.Option {
	return node.CustomReactors(map[string]p2p.Reactor{name: c})
}

func (c *channels) Receive(p2p.Envelope) { c.received.Add(1) }

func (c *channels) GetChannels() (descriptors []*p2p.ChannelDescriptor) {
	for _, id := range c.ids {
		var message proto.Message = &protomem.Message{}
		if id == Channel {
			message = &pb.Packet{}
		}
		descriptors = append(descriptors, &p2p.ChannelDescriptor{ID: id, Priority: 1, MessageType: message})
	}
	return descriptors
}

// mock is a switch that says whatever a test likes to one node.
type mock struct {
	*p2p.Switch
	t *testing.T
	n *testNode
}

func newMock(n *testNode, ids ...byte) *mock {
	key := p2p.NodeKey{PrivKey: ed25519.GenPrivKey()}
	info := n.NodeInfo().(p2p.DefaultNodeInfo)
	info.DefaultNodeID, info.Channels = key.ID(), ids
	sw := p2p.NewSwitch(config.TestP2PConfig(), p2p.NewMultiplexTransport(info, key, conn.DefaultMConnConfig()))
	sw.SetNodeInfo(info)
	sw.AddReactor("mock", newChannels(ids...))
	require.NoError(n.t, sw.Start())
	n.t.Cleanup(func() { require.NoError(n.t, sw.Stop()) })
	return &mock{sw, n.t, n}
}

// dial retries, since the node refuses a peer whose last link it still holds.
func (m *mock) dial() p2p.Peer {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if m.n.Switch().Peers().Has(m.NodeInfo().ID()) || m.DialPeerWithAddress(m.n.address()) != nil {
			continue
		}
		if peer := m.Peers().Get(m.n.NodeInfo().ID()); peer != nil {
			return peer
		}
	}
	m.t.Fatal("the mock peer could not connect")
	return nil
}

func (m *mock) hello() p2p.Envelope {
	return m.packet(pb.Packet{Hello: &pb.Hello{Version: broadcast.Version, MaxTxBytes: 1000}})
}

func (m *mock) packet(packet pb.Packet) p2p.Envelope {
	packet.Height = m.n.BlockStore().Height()
	return p2p.Envelope{ChannelID: Channel, Message: &packet}
}
