package scenarios_test

import (
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bloomhop/bloomhop/e2e/testnet"
)

// Each node swaps the cometbft binary for bloomhop on the same home, and back.
// A stock restart loses the txs that only its own mempool held. So a node's
// clients leave it and see their txs commit first, and then none may be lost.
func TestALoadedNetworkSwitchesToBloomhopAndBack(t *testing.T) {
	t.Parallel()
	m := manifest(testnet.Random, 6, 4)
	m.Degree, m.Load.Rate = 4, 50
	m.Config += `consensus.timeout_propose = "1s"`
	m.Overrides = []testnet.Override{{Nodes: []int{0, 1, 2, 3, 4, 5}, ExternalApp: true}}
	net := layOut(t, m)
	require.NotEmpty(t, *stockBinary, "-stock-binary is not set")
	// A stock node checks its peers' txs concurrently, and now and then lists two of
	// an account's the wrong way round. Only bloomhop's order is on trial here.
	install := func(node *testnet.Node, program string) {
		node.Binary, node.App.Faults.SortProposals = program, program == *stockBinary
	}
	for _, node := range net.Nodes {
		install(node, *stockBinary)
	}
	require.NoError(t, net.Start(t.Context()))

	switchAll := func(to string) (copies float64) {
		for _, node := range slices.Backward(net.Nodes) {
			install(node, to)
			underLoad(t, net, node, node.Restart)
		}
		_, err := net.SendAndSettle(t.Context(), m.Load.For(3*time.Second))
		require.NoError(t, err)
		figures, err := net.Measure(t.Context(), m.Load.For(3*time.Second))
		require.NoError(t, err)
		requireNoFailedTx(t, net)
		return figures.Copies
	}
	upgraded := switchAll(*binary)
	rolledBack := switchAll(*stockBinary)
	t.Logf("copies a node: %.2f on bloomhop, %.2f back on stock", upgraded, rolledBack)
	require.Less(t, upgraded, rolledBack/2)
}

// underLoad interrupts the node, and keeps the others loaded until it is back.
func underLoad(t *testing.T, net *testnet.Network, node *testnet.Node, interrupt func() error) {
	t.Helper()
	_, err := net.SendAndSettle(t.Context(), net.Manifest.Load.For(time.Second))
	requireNoFailedTx(t, net)
	require.NoError(t, err, "before %s was interrupted", node.Name)
	load := net.Manifest.Load
	for _, other := range net.Nodes {
		if other != node {
			load.Origins = append(load.Origins, other.Index)
		}
	}
	back := make(chan error, 1)
	go func() {
		time.Sleep(time.Second)
		err := interrupt()
		if err == nil {
			err = net.WaitReady(t.Context())
		}
		back <- err
	}()
	for len(back) == 0 {
		send(t, net, load.For(3*time.Second))
	}
	require.NoError(t, <-back)
}

// requireNoFailedTx names each tx that failed in a block, and who proposed it.
func requireNoFailedTx(t *testing.T, net *testnet.Network) {
	t.Helper()
	failure := net.CheckBlocks(t.Context())
	if failure == nil {
		return
	}
	client := rpc(t, net.Nodes[0])
	for h, last := int64(1), height(t, net.Nodes[0]); h < last; h++ {
		results, err := client.BlockResults(t.Context(), &h)
		require.NoError(t, err)
		block, err := client.Block(t.Context(), &h)
		require.NoError(t, err)
		proposer := net.Nodes[slices.IndexFunc(net.Nodes, func(n *testnet.Node) bool {
			return n.ValidatorKey != nil && slices.Equal(n.ValidatorKey.Address(), block.Block.ProposerAddress)
		})]
		for _, result := range results.TxsResults {
			if result.IsErr() {
				t.Logf("block %d of %d, by %s, now on %s: %s", h, last, proposer.Name, filepath.Base(proposer.Binary), result.Log)
			}
		}
	}
	t.Fatal(failure)
}
