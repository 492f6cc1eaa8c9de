package scenarios_test

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/BurntSushi/toml"
	abciserver "github.com/cometbft/cometbft/abci/server"
	cmtapp "github.com/cometbft/cometbft/test/e2e/app"
	"github.com/stretchr/testify/require"

	"github.com/bloomhop/bloomhop/app/accounts/ledger"
	"github.com/bloomhop/bloomhop/e2e/testnet"
)

// asOnStock runs one test on a line of three bloomhop nodes, and on stock ones.
func asOnStock(t *testing.T, test func(*testing.T, testnet.Manifest)) {
	t.Parallel()
	for name, share := range map[string]float64{"bloomhop": 0, "stock": 1} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := manifest(testnet.Line, 3, 1)
			m.StockShare = share
			test(t, m)
		})
	}
}

func TestBroadcastTxModes(t *testing.T) {
	asOnStock(t, func(t *testing.T, m testnet.Manifest) {
		m.Config += "mempool.max_tx_bytes = 1000"
		net := start(t, m)
		ctx, client := t.Context(), rpc(t, net.Nodes[2])

		_, err := client.BroadcastTxAsync(ctx, []byte("alice:0"))
		require.NoError(t, err)
		checked, err := client.BroadcastTxSync(ctx, []byte("alice:1"))
		require.NoError(t, err)
		require.Equal(t, ledger.CodeOK, checked.Code)
		committed, err := client.BroadcastTxCommit(ctx, []byte("alice:2"))
		require.NoError(t, err)
		require.Equal(t, ledger.CodeOK, committed.TxResult.Code)
		require.Positive(t, committed.Height)

		_, err = client.BroadcastTxSync(ctx, []byte("alice:2"))
		require.ErrorContains(t, err, "tx already exists in cache")
		_, err = client.BroadcastTxSync(ctx, []byte("alice:3:0:"+strings.Repeat("x", 1000)))
		require.ErrorContains(t, err, "too large")
		checked, err = client.BroadcastTxSync(ctx, []byte("alice:9"))
		require.NoError(t, err)
		require.Equal(t, ledger.CodeWrongSequence, checked.Code)

		waitExecuted(t, net, 3)
		journal, err := net.Nodes[1].Journal(ctx)
		require.NoError(t, err)
		for _, entry := range journal {
			require.NotEqual(t, ledger.Tx{Account: "alice", Sequence: 9}.ID(), entry.ID, "a rejected tx was relayed")
		}
	})
}

// Two txs spend one sequence. The validator's wins, and only a recheck removes
// the other from its node.
func TestRecheck(t *testing.T) {
	t.Parallel()
	for recheck, left := range map[bool]int{true: 0, false: 1} {
		t.Run(fmt.Sprint(recheck), func(t *testing.T) {
			asOnStock(t, func(t *testing.T, m testnet.Manifest) {
				m.Config += fmt.Sprint("mempool.recheck = ", recheck)
				net := start(t, m)
				require.NoError(t, net.Apply(t.Context(), testnet.Disconnect, 2))
				submit(t, net.Nodes[2], []byte("alice:0:0:loser"))
				submit(t, net.Nodes[0], []byte("alice:0:0:winner"))
				waitPending(t, net, 0, net.Nodes[0])
				require.NoError(t, net.WaitEach(t.Context(), net.Nodes[1:2], func(*testnet.Node) error {
					if timesCommitted(t, net.Nodes[1])["alice:0:0:winner"] == 0 {
						return fmt.Errorf("no winner by height %d", height(t, net.Nodes[1]))
					}
					return nil
				}))
				require.NoError(t, net.Apply(t.Context(), testnet.Heal))
				waitBlocks(t, net, 2)

				submit(t, net.Nodes[2], []byte("alice:1"))
				waitExecuted(t, net, 2)
				waitPending(t, net, left, net.Nodes[2])
				waitPending(t, net, 0, net.Nodes[:2]...)
			})
		})
	}
}

func TestANodeWithBroadcastOffOnlyListens(t *testing.T) {
	asOnStock(t, func(t *testing.T, m testnet.Manifest) {
		m.Blocks = false
		m.Overrides = []testnet.Override{{Nodes: []int{1}, Config: "mempool.broadcast = false"}}
		net := start(t, m)
		submit(t, net.Nodes[0], txsOf("alice", 0, 3)...)
		submit(t, net.Nodes[1], txsOf("bob", 0, 5)...)
		waitPending(t, net, 8, net.Nodes[1])
		time.Sleep(8 * time.Second) // long enough for any repair
		require.Equal(t, 3, pending(t, net.Nodes[0]))
		require.Zero(t, pending(t, net.Nodes[2]))
	})
}

