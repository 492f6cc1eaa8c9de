package e2e

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	cmtconfig "github.com/cometbft/cometbft/config"
	"github.com/cometbft/cometbft/p2p"
	rpchttp "github.com/cometbft/cometbft/rpc/client/http"
	serverconfig "github.com/cosmos/cosmos-sdk/server/config"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bloomhop/bloomhop/e2e/testnet"
	"github.com/bloomhop/bloomhop/internal/ports/portstest"
)

const (
	chainID = "mini-1"
	// patience bounds every wait. It is long so that a busy machine fails nothing.
	patience = 2 * time.Minute
)

// node is one home of the example chain, and its process while that runs.
type node struct {
	t      *testing.T
	name   string
	binary string
	stake  int // voting power; 0 for a full node
	dials  []int

	home                    string
	p2p, rpc, grpc, restAPI string // HOST:PORT
	process                 *testnet.Process
}

// setUp writes the nodes' homes with the chain's own commands, as operators
// would, and funds the accounts at genesis.
func setUp(t *testing.T, nodes []*node, accounts ...string) {
	first := nodes[0]
	gentxs := t.TempDir()
	for _, n := range nodes {
		n.t, n.home = t, t.TempDir()
		n.p2p, n.rpc, n.grpc, n.restAPI = portstest.Addr(t), portstest.Addr(t), portstest.Addr(t), portstest.Addr(t)
		t.Cleanup(n.cleanUp)
		n.run("init", n.name, "--chain-id", chainID)
		if n.stake > 0 {
			n.run("keys", "add", "operator", "--keyring-backend", "test")
			accounts = append(accounts, n.run("keys", "show", "operator", "--address", "--keyring-backend", "test"))
		}
	}
	for _, account := range accounts {
		first.run("genesis", "add-genesis-account", account, "1000000000stake")
	}
	for _, n := range nodes {
		if n.stake > 0 {
			n.copyGenesisFrom(first)
			n.run("genesis", "gentx", "operator", fmt.Sprintf("%d000000stake", n.stake), "--chain-id", chainID,
				"--keyring-backend", "test", "--ip", "127.0.0.1", "--output-document", filepath.Join(gentxs, n.name+".json"))
		}
	}
	first.run("genesis", "collect-gentxs", "--gentx-dir", gentxs)
	for _, n := range nodes {
		n.copyGenesisFrom(first)
		n.writeConfig(nodes)
	}
}

func (n *node) copyGenesisFrom(other *node) {
	genesis, err := os.ReadFile(filepath.Join(other.home, "config", "genesis.json"))
	require.NoError(n.t, err)
	require.NoError(n.t, os.WriteFile(filepath.Join(n.home, "config", "genesis.json"), genesis, 0o600))
}

func (n *node) writeConfig(nodes []*node) {
	var peers []string
	for _, i := range n.dials {
		key, err := p2p.LoadNodeKey(filepath.Join(nodes[i].home, "config", "node_key.json"))
		require.NoError(n.t, err)
		peers = append(peers, p2p.IDAddressString(key.ID(), nodes[i].p2p))
	}
	comet := cmtconfig.DefaultConfig()
	comet.Moniker = n.name
	comet.RPC.ListenAddress = "tcp://" + n.rpc
	comet.P2P.ListenAddress = "tcp://" + n.p2p
	comet.P2P.PersistentPeers = strings.Join(peers, ",")
	comet.P2P.PexReactor, comet.P2P.AddrBookStrict, comet.P2P.AllowDuplicateIP = false, false, true
	cmtconfig.WriteConfigFile(filepath.Join(n.home, "config", "config.toml"), comet)

	app := serverconfig.DefaultConfig()
	app.MinGasPrices = "0stake"
	app.GRPC.Address = n.grpc
	app.API.Enable, app.API.Address = true, "tcp://"+n.restAPI
	app.Telemetry.Enabled, app.Telemetry.PrometheusRetentionTime = true, 600
	serverconfig.WriteConfigFile(filepath.Join(n.home, "config", "app.toml"), app)
}

func (n *node) command(args ...string) *exec.Cmd {
	cmd := exec.Command(n.binary, append(args, "--home", n.home, "--log_no_color")...)
	cmd.Env = append(os.Environ(), "HOME="+n.home) // some commands write to the default home
	return cmd
}

// run runs one of the chain's commands, and returns its standard output.
func (n *node) run(args ...string) string {
	n.t.Helper()
	var stderr bytes.Buffer
	cmd := n.command(args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	require.NoError(n.t, err, "%s: %v\n%s", n.name, args, &stderr)
	return strings.TrimSpace(string(stdout))
}

func (n *node) start(flags ...string) { n.launch(append([]string{"start"}, flags...)...) }

func (n *node) launch(args ...string) {
	var err error
	n.process, err = testnet.StartProcess(n.command(args...), filepath.Join(n.home, "log"))
	require.NoError(n.t, err)
}

// awaitRefusal requires the node to fail by itself, with this reason.
func (n *node) awaitRefusal(reason string) {
	n.t.Helper()
	eventually(n.t, func(c *assert.CollectT) { require.ErrorContains(c, n.process.Crash(), "exit status 1") })
	require.Contains(n.t, n.log(), reason)
}

// stop requires a clean exit on SIGTERM.
func (n *node) stop() {
	n.t.Helper()
	require.NoError(n.t, n.process.Stop(), n.name)
}

func (n *node) cleanUp() {
	if n.process == nil {
		return
	}
	if n.t.Failed() {
		n.t.Logf("end of the log of %s:\n%s", n.name, n.process.LogTail())
	}
	n.process.Kill()
}

func (n *node) log() string {
	log, _ := os.ReadFile(filepath.Join(n.home, "log"))
	return string(log)
}

func (n *node) client() *rpchttp.HTTP {
	client, err := rpchttp.New("tcp://"+n.rpc, "/websocket")
	require.NoError(n.t, err)
	return client
}

// awaitHeight waits for the node to have left block sync with at least this
// height, and returns its height.
func (n *node) awaitHeight(least int64) (height int64) {
	n.t.Helper()
	client := n.client()
	eventually(n.t, func(c *assert.CollectT) {
		status, err := client.Status(n.t.Context())
		require.NoError(c, err, n.name)
		require.False(c, status.SyncInfo.CatchingUp, "%s is catching up", n.name)
		height = status.SyncInfo.LatestBlockHeight
		require.GreaterOrEqual(c, height, least, n.name)
	})
	return height
}

func eventually(t *testing.T, check func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, patience, 200*time.Millisecond)
}
