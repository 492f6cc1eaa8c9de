package scenarios_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bloomhop/bloomhop/app/accounts/ledger"
	"github.com/bloomhop/bloomhop/e2e/testnet"
)

// A built-in app makes CheckTx wait out the recheck; an app behind a socket
// makes it fail with ErrRecheckFull.
func TestTxsThatArriveDuringARecheckCommit(t *testing.T) {
	t.Parallel()
	for name, external := range map[string]bool{"built-in": false, "socket": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := manifest(testnet.Line, 3, 1)
			m.Config = `consensus.timeout_commit = "1s"
mempool.recheck_timeout = "10s"`
			m.Overrides = []testnet.Override{{Nodes: []int{0}, ExternalApp: external}}
			net := start(t, m)
			validator, origin := net.Nodes[0], net.Nodes[2]

			require.NoError(t, validator.SetFaults(t.Context(), holdTxs))
			submit(t, origin, txsOf("alice", 0, 10)...)
			waitPending(t, net, 10, net.Nodes...)
			require.NoError(t, validator.SetFaults(t.Context(), ledger.Faults{MaxProposalTxs: 5, RecheckDelay: 300 * time.Millisecond}))

			// The app commits before its recheck of 1.5 s begins.
			require.NoError(t, net.WaitEach(t.Context(), net.Nodes[:1], func(node *testnet.Node) error {
				state, err := node.State(t.Context())
				if err == nil && state.Executed == 0 {
					err = fmt.Errorf("nothing executed at height %d", state.Height)
				}
				return err
			}))
			submit(t, origin, txsOf("alice", 10, 20)...)
			waitExecuted(t, net, 20)
		})
	}
}

// The client moves on as soon as the next node has the last tx, as one behind a
// load balancer does, so other nodes get the account's txs by racing routes.
func TestAnAccountThatChangesNodeWithEveryTx(t *testing.T) {
	t.Parallel()
	const txs = 120
	for _, keepInvalid := range []bool{false, true} {
		t.Run(fmt.Sprint("keep-invalid=", keepInvalid), func(t *testing.T) {
			t.Parallel()
			m := manifest(testnet.Random, 10, 2)
			m.Degree = 4
			m.Links = testnet.Links{MinDelay: time.Millisecond, MaxDelay: 60 * time.Millisecond, Jitter: 30 * time.Millisecond}
			m.Config = fmt.Sprint("mempool.keep-invalid-txs-in-cache = ", keepInvalid)
			net := start(t, m)
			require.NoError(t, net.Halt(t.Context(), holdTxs))
			for i, tx := range txsOf("alice", 0, txs) {
				node := net.Nodes[i%len(net.Nodes)]
				require.Eventually(t, func() bool {
					held, err := node.Pending(t.Context())
					return err == nil && held == i
				}, net.Patience, 3*time.Millisecond, "%s never got tx %d", node.Name, i-1)
				submit(t, node, tx)
			}
			waitPending(t, net, txs, net.Nodes...)
			require.NoError(t, net.Halt(t.Context(), ledger.Faults{}))
			waitExecuted(t, net, txs)
		})
	}
}

func TestSmallPoolsFetchABurstAsBlocksMakeRoom(t *testing.T) {
	t.Parallel()
	m := manifest(testnet.Line, 4, 2)
	m.Overrides = []testnet.Override{
		{Nodes: []int{0, 1}, Config: "mempool.size = 50"},
		{Nodes: []int{2}, Config: "mempool.size = 120"},
	}
	net := start(t, m)
	send(t, net, burst(3, 1000, 250))
	require.NoError(t, net.Settle(t.Context()))
	require.NoError(t, net.CheckBlocks(t.Context()))
}

func TestALaggingPeerEndsWithAllThatIsPending(t *testing.T) {
	t.Parallel()
	m := manifest(testnet.Line, 3, 1)
	net := start(t, m)
	laggard := net.Nodes[2]
	require.NoError(t, laggard.SetFaults(t.Context(), ledger.Faults{CommitDelay: time.Second}))
	m.Load.Origins = []int{0, 1}
	for height(t, net.Nodes[0])-height(t, laggard) < 5 {
		send(t, net, m.Load.For(3*time.Second))
	}
	// These follow txs that the laggard has yet to commit.
	submit(t, net.Nodes[0], txsOf("alice", 0, 50)...)
	waitPending(t, net, 0, net.Nodes[0])
	require.NoError(t, net.Nodes[0].SetFaults(t.Context(), holdTxs))
	submit(t, net.Nodes[0], txsOf("alice", 50, 100)...)
	time.Sleep(3 * time.Second)

	require.NoError(t, laggard.SetFaults(t.Context(), ledger.Faults{}))
	waitBlocks(t, net, 2)
	waitPending(t, net, 50, net.Nodes...)
}

func TestALateJoinerWithASlowAppGetsAFullPool(t *testing.T) {
	t.Parallel()
	m := manifest(testnet.Line, 3, 2)
	m.Config = `consensus.timeout_commit = "10ms"
consensus.peer_gossip_sleep_duration = "10ms"`
	m.Overrides = []testnet.Override{{Nodes: []int{2}, Late: true}}
	net := start(t, m)
	submit(t, net.Nodes[0], txsOf("alice", 0, 100)...)
	waitExecuted(t, net, 100)
	require.NoError(t, net.WaitHeight(t.Context(), 200))
	// Blocks slow down, since consensus cannot catch up with them at this pace.
	require.NoError(t, net.Halt(t.Context(), ledger.Faults{EmptyProposals: true, CommitDelay: 500 * time.Millisecond}))
	for first := uint64(100); first < 5100; first += 500 {
		submit(t, net.Nodes[0], txsOf("alice", first, first+500)...)
	}

	joiner := net.Nodes[2]
	joiner.App.Faults.CheckDelay = time.Millisecond
	require.NoError(t, joiner.Start())
	require.NoError(t, net.WaitReady(t.Context()))
	waitPending(t, net, 5000, net.Nodes...)
	waitBlocks(t, net, 1)
}

func TestAStateSyncedNodeGetsWhatWasPendingBeforeIt(t *testing.T) {
	t.Parallel()
	m := manifest(testnet.Line, 3, 1)
	m.Config = `consensus.timeout_commit = "400ms"`
	m.Overrides = []testnet.Override{{Nodes: []int{2}, Late: true}}
	net := start(t, m)
	submit(t, net.Nodes[0], txsOf("alice", 0, 100)...)
	waitExecuted(t, net, 100)
	require.NoError(t, net.Halt(t.Context(), holdTxs))
	submit(t, net.Nodes[0], txsOf("alice", 100, 300)...)
	waitBlocks(t, net, 12)

	joiner := net.Nodes[2]
	require.NoError(t, net.Apply(t.Context(), testnet.StateSync, joiner.Index))
	require.NoError(t, net.WaitReady(t.Context()))
	status, err := joiner.Status(t.Context())
	require.NoError(t, err)
	require.Greater(t, status.EarliestHeight, int64(1), "it synced blocks, not a snapshot")
	waitPending(t, net, 200, joiner)

	submit(t, joiner, txsOf("alice", 300, 301)...)
	require.NoError(t, net.Halt(t.Context(), ledger.Faults{}))
	waitExecuted(t, net, 301)
}
