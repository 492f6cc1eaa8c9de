package groupchat_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cometbft/cometbft/abci/example/kvstore"
	"github.com/cometbft/cometbft/config"
	"github.com/cometbft/cometbft/libs/log"
	"github.com/cometbft/cometbft/node"
	"github.com/cometbft/cometbft/p2p"
	"github.com/cometbft/cometbft/privval"
	"github.com/cometbft/cometbft/proxy"
	"github.com/cometbft/cometbft/types"
	gogotypes "github.com/cosmos/gogoproto/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bloomhop/bloomhop/groupchat"
	"github.com/bloomhop/bloomhop/groupchat/chatapi"
	"github.com/bloomhop/bloomhop/internal/ports/portstest"
)

// testNode is a CometBFT node in this process.
type testNode struct {
	*member
	config *config.Config
	signer *privval.FilePV
	key    *p2p.NodeKey
	node   *node.Node
}

func newNode(t *testing.T, name string) *testNode {
	cfg := config.TestConfig().SetRoot(filepath.Join(t.TempDir(), name))
	config.EnsureRoot(cfg.RootDir)
	cfg.P2P.ListenAddress = portstest.Addr(t)
	cfg.Moniker, cfg.RPC.ListenAddress, cfg.RPC.GRPCListenAddress = name, "", ""
	cfg.P2P.PexReactor, cfg.P2P.AddrBookStrict, cfg.Consensus.SkipTimeoutCommit = false, false, false
	cfg.Consensus.TimeoutCommit = 200 * time.Millisecond
	n := &testNode{config: cfg, signer: privval.LoadOrGenFilePV(cfg.PrivValidatorKeyFile(), cfg.PrivValidatorStateFile())}
	n.member = &member{Client: chatapi.NewClient(cfg.RootDir), tb: t, home: cfg.RootDir}
	var err error
	n.key, err = p2p.LoadOrGenNodeKey(cfg.NodeKeyFile())
	require.NoError(t, err)
	return n
}

func genesis(powers map[*testNode]int64) *types.GenesisDoc {
	doc := &types.GenesisDoc{ChainID: "chat-test", GenesisTime: time.Now()}
	for n, power := range powers {
		doc.Validators = append(doc.Validators, types.GenesisValidator{PubKey: n.signer.Key.PubKey, Power: power, Name: n.config.Moniker})
	}
	return doc
}

func (n *testNode) tryStart(doc *types.GenesisDoc, options ...node.Option) error {
	require.NoError(n.tb, doc.SaveAs(n.config.GenesisFile()))
	var err error
	n.node, err = node.NewNode(n.config, n.signer, n.key, proxy.NewLocalClientCreator(kvstore.NewInMemoryApplication()),
		node.DefaultGenesisDocProviderFunc(n.config), config.DefaultDBProvider,
		node.DefaultMetricsProvider(n.config.Instrumentation), log.NewNopLogger(), options...)
	require.NoError(n.tb, err)
	if err := n.node.Start(); err != nil {
		return err
	}
	n.stop = sync.OnceFunc(func() { require.NoError(n.tb, n.node.Stop()); n.node.Wait() })
	n.tb.Cleanup(n.stop)
	return nil
}

func (n *testNode) start(doc *types.GenesisDoc, option node.Option) {
	require.NoError(n.tb, n.tryStart(doc, option))
	eventually(n.tb, func(t *assert.CollectT) {
		identity, err := n.Identity(n.tb.Context())
		require.NoError(t, err)
		n.card = identity.Card
	})
}

func (n *testNode) link(other *testNode) {
	address, err := p2p.NewNetAddressString(p2p.IDAddressString(other.key.ID(), other.config.P2P.ListenAddress))
	require.NoError(n.tb, err)
	eventually(n.tb, func(t *assert.CollectT) { require.NoError(t, n.node.Switch().DialPeerWithAddress(address)) })
}

// describedChain fails once its validators are taken away.
type describedChain struct {
	validators atomic.Pointer[[]groupchat.Validator]
}

func (c *describedChain) Validators(context.Context) ([]groupchat.Validator, error) {
	if list := c.validators.Load(); list != nil {
		return *list, nil
	}
	return nil, errors.New("the app is down")
}

