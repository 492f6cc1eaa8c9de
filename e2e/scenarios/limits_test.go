package scenarios_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/bloomhop/bloomhop/app/accounts/ledger"
	"github.com/bloomhop/bloomhop/e2e/testnet"
)

// heapBoundMB is what the plugin may hold beyond the pool.
const heapBoundMB = 64

// kvstore admits a tx any number of times, so only the node keeps it from
// coming back. Three times the cache's worth goes through small pools.
func TestNoCommittedTxReturnsAfterAnOverload(t *testing.T) {
	const batches, batchTxs = 10, 500
	m := manifest(testnet.Random, 6, 4)
	m.Degree = 3
	m.Links.MaxDelay = 60 * time.Millisecond
	m.Config += "proxy_app = \"kvstore\"\nmempool.size = 2000"
	net := start(t, m)

	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	var clients errgroup.Group
	for _, node := range net.Nodes {
		clients.Go(func() error {
			for batch := range batches {
				var txs [][]byte
				for i := range batchTxs {
					txs = append(txs, fmt.Appendf(nil, "%s-%d-%d=v", node.Name, batch, i))
				}
				for len(txs) > 0 && ctx.Err() == nil {
					accepted, refusal := node.Submit(ctx, txs...)
					if txs = txs[accepted:]; refusal != nil {
						time.Sleep(200 * time.Millisecond)
					}
				}
			}
			return ctx.Err()
		})
	}
	require.NoError(t, clients.Wait())
	waitPending(t, net, 0, net.Nodes...)
	waitBlocks(t, net, 3)
	waitPending(t, net, 0, net.Nodes...)

	quiet := len(timesCommitted(t, net.Nodes[0]))
	time.Sleep(10 * time.Second)
	times := timesCommitted(t, net.Nodes[0])
	require.Len(t, times, quiet, "txs were committed in the silence")
	// CometBFT itself can accept a tx and then find its pool full.
	require.InEpsilon(t, len(net.Nodes)*batches*batchTxs, len(times), 0.01)
	for tx, n := range times {
		require.Equal(t, 1, n, "times that %s was committed", tx)
	}
	for _, node := range net.Nodes {
		require.Zero(t, pending(t, node), node.Name)
	}
}

func TestATxUnderTheFeeFloorIsNotFetchedOverAndOver(t *testing.T) {
	t.Parallel()
	const txs, size = 10, 200_000
	m := manifest(testnet.Mesh, 6, 1)
	m.Overrides = []testnet.Override{{Nodes: []int{3, 4, 5}, MinFee: 5}}
	net := start(t, m)
	require.NoError(t, net.Halt(t.Context(), holdTxs))
	send(t, net, burst(1, txs, size))
	waitPending(t, net, txs, net.Nodes[:3]...)
	waitBlocks(t, net, 60)

	for _, node := range net.Nodes[3:] {
		copies := metrics(t, node).Traffic().Gossip / (txs * size)
		t.Logf("%s received %.2f copies", node.Name, copies)
		require.LessOrEqual(t, copies, 3.05, "flooding sends one copy from each of three holders")
		require.Zero(t, pending(t, node))
	}
	submit(t, net.Nodes[1], ledger.Tx{Account: "generous", Fee: 5}.Bytes())
	waitPending(t, net, 1, net.Nodes[3:]...)
}

func TestATxTooLargeForANeighbourLeavesTheLinkUp(t *testing.T) {
	t.Parallel()
	m := manifest(testnet.Line, 4, 1)
	m.Blocks = false
	m.Config = "mempool.max_tx_bytes = 4194304"
	m.Overrides = []testnet.Override{{Nodes: []int{2}, Config: "mempool.max_tx_bytes = 1048576"}}
	net := start(t, m)
	connections := net.Connections()

	send(t, net, burst(0, 5, 250))
	send(t, net, burst(0, 1, 2_000_000))
	send(t, net, burst(0, 20, 250))
	send(t, net, burst(3, 20, 250))
	waitPending(t, net, 46, net.Nodes[:2]...)
	waitPending(t, net, 45, net.Nodes[2:]...)
	time.Sleep(10 * time.Second)
	require.NoError(t, net.WaitReady(t.Context()))
	require.Equal(t, connections, net.Connections(), "a link dropped")
}

