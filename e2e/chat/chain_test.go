package chat_test

import (
	"context"
	"encoding/hex"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	rpchttp "github.com/cometbft/cometbft/rpc/client/http"
	"github.com/stretchr/testify/require"

	"github.com/bloomhop/bloomhop/app/accounts/ledger"
	"github.com/bloomhop/bloomhop/e2e/chat"
	"github.com/bloomhop/bloomhop/e2e/testnet"
	"github.com/bloomhop/bloomhop/groupchat/chatapi"
)

// newChain starts the manifest's nodes and one stock node, and forms the group.
func newChain(t *testing.T, manifest testnet.Manifest, adjust func(*testnet.Network)) (*testnet.Network, chat.Chain) {
	t.Helper()
	manifest.Overrides = []testnet.Override{{Nodes: []int{manifest.Nodes}, Stock: true}}
	manifest.Nodes++
	net, err := testnet.New(manifest, binary(t))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, net.Close()) })
	if adjust != nil {
		adjust(net)
	}
	require.NoError(t, net.Start(t.Context()))
	chain, err := chat.OnNetwork(t.Context(), net)
	require.NoError(t, err)
	return net, chain
}

func height(t *testing.T, node *testnet.Node) int64 {
	t.Helper()
	status, err := node.Status(t.Context())
	require.NoError(t, err)
	return status.Height
}

func TestChatThroughAHalt(t *testing.T) {
	ctx := t.Context()
	net, chain := newChain(t, chat.SentryManifest(), nil)
	for _, member := range chain.Validators[1:3] {
		require.NoError(t, member.Certify(ctx))
	}
	c := listen(t, chain.Validators)
	c.talk(chat.AllBut(4), 8)

	// Half the power goes, the group's root with it, and a sentry of each survivor.
	require.NoError(t, net.Apply(ctx, testnet.Kill, 0, 3, net.Nodes[1].Sentries[0].Index, net.Nodes[2].Sentries[0].Index))
	time.Sleep(2 * time.Second) // a block that had its votes may still commit
	halted := height(t, net.Nodes[1])
	delivery := c.talk([]int{1, 2}, 100)

	_, err := chain.Validators[1].Ask(ctx, chat.Group, chatapi.Question{Text: "ready to restart?", Height: halted + 1})
	require.NoError(t, err)
	require.NoError(t, chat.WaitMessages(ctx, chain.Validators[1:3], c.Sent()+1))
	for _, member := range chain.Validators[1:3] {
		_, err := member.Answer(ctx, chat.Group, "", true, "")
		require.NoError(t, err)
	}
	require.NoError(t, chat.WaitMessages(ctx, chain.Validators[1:3], c.Sent()+3))
	call, err := chain.Validators[2].RollCall(ctx, chat.Group, "")
	require.NoError(t, err)
	require.Equal(t, chatapi.Power{Proven: call.Total / 2}, call.Ready)
	require.Len(t, call.MissingValidators, 2)
	require.Equal(t, halted, height(t, net.Nodes[1]), "the chain must be halted")
	t.Logf("halted at height %d; median latency %s, worst %s", halted, delivery.Quantile(0.5), delivery.Quantile(1))

	require.NoError(t, net.Apply(ctx, testnet.Start, 0, 3))
	require.NoError(t, chat.Wait(ctx, func() error { return agree(ctx, chain.Validators) }))
}

func TestChatThroughAConsensusFailure(t *testing.T) {
	ctx := t.Context()
	net, chain := newChain(t, chat.SentryManifest(), nil)
	// Two failed validators stop the chain, so the last two may never reach their fault.
	for _, node := range slices.Backward(net.Nodes) {
		require.NoError(t, node.SetFaults(ctx, ledger.Faults{FailBlocks: true}))
	}
	require.NoError(t, net.WaitEach(ctx, net.Nodes[2:], func(node *testnet.Node) error {
		log, err := os.ReadFile(node.LogPath())
		if err == nil && !strings.Contains(string(log), "CONSENSUS FAILURE") {
			err = errors.New("has not failed")
		}
		return err
	}))
	// Long enough for the peers' votes to pile up behind the stopped consensus.
	delivery := listen(t, chain.Validators).talk(chat.AllBut(4), 600)
	t.Logf("after CONSENSUS FAILURE: median latency %s, worst %s", delivery.Quantile(0.5), delivery.Quantile(1))
}