func TestWithoutEmptyBlocksATxWakesTheChain(t *testing.T) {
	asOnStock(t, func(t *testing.T, m testnet.Manifest) {
		m.Validators = 2
		m.Config += "consensus.create_empty_blocks = false"
		net := start(t, m)
		for sequence := range uint64(3) {
			submit(t, net.Nodes[2], txsOf("alice", sequence, sequence+1)...)
			waitExecuted(t, net, sequence+1)
			time.Sleep(2 * time.Second)
		}
		// The first block, and for each tx its own and one that proves its app hash.
		require.LessOrEqual(t, height(t, net.Nodes[0]), int64(2+3*2))
	})
}

func TestAnAppBehindASocket(t *testing.T) {
	asOnStock(t, func(t *testing.T, m testnet.Manifest) {
		m.Overrides = []testnet.Override{{Nodes: []int{0, 1, 2}, ExternalApp: true}}
		m.Load.Warmup, m.Load.Duration = 0, 3*time.Second
		play(t, m)
	})
}

func TestARestartedNodeRefillsItsMempoolFromTheFirstTx(t *testing.T) {
	asOnStock(t, func(t *testing.T, m testnet.Manifest) {
		m.Blocks = false
		m.Overrides = []testnet.Override{{Nodes: []int{1}, ExternalApp: true}}
		net := start(t, m)
		submit(t, net.Nodes[0], txsOf("alice", 0, 3)...)
		waitPending(t, net, 3, net.Nodes...)
		require.NoError(t, net.Nodes[1].Restart())
		require.NoError(t, net.WaitReady(t.Context()))
		submit(t, net.Nodes[0], txsOf("alice", 3, 5)...)
		waitPending(t, net, 5, net.Nodes...)
	})
}

const (
	appMempoolEnv    = "BLOOMHOP_TEST_APP_ADDR"
	appMempoolConfig = "app_side_mempool = true"
)

// serveAppMempool runs CometBFT's own test app, which has the calls that an
// app-side mempool needs on the releases that know them.
func serveAppMempool(addr string) {
	config := cmtapp.DefaultConfig(".")
	if _, err := toml.Decode(appMempoolConfig, config); err != nil {
		log.Fatal(err)
	}
	app, err := cmtapp.NewApplication(config)
	if err != nil {
		log.Fatal(err)
	}
	if err := abciserver.NewSocketServer(addr, app).Start(); err != nil {
		log.Fatal(err)
	}
	select {}
}

func TestAnAppSideMempool(t *testing.T) {
	known, err := toml.Decode(appMempoolConfig, new(cmtapp.Config))
	require.NoError(t, err)
	if len(known.Undecoded()) > 0 {
		t.Skip("this CometBFT release has no app-side mempool")
	}
	self, err := os.Executable()
	require.NoError(t, err)

	asOnStock(t, func(t *testing.T, m testnet.Manifest) {
		const txs = 100
		m.Config += `mempool.type = "app"`
		net := layOut(t, m)
		for _, node := range net.Nodes {
			addr := "tcp://" + node.AppAddr
			cmd := exec.Command(self)
			cmd.Dir, cmd.Env = node.Home, append(os.Environ(), appMempoolEnv+"="+addr)
			app, err := testnet.StartProcess(cmd, filepath.Join(node.Home, "app.log"))
			require.NoError(t, err)
			t.Cleanup(app.Kill)
			require.NoError(t, node.Configure(fmt.Sprintf("proxy_app = %q", addr)))
		}
		require.NoError(t, net.Start(t.Context()))
		// Stop the nodes before their apps, whose end they would take for a crash.
		defer func() { require.NoError(t, net.Apply(t.Context(), testnet.Kill, 0, 1, 2)) }()

		for i := range txs {
			submit(t, net.Nodes[2], fmt.Appendf(nil, "key%d=value", i))
		}
		require.NoError(t, net.WaitEach(t.Context(), net.Nodes[:1], func(node *testnet.Node) error {
			if committed := len(timesCommitted(t, node)); committed != txs {
				return fmt.Errorf("%d of %d txs committed", committed, txs)
			}
			return nil
		}))
		relay := metrics(t, net.Nodes[1]).Traffic()
		require.Equal(t, m.StockShare == 1, relay.Flooded > 0, "whether txs were flooded")
	})
}