// A node cannot commit while its CheckTx is blocked, whatever spreads its txs,
// so here it is a full node; the next test has a validator.
func TestABlockedAppCostsTheChainNoRound(t *testing.T) {
	t.Parallel()
	m := manifest(testnet.Mesh, 5, 4)
	m.Config = ""
	net := start(t, m)
	blocked := net.Nodes[4]
	waitBlocks(t, net, 2)
	first, heap := height(t, net.Nodes[0]), liveHeapMB(t, blocked)

	require.NoError(t, blocked.SetFaults(t.Context(), ledger.Faults{BlockCheck: true}))
	send(t, net, testnet.Load{Rate: 50, Sizes: []int{250, 4000}, Burst: 1, Origins: []int{0, 1, 2, 3}, Duration: time.Minute})
	require.Less(t, liveHeapMB(t, blocked)-heap, float64(heapBoundMB))
	requireNoExtraRound(t, net.Nodes[0], first)

	require.NoError(t, blocked.SetFaults(t.Context(), ledger.Faults{}))
	require.NoError(t, net.Settle(t.Context()))
	require.NoError(t, net.CheckBlocks(t.Context()))
}

// The chain is halted, and moves from round to round only with both validators'
// votes. On a stock node the first tx would stop them.
func TestVotesPassAValidatorWhoseCheckTxIsBlocked(t *testing.T) {
	t.Parallel()
	m := manifest(testnet.Line, 2, 2)
	m.Config += `consensus.timeout_precommit = "200ms"
consensus.timeout_precommit_delta = "0s"`
	net := start(t, m)
	blocked := net.Nodes[1]
	require.NoError(t, net.Halt(t.Context(), ledger.Faults{RejectProposals: true}))
	time.Sleep(2 * time.Second) // for a block that was under way
	require.NoError(t, blocked.SetFaults(t.Context(), ledger.Faults{RejectProposals: true, BlockCheck: true}))
	connections, heap := net.Connections(), liveHeapMB(t, blocked)

	// 120 MB in all, so that a queue without a bound would show.
	load := testnet.Load{Rate: 40, Sizes: []int{50_000}, Burst: 1, Origins: []int{0}, Duration: 10 * time.Second}
	for range 6 {
		votes := metrics(t, net.Nodes[0]).Traffic().Votes
		send(t, net, load)
		require.Greater(t, metrics(t, net.Nodes[0]).Traffic().Votes, votes+1000, "votes stopped")
	}
	grown := liveHeapMB(t, blocked) - heap
	t.Logf("the blocked node's heap grew by %.1f MB", grown)
	require.Less(t, grown, float64(heapBoundMB))
	require.Equal(t, connections, net.Connections(), "the link dropped")

	require.NoError(t, blocked.SetFaults(t.Context(), ledger.Faults{RejectProposals: true}))
	require.NoError(t, net.Settle(t.Context()))
}

// Both validators are needed for a block, and their one link carries the repair.
func TestARepairOf100MBCostsTheChainNoRound(t *testing.T) {
	t.Parallel()
	const txs, size = 1000, 100_000
	m := manifest(testnet.Line, 2, 2)
	m.Config = ""
	net := start(t, m)
	require.NoError(t, net.Halt(t.Context(), holdTxs))
	heap := liveHeapMB(t, net.Nodes[1])
	require.NoError(t, net.Apply(t.Context(), testnet.Disconnect, 1))
	send(t, net, burst(0, txs, size))
	stalled := height(t, net.Nodes[0])

	require.NoError(t, net.Apply(t.Context(), testnet.Heal))
	require.NoError(t, net.WaitReady(t.Context()))
	began := time.Now()
	require.NoError(t, net.Settle(t.Context()))
	blocks, took := height(t, net.Nodes[0])-stalled, time.Since(began)
	t.Logf("the repair took %s, beside %d blocks", took.Round(time.Second), blocks)
	require.Greater(t, float64(blocks), took.Seconds()/3)
	// The cut itself may cost the next block a round.
	requireNoExtraRound(t, net.Nodes[0], stalled+2)
	require.Less(t, liveHeapMB(t, net.Nodes[1])-heap, float64(txs*size/1e6+heapBoundMB))
}

func requireNoExtraRound(t *testing.T, node *testnet.Node, first int64) {
	t.Helper()
	client, last := rpc(t, node), height(t, node)
	require.Greater(t, last, first)
	for h := first; h <= last; h++ {
		commit, err := client.Commit(t.Context(), &h)
		require.NoError(t, err)
		require.Zero(t, commit.Commit.Round, "the round of block %d", h)
	}
}