// Every validator sends as fast as its host lets it.
func TestAFloodDoesNotSlowBlocks(t *testing.T) {
	t.Run("mesh", func(t *testing.T) { flood(t, testnet.DefaultManifest()) })
	t.Run("sentries", func(t *testing.T) { flood(t, chat.SentryManifest()) })
}

func flood(t *testing.T, manifest testnet.Manifest) {
	const blocks = 15
	ctx := t.Context()
	net, chain := newChain(t, manifest, nil)
	client, err := rpchttp.New(net.Nodes[0].RPCURL(), "/websocket")
	require.NoError(t, err)
	pace := func() (mean time.Duration, extraRounds int32) {
		from := height(t, net.Nodes[0]) + 2
		require.NoError(t, net.WaitHeight(ctx, from+blocks+1))
		var times []time.Time
		for h := from; h <= from+blocks; h++ {
			commit, err := client.Commit(ctx, &h)
			require.NoError(t, err)
			times, extraRounds = append(times, commit.Time), extraRounds+commit.Commit.Round
		}
		return times[blocks].Sub(times[0]) / blocks, extraRounds
	}
	calm, _ := pace()
	connections := countConnections(net)

	flooding, stop := context.WithCancel(ctx)
	ended, start := make(chan error), time.Now()
	go func() { ended <- chat.Fill(flooding, chain.Validators, 0, 1_000_000) }()
	flooded, extraRounds := pace()
	group, err := chain.Validators[0].Group(ctx, chat.Group)
	require.NoError(t, err)
	rate := float64(group.Messages) / time.Since(start).Seconds()
	stop()
	require.ErrorIs(t, <-ended, context.Canceled)

	t.Logf("a block every %s when calm, and every %s while %.0f messages a second cross the network", calm, flooded, rate)
	require.Greater(t, rate, 100.0, "that was no flood")
	require.Zero(t, extraRounds)
	require.Less(t, flooded, calm+calm/10)
	// That covers the stock node's links, which must neither drop nor fall behind.
	require.Equal(t, connections, countConnections(net), "a link was dropped and dialed again")
	require.NoError(t, net.WaitReady(ctx))
}

func countConnections(net *testnet.Network) (total int64) {
	for _, link := range net.Links {
		total += link.Connections()
	}
	return total
}

// addOutsider has the root invite a host that runs on its own.
func addOutsider(t *testing.T, chain chat.Chain) (*chat.Fleet, *chat.Host) {
	t.Helper()
	fleet := newFleet(t, 0, 0)
	outsider, err := fleet.Add(t.Context())
	require.NoError(t, err)
	require.NoError(t, chat.Join(t.Context(), chain.Validators[0], outsider.Member, false))
	return fleet, outsider
}

