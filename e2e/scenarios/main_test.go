// Package scenarios_test runs faults on real nodes. It needs a node binary, so
// it runs under `make e2e` and is skipped by a plain `go test`.
package scenarios_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	rpchttp "github.com/cometbft/cometbft/rpc/client/http"
	"github.com/stretchr/testify/require"

	"github.com/bloomhop/bloomhop/app/accounts/ledger"
	"github.com/bloomhop/bloomhop/e2e/testnet"
)

var (
	binary      = flag.String("binary", "", "the bloomhop binary")
	stockBinary = flag.String("stock-binary", "", "the cometbft binary of the same release")
)

const fastBlocks = "consensus.timeout_commit = \"200ms\"\n"

var holdTxs = ledger.Faults{EmptyProposals: true}

func TestMain(m *testing.M) {
	if addr := os.Getenv(appMempoolEnv); addr != "" {
		serveAppMempool(addr)
	}
	os.Exit(m.Run())
}

func TestManifests(t *testing.T) {
	t.Parallel()
	paths, err := filepath.Glob("../manifests/faults/*.toml")
	require.NoError(t, err)
	for _, path := range paths {
		m, err := testnet.ReadManifest(path)
		require.NoError(t, err)
		if !needsFreeCPU(m) {
			t.Run(manifestName(path), func(t *testing.T) {
				t.Parallel()
				play(t, m)
			})
		}
	}
}

// These run one at a time, before the parallel tests start.
func TestLargeManifests(t *testing.T) {
	paths, err := filepath.Glob("../manifests/faults/*.toml")
	require.NoError(t, err)
	for _, path := range append(paths, "../manifests/degree8.toml", "../manifests/sentries.toml") {
		m, err := testnet.ReadManifest(path)
		require.NoError(t, err)
		if needsFreeCPU(m) {
			t.Run(manifestName(path), func(t *testing.T) { play(t, m) })
		}
	}
}

func needsFreeCPU(m testnet.Manifest) bool { return m.Nodes > 12 }

func manifestName(path string) string { return strings.TrimSuffix(filepath.Base(path), ".toml") }

func play(t *testing.T, m testnet.Manifest) {
	result, err := start(t, m).Run(t.Context())
	require.NoError(t, err)
	t.Logf("%.3f copies, %.3f× message bytes, p99 %s; under faults p99 %s", result.Copies, result.MessageBytes,
		result.P99.Round(time.Millisecond), result.UnderFaults.P99.Round(time.Millisecond))
	require.NoError(t, m.Expect.Check(result))
}

// manifest is a small network with fast blocks and short links.
func manifest(topology testnet.Topology, nodes, validators int) testnet.Manifest {
	m := testnet.DefaultManifest()
	m.Topology, m.Nodes, m.Validators, m.Config = topology, nodes, validators, fastBlocks
	m.Links = testnet.Links{MinDelay: 2 * time.Millisecond, MaxDelay: 10 * time.Millisecond}
	return m
}

// burst is a load of exactly txs txs, all at once.
func burst(origin, txs, size int) testnet.Load {
	return testnet.Load{Rate: float64(txs) * 1000, Duration: time.Millisecond, Burst: txs, Sizes: []int{size}, Origins: []int{origin}}
}

func layOut(t *testing.T, m testnet.Manifest) *testnet.Network {
	if *binary == "" {
		t.Skip("needs real nodes: run make e2e")
	}
	net, err := testnet.New(m, *binary)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, net.Close()) })
	return net
}

func start(t *testing.T, m testnet.Manifest) *testnet.Network {
	net := layOut(t, m)
	require.NoError(t, net.Start(t.Context()))
	return net
}

func rpc(t *testing.T, node *testnet.Node) *rpchttp.HTTP {
	client, err := rpchttp.New(node.RPCURL(), "/websocket")
	require.NoError(t, err)
	return client
}

func send(t *testing.T, net *testnet.Network, load testnet.Load) {
	t.Helper()
	_, err := net.Send(t.Context(), load)
	require.NoError(t, err)
}

func submit(t *testing.T, node *testnet.Node, txs ...[]byte) {
	t.Helper()
	_, err := node.Submit(t.Context(), txs...)
	require.NoError(t, err)
}

// txsOf returns the account's txs with sequences from first up to end.
func txsOf(account string, first, end uint64) (txs [][]byte) {
	for sequence := first; sequence < end; sequence++ {
		txs = append(txs, ledger.Tx{Account: account, Sequence: sequence}.Bytes())
	}
	return txs
}

func height(t *testing.T, node *testnet.Node) int64 {
	status, err := node.Status(t.Context())
	require.NoError(t, err)
	return status.Height
}

func pending(t *testing.T, node *testnet.Node) int {
	txs, err := node.Pending(t.Context())
	require.NoError(t, err)
	return txs
}

func metrics(t *testing.T, node *testnet.Node) testnet.Metrics {
	scrape, err := node.Metrics(t.Context())
	require.NoError(t, err)
	return scrape
}

func liveHeapMB(t *testing.T, node *testnet.Node) float64 {
	live, err := node.LiveHeap(t.Context())
	require.NoError(t, err)
	return live / 1e6
}

func waitPending(t *testing.T, net *testnet.Network, want int, nodes ...*testnet.Node) {
	t.Helper()
	require.NoError(t, net.WaitEach(t.Context(), nodes, func(node *testnet.Node) error {
		got, err := node.Pending(t.Context())
		if err == nil && got != want {
			err = fmt.Errorf("%d txs pending at height %d, want %d", got, height(t, node), want)
		}
		return err
	}))
}

// waitExecuted waits until every node has executed want txs and failed none.
func waitExecuted(t *testing.T, net *testnet.Network, want uint64) {
	t.Helper()
	require.NoError(t, net.WaitEach(t.Context(), net.Running(), func(node *testnet.Node) error {
		state, err := node.State(t.Context())
		if err == nil && state.Executed != want {
			err = fmt.Errorf("%d txs executed and %d failed, want %d", state.Executed, state.Failed, want)
		}
		return err
	}))
	require.NoError(t, net.CheckBlocks(t.Context()))
}

func waitBlocks(t *testing.T, net *testnet.Network, blocks int64) {
	t.Helper()
	require.NoError(t, net.WaitHeight(t.Context(), height(t, net.Nodes[0])+blocks))
}

// timesCommitted counts how often each tx stands in the node's blocks.
func timesCommitted(t *testing.T, node *testnet.Node) map[string]int {
	times := map[string]int{}
	client := rpc(t, node)
	for h, last := int64(1), height(t, node); h <= last; h++ {
		res, err := client.Block(t.Context(), &h)
		require.NoError(t, err)
		for _, tx := range res.Block.Txs {
			times[string(tx)]++
		}
	}
	return times
}