// The chain never has two thirds of its power running, so it is halted throughout.
func TestHiddenValidatorsHoldARollCallThroughSentriesOnAHaltedChain(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	ann, bob, sentry, stock := newNode(t, "ann"), newNode(t, "bob"), newNode(t, "sentry"), newNode(t, "stock")
	cat, absent := newNode(t, "cat"), newNode(t, "absent")
	doc := genesis(map[*testNode]int64{ann: 30, bob: 20, cat: 10, absent: 40})
	chain, public := new(describedChain), groupchat.DefaultConfig()
	public.Advertise = sentry.config.P2P.ListenAddress
	ann.start(doc, groupchat.OptionWithChain(groupchat.DefaultConfig(), chain))
	bob.start(doc, groupchat.Option(groupchat.DefaultConfig()))
	sentry.start(doc, groupchat.Option(public))
	require.NoError(t, stock.tryStart(doc))
	for _, n := range []*testNode{ann, bob, stock} {
		n.link(sentry)
	}
	laptop := serveAt(t, groupchat.Standalone{
		Home: filepath.Join(t.TempDir(), "laptop"), Listen: "127.0.0.1:0", Config: groupchat.Config{Peers: []string{sentry.card}},
	})

	ann.create()
	ann.invite(sentry.member, true)
	ann.invite(bob.member, false)
	bob.invite(laptop, false)
	laptop.send("is it halted for you too?")
	ann.awaitHistory("is it halted for you too?")
	_, err := sentry.History(ctx, "ops", chatapi.Page{})
	require.ErrorContains(t, err, "only relays")
	_, err = sentry.Send(ctx, "ops", "hello", false)
	require.ErrorContains(t, err, "only relays")

	self, err := ann.Identity(ctx)
	require.NoError(t, err)
	require.Empty(t, self.Address)
	var validators []groupchat.Validator
	for _, v := range doc.Validators {
		validators = append(validators, groupchat.Validator{Address: v.PubKey.Address(), Moniker: v.Name, Power: v.Power})
		if v.Name == "ann" {
			validators[len(validators)-1].Description = "We never sleep. " + self.ChainTag + "."
		}
	}
	chain.validators.Store(&validators)
	certificate, err := groupchat.Certify(bob.config.PrivValidatorKeyFile(), bob.card)
	require.NoError(t, err)
	_, err = laptop.SetCertificate(ctx, certificate)
	require.ErrorContains(t, err, "another chat key")
	_, err = bob.SetCertificate(ctx, certificate)
	require.NoError(t, err)
	eventually(t, func(t *assert.CollectT) {
		_, err := ann.Vouch(ctx, "ops", "laptop", "cat")
		require.NoError(t, err)
	})

	_, err = ann.Ask(ctx, "ops", chatapi.Question{Text: "ready for the upgrade?", Height: 1200, BinaryHash: "abc123"})
	require.NoError(t, err)
	for _, m := range []*member{ann.member, bob.member, laptop} {
		eventually(t, func(t *assert.CollectT) {
			_, err := m.Answer(ctx, "ops", "", false, "not yet")
			require.NoError(t, err)
		})
		_, err = m.Answer(ctx, "ops", "", true, "")
		require.NoError(t, err)
	}
	tallied := func(t *assert.CollectT) {
		call, err := ann.RollCall(ctx, "ops", "")
		require.NoError(t, err)
		require.Equal(t, chatapi.Power{Proven: 50, Vouched: 10}, call.Ready)
		require.Zero(t, call.NotReady)
		require.Equal(t, []int64{1200, 100, 67}, []int64{call.Asked.Height, call.Total, call.Needed})
		require.Equal(t, []chatapi.Validator{{Address: absent.signer.Key.Address.String(), Moniker: "absent", Power: 40}}, call.MissingValidators)
		kinds := map[string]chatapi.TieKind{}
		for _, answer := range call.Answers {
			kinds[answer.Member.Name] = answer.Member.Tie.Kind
		}
		require.Equal(t, map[string]chatapi.TieKind{"ann": chatapi.TieChain, "bob": chatapi.TieCertificate, "laptop": chatapi.TieVouched}, kinds)
	}
	eventually(t, tallied)
	require.Zero(t, ann.node.BlockStore().Height())
	require.Equal(t, 1, ann.node.Switch().Peers().Size(), "a hidden validator dials no one")
	require.Equal(t, 1, stock.node.Switch().Peers().Size(), "a stock peer keeps its link")

	// With the node down, its home still knows the group, the ties and the power.
	ann.stop()
	revived := serveAt(t, groupchat.Standalone{Home: ann.home, Listen: "127.0.0.1:0"})
	eventually(t, tallied)
	revived.awaitGroup(online(4))
}