// At an upgrade height no node starts. Their homes are served in their place.
func TestChatWithEveryNodeDown(t *testing.T) {
	ctx := t.Context()
	net, chain := newChain(t, testnet.DefaultManifest(), func(net *testnet.Network) {
		root := net.Nodes[0]
		root.Settings.Chat.Advertise, root.Settings.Chat.Dial = root.P2PAddr, true
	})
	fleet, _ := addOutsider(t, chain)
	require.NoError(t, chain.Validators[1].Certify(ctx))
	require.NoError(t, chat.WaitOnline(ctx, chain.Validators, 5))
	listen(t, chain.Validators).talk(chat.AllBut(4), 20)

	for _, node := range net.Nodes {
		require.NoError(t, node.Stop())
	}
	for _, validator := range chain.Validators[1:3] {
		_, err := fleet.Serve(ctx, validator)
		require.NoError(t, err)
		_, err = validator.Send(ctx, chat.Group, "my node is down", false)
		require.NoError(t, err)
	}
	require.NoError(t, chat.WaitMessages(ctx, fleet.Running(), 22))
	require.NoError(t, agree(ctx, fleet.Running()))
	tie := memberOf(t, chain.Validators[2], chain.Validators[1]).Tie
	require.Equal(t, chatapi.TieCertificate, tie.Kind)
	require.Positive(t, tie.Power)
	require.NoError(t, chat.WaitOnline(ctx, fleet.Running(), 3))
}

// A member with an open address is in the group, and the validators lose every
// link that chat could take. They still dial no one.
func TestAValidatorStaysHidden(t *testing.T) {
	ctx := t.Context()
	net, chain := newChain(t, chat.SentryManifest(), func(net *testnet.Network) {
		for _, sentry := range net.Nodes[0].Sentries {
			sentry.Settings.Chat.Advertise, sentry.Settings.Chat.Dial = sentry.P2PAddr, true
		}
	})
	_, outsider := addOutsider(t, chain)

	c := listen(t, append(slices.Clone(chain.Validators), outsider.Member))
	c.talk(chat.AllBut(5), 20)
	for i, validator := range chain.Validators {
		require.True(t, memberOf(t, outsider.Member, validator).Hidden)
		peers, err := net.Nodes[i].Peers(ctx)
		require.NoError(t, err)
		require.Equal(t, len(net.Nodes[i].Sentries), peers)
	}
	requireNoTrace(t, outsider.Home, net.Nodes[:4])

	history, err := outsider.Transcript(ctx)
	require.NoError(t, err)
	for _, relay := range chain.Relays {
		read, _ := relay.Transcript(ctx) // a relay may refuse, or show nothing readable
		require.False(t, slices.ContainsFunc(read, func(m chatapi.Message) bool { return !m.Unreadable }))
		require.False(t, strings.Contains(chatFiles(t, relay.Home), history[0].Text))
	}

	cutOff := net.Nodes[1]
	require.NoError(t, net.Apply(ctx, testnet.Disconnect, cutOff.Index))
	require.NoError(t, chat.WaitOnline(ctx, chain.Validators[1:2], 1))
	_, err = chain.Validators[1].Send(ctx, chat.Group, "written while cut off", false)
	require.NoError(t, err)
	for end := time.Now().Add(8 * time.Second); time.Now().Before(end); time.Sleep(50 * time.Millisecond) {
		peers, err := cutOff.Peers(ctx)
		require.NoError(t, err)
		require.Zero(t, peers, "the validator dialed out")
	}
	require.NoError(t, net.Apply(ctx, testnet.Heal))
	require.NoError(t, chat.WaitMessages(ctx, c.members, len(history)+1))
}

// requireNoTrace looks through all that a member has stored for the nodes' addresses and p2p ids.
func requireNoTrace(t *testing.T, home string, hidden []*testnet.Node) {
	t.Helper()
	stored := chatFiles(t, home)
	for _, node := range hidden {
		raw, err := hex.DecodeString(string(node.ID))
		require.NoError(t, err)
		for _, trace := range []string{node.P2PAddr, string(node.ID), string(raw)} {
			require.False(t, strings.Contains(stored, trace), "%s shows %q", node.Name, trace)
		}
	}
	// The same search finds an address that is meant to be known.
	require.True(t, strings.Contains(stored, hidden[0].Sentries[0].P2PAddr))
}

func chatFiles(t *testing.T, home string) string {
	t.Helper()
	stored, err := os.ReadFile(filepath.Join(home, "chat", "chat.db"))
	require.NoError(t, err)
	return string(stored)
}
