package statuscli_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bloomhop/bloomhop/e2e/testnet"
	"github.com/bloomhop/bloomhop/internal/cli"
	"github.com/bloomhop/bloomhop/reactor"
)

const patience = 2 * time.Minute

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"bloomhop": cli.Main}) }

func bloomhop(args ...string) (stdout, stderr string, err error) {
	var out, errOut strings.Builder
	cmd := exec.Command("bloomhop", args...)
	cmd.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	cmd.Stdout, cmd.Stderr = &out, &errOut
	err = cmd.Run()
	return out.String(), errOut.String(), err
}

func TestStatusOfARunningNode(t *testing.T) {
	manifest := testnet.DefaultManifest()
	manifest.Nodes, manifest.Validators, manifest.Blocks = 4, 1, false
	manifest.Load.Rate, manifest.Load.Duration, manifest.Load.Origins = 40, time.Second, []int{1}
	net, err := testnet.New(manifest, "bloomhop")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, net.Close()) })
	net.Patience = patience
	node, capable, stock := net.Nodes[0], net.Nodes[1], net.Nodes[3]
	stock.Stock = true
	require.NoError(t, node.Configure("[p2p]\nsend_rate = 1000000"))
	require.NoError(t, net.Start(t.Context()))
	sent, err := net.Send(t.Context(), manifest.Load)
	require.NoError(t, err)

	require.EventuallyWithT(t, func(c *assert.CollectT) {
		stdout, stderr, err := bloomhop("status", "--json", "--home", node.Home)
		require.NoError(c, err, stderr)
		var report struct {
			Broadcast struct {
				reactor.Status
				CopiesPerTx float64 `json:"copies_per_tx"`
			}
			Advice []struct{ Setting string }
		}
		require.NoError(c, json.Unmarshal([]byte(stdout), &report))
		broadcast := report.Broadcast
		fresh := broadcast.Copies - broadcast.Duplicates
		require.GreaterOrEqual(c, int(fresh), sent.Txs())
		require.InDelta(c, float64(broadcast.Copies)/float64(fresh), broadcast.CopiesPerTx, 1e-9)
		require.Equal(c, "p2p.send_rate", report.Advice[0].Setting)
	}, patience, 100*time.Millisecond)

	stdout, stderr, err := bloomhop("status", "--home", node.Home)
	require.NoError(t, err, stderr)
	for _, line := range []string{
		`Broadcast +on`, `Copies +\d\.\d\d a tx`, `Bytes saved +\d`, `Repairs +\d`, `Peers +2 capable, 1 stock`,
		`capable +` + string(capable.ID), `stock +` + string(stock.ID), `config.toml: p2p.send_rate = 1000000`,
	} {
		require.Regexp(t, `(?m)^ *`+line, stdout)
	}

	stdout, stderr, err = bloomhop("status", "--home", stock.Home)
	require.Error(t, err)
	require.Contains(t, stdout, "bloomhop.toml: broadcast.enabled = false")
	require.Contains(t, stderr, "no node with bloomhop turned on")
}

func TestStatusWithoutANode(t *testing.T) {
	home := t.TempDir()
	_, stderr, err := bloomhop("status", "--home", home)
	require.Error(t, err)
	require.Contains(t, stderr, "no node with bloomhop turned on is running in "+home)
	written, err := os.ReadDir(home)
	require.NoError(t, err)
	require.Empty(t, written)

	_, stderr, err = bloomhop("status", "--home", filepath.Join(home, "typo"))
	require.Error(t, err)
	require.Contains(t, stderr, "--home must name a node's home folder")
}
