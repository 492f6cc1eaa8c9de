package e2e

import (
	"os/exec"
	"strconv"
	"testing"

	"github.com/cosmos/cosmos-sdk/crypto/keys/secp256k1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bloomhop/bloomhop/groupchat/chatapi"
	"github.com/bloomhop/bloomhop/internal/ports/portstest"
	"github.com/bloomhop/bloomhop/reactor"
)

const group = "validators"

func TestTransfersThenAHaltAndARollCall(t *testing.T) {
	nodes := []*node{
		{name: "ash", binary: wiredBinary, stake: 30},
		{name: "birch", binary: wiredBinary, stake: 25, dials: []int{0}},
		{name: "cedar", binary: wiredBinary, stake: 20, dials: []int{0, 1}},
		{name: "elm", binary: wiredBinary, stake: 15, dials: []int{0, 2}},
		{name: "stock-validator", binary: stockBinary, stake: 10, dials: []int{1, 3}},
		{name: "stock-full", binary: stockBinary, dials: []int{2}},
		{name: "full", binary: wiredBinary, dials: []int{1, 2, 3}},
	}
	members := nodes[:4]
	keys, accounts := make([]*secp256k1.PrivKey, senders), make([]string, senders)
	for i := range keys {
		keys[i] = secp256k1.GenPrivKey()
		accounts[i] = addressOf(keys[i]).String()
	}
	setUp(t, nodes, accounts...)
	for _, n := range nodes {
		n.start()
	}
	for _, n := range nodes {
		n.awaitHeight(2)
	}

	checkTransfers(t, nodes, keys)
	checkBroadcastRan(t, nodes[6], nodes[1])
	formGroup(t, members)
	halt(t, nodes)
	checkRollCall(t, members)
	for _, n := range nodes {
		n.stop()
	}
	checkTiesOutliveTheNode(t, members[0])
}

// checkBroadcastRan shows that the transfers did not simply go by flooding. It
// takes a node whose three peers are all capable, and one that also has a stock peer.
func checkBroadcastRan(t *testing.T, inner, border *node) {
	status, err := reactor.ReadStatus(t.Context(), inner.home)
	require.NoError(t, err)
	require.Positive(t, status.BytesIn)
	require.Greater(t, status.Copies, status.Duplicates)
	t.Logf("copies a tx at a node with three capable peers, from a cold start: %.2f",
		float64(status.Copies)/float64(status.Copies-status.Duplicates))
	require.Contains(t, inner.run("bloomhop", "status"), "3 capable, 0 stock")
	require.Contains(t, border.run("bloomhop", "status"), "3 capable, 1 stock")
}

func (n *node) chat() *chatapi.Client { return chatapi.NewClient(n.home) }

// formGroup has each validator put its chat tag on chain and join the first one's group.
func formGroup(t *testing.T, members []*node) {
	ctx, root := t.Context(), members[0].chat()
	_, err := root.Create(ctx, group, "")
	require.NoError(t, err)
	for i, n := range members {
		identity, err := n.chat().Identity(ctx)
		require.NoError(t, err)
		require.Contains(t, n.run("tx", "staking", "edit-validator", "--details", "We validate. "+identity.ChainTag,
			"--from", "operator", "--keyring-backend", "test", "--chain-id", chainID, "--node", "tcp://"+n.rpc, "--yes"), "code: 0")
		if i == 0 {
			continue
		}
		_, err = root.Invite(ctx, group, identity.Card, false)
		require.NoError(t, err)
		eventually(t, func(c *assert.CollectT) {
			_, err := n.chat().Accept(ctx, group)
			require.NoError(c, err)
		})
	}
	eventually(t, func(c *assert.CollectT) {
		listed, err := root.Members(ctx, group)
		require.NoError(c, err)
		require.Len(c, listed, len(members))
		for _, member := range listed {
			require.Equal(c, chatapi.TieChain, member.Tie.Kind, member.Name)
			require.Equal(c, member.Name, member.Tie.Moniker)
		}
	})
}

// halt restarts every node with a halt height, as before an upgrade, and waits for it.
func halt(t *testing.T, nodes []*node) {
	height := nodes[0].awaitHeight(1) + 8
	for _, n := range nodes {
		n.stop()
	}
	for _, n := range nodes {
		n.start("--halt-height", strconv.FormatInt(height, 10))
	}
	for _, n := range nodes {
		eventually(t, func(c *assert.CollectT) {
			require.Contains(c, n.log(), "halt per configuration", n.name)
		})
	}
	t.Logf("%d nodes restarted cleanly and halted at height %d", len(nodes), height)
}

func checkRollCall(t *testing.T, members []*node) {
	ctx, root := t.Context(), members[0]
	haltedAt := root.awaitHeight(1)
	call, err := root.chat().Ask(ctx, group, chatapi.Question{Text: "Ready for the upgrade?", Height: haltedAt})
	require.NoError(t, err)
	for _, n := range members {
		eventually(t, func(c *assert.CollectT) {
			_, err := n.chat().Answer(ctx, group, call.Asked.ID, n.name != "elm", "")
			require.NoError(c, err)
		})
	}
	for _, n := range members {
		eventually(t, func(c *assert.CollectT) {
			call, err = n.chat().RollCall(ctx, group, call.Asked.ID)
			require.NoError(c, err)
			require.Equal(c, chatapi.Power{Proven: 75}, call.Ready, n.name)
			require.Equal(c, chatapi.Power{Proven: 15}, call.NotReady, n.name)
		})
		require.EqualValues(t, 100, call.Total)
		require.EqualValues(t, 67, call.Needed)
		require.Len(t, call.MissingValidators, 1)
		require.Equal(t, "stock-validator", call.MissingValidators[0].Moniker)
	}
	require.Equal(t, haltedAt, root.awaitHeight(1), "the chain went on")
	t.Logf("roll call in the halt: %d of %d ready by on-chain ties, %d needed, %d not ready, %s missing",
		call.Ready.Proven, call.Total, call.Needed, call.NotReady.Proven, call.MissingValidators[0].Moniker)
}

func checkTiesOutliveTheNode(t *testing.T, n *node) {
	n.launch("bloomhop", "chat", "serve", "--listen", portstest.Addr(t))
	eventually(t, func(c *assert.CollectT) {
		identity, err := n.chat().Identity(t.Context())
		require.NoError(c, err)
		require.Equal(c, chatapi.TieChain, identity.Tie.Kind)
		require.EqualValues(c, n.stake, identity.Tie.Power)
	})
	status := exec.Command(n.binary, "bloomhop", "status")
	status.Env = []string{"HOME=" + t.TempDir(), "MINID_HOME=" + n.home}
	output, err := status.CombinedOutput()
	require.NoError(t, err, string(output))
	require.Contains(t, string(output), "(tie: chain), power 30 of 100")
	n.stop()
}