func TestChatFaultsLeaveConsensusAlone(t *testing.T) {
	t.Parallel()
	n := newNode(t, strings.Repeat("long", 40))
	require.NoError(t, os.MkdirAll(filepath.Join(n.home, "chat"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(n.home, "chat", "chat.db"), []byte(strings.Repeat("junk", 9000)), 0o600))
	require.NoError(t, n.tryStart(genesis(map[*testNode]int64{n: 1}), groupchat.Option(groupchat.DefaultConfig())))
	eventually(t, func(c *assert.CollectT) {
		_, err := n.Status(t.Context())
		require.ErrorContains(c, err, "chat.db")
		require.Greater(c, n.node.BlockStore().Height(), int64(1))
	})
}

func TestNodeTakesOverFromAStandaloneHost(t *testing.T) {
	t.Parallel()
	n, friend := newNode(t, "ann"), newNode(t, "bob")
	doc := genesis(map[*testNode]int64{newNode(t, "absent"): 1})
	daemon := serveAt(t, groupchat.Standalone{Home: n.home})
	daemon.create()
	require.ErrorContains(t, groupchat.Serve(t.Context(), groupchat.Standalone{Home: n.home}), "another chat host")
	n.start(doc, groupchat.Option(groupchat.DefaultConfig()))
	friend.start(doc, groupchat.Option(groupchat.DefaultConfig()))
	n.link(friend)
	eventually(t, func(c *assert.CollectT) {
		status, err := n.Status(t.Context())
		require.NoError(c, err)
		require.Equal(c, "node", status.Host)
	})
	n.invite(friend.member, false)
}

// junkSender speaks on the chat's channel, and sends what is not a frame.
type junkSender struct{ p2p.BaseReactor }

func (*junkSender) GetChannels() []*p2p.ChannelDescriptor {
	return []*p2p.ChannelDescriptor{{ID: 0x6c, Priority: 1, MessageType: &gogotypes.Empty{}}}
}

func (*junkSender) AddPeer(peer p2p.Peer) {
	peer.Send(p2p.Envelope{ChannelID: 0x6c, Message: &gogotypes.StringValue{Value: "junk"}})
}

func TestMalformedFrameCostsNoConsensusLink(t *testing.T) {
	t.Parallel()
	ann, other := newNode(t, "ann"), newNode(t, "other")
	doc := genesis(map[*testNode]int64{ann: 1, other: 1})
	junk := new(junkSender)
	junk.BaseReactor = *p2p.NewBaseReactor("Junk", junk)
	ann.start(doc, groupchat.Option(groupchat.DefaultConfig()))
	require.NoError(t, other.tryStart(doc, node.CustomReactors(map[string]p2p.Reactor{"JUNK": junk})))
	other.link(ann)
	eventually(t, func(c *assert.CollectT) {
		status, err := ann.Status(t.Context())
		require.NoError(c, err)
		require.Equal(c, uint64(1), status.Counters.Rejected)
		require.Zero(c, status.Peers)
		require.Greater(c, ann.node.BlockStore().Height(), int64(1), "blocks need both validators")
	})
}

func TestDefaultMonikerIsNotShown(t *testing.T) {
	t.Parallel()
	n := newNode(t, ".cometbft")
	n.config.Moniker = config.DefaultConfig().Moniker
	n.start(genesis(map[*testNode]int64{n: 1}), groupchat.Option(groupchat.DefaultConfig()))
	self, err := n.Identity(t.Context())
	require.NoError(t, err)
	require.Equal(t, "member-"+self.ID[:6], self.Name)
}

func TestUnworkableSetupStopsTheStart(t *testing.T) {
	t.Parallel()
	n := newNode(t, "ann")
	option := groupchat.Option(groupchat.DefaultConfig())
	require.ErrorContains(t, n.tryStart(genesis(map[*testNode]int64{n: 1}), option, option), "0x6c is taken")
}
