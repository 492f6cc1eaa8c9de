package e2e

import (
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	abciclient "github.com/cometbft/cometbft/abci/client"
	abci "github.com/cometbft/cometbft/abci/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bloomhop/bloomhop/internal/ports/portstest"
)

func soleValidator(t *testing.T, binary string) *node {
	n := &node{name: "sole", binary: binary, stake: 1}
	setUp(t, []*node{n})
	return n
}

// awaitREST waits until the REST API's answer at path holds text.
func (n *node) awaitREST(path, text string) {
	n.t.Helper()
	eventually(n.t, func(c *assert.CollectT) {
		response, err := http.Get("http://" + n.restAPI + path)
		require.NoError(c, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		require.NoError(c, err)
		require.Contains(c, string(body), text)
	})
}

func requireClosed(t *testing.T, address string) {
	t.Helper()
	if conn, err := net.Dial("tcp", address); err == nil {
		conn.Close()
		t.Fatalf("%s is open", address)
	}
}

func requireWritten(t *testing.T, path string) {
	t.Helper()
	info, err := os.Stat(path)
	require.NoError(t, err)
	require.NotZero(t, info.Size(), path)
}

func TestStartHasTheSameFlags(t *testing.T) {
	home := t.TempDir()
	stock, wired := node{t: t, binary: stockBinary, home: home}, node{t: t, binary: wiredBinary, home: home}
	require.Equal(t, stock.run("start", "--help"), wired.run("start", "--help"))
}

// The stock build runs the same checks, which shows that they describe the SDK.
func TestStartKeepsTheSDKsServices(t *testing.T) {
	t.Run("stock", func(t *testing.T) { checkServices(t, soleValidator(t, stockBinary)) })
	t.Run("bloomhop", func(t *testing.T) { checkServices(t, soleValidator(t, wiredBinary)) })
}

func checkServices(t *testing.T, n *node) {
	abciAddress := portstest.Addr(t)
	outputs := []string{"--cpu-profile"}
	if strings.Contains(n.run("start", "--help"), "--trace-store") { // gone in SDK v0.55
		outputs = append(outputs, "--trace-store")
	}
	flags := []string{"--shutdown-grace", "10ms", "--address", "tcp://" + abciAddress}
	for _, output := range outputs {
		flags = append(flags, output, filepath.Join(n.home, output))
	}

	t.Log("gRPC, API, telemetry, profile and clean shutdown")
	n.start(flags...)
	n.awaitHeight(2)
	n.awaitREST("/cosmos/base/tendermint/v1beta1/blocks/latest", chainID)
	n.awaitREST("/cosmos/base/node/v1beta1/config", "minimum_gas_price")
	n.awaitREST("/metrics?format=prometheus", "server_info{go=")
	requireClosed(t, abciAddress)
	n.stop()
	for _, output := range outputs {
		requireWritten(t, filepath.Join(n.home, output))
	}
	require.Contains(t, n.log(), "Closing application.db")
	require.Equal(t, 1, strings.Count(n.log(), "graceful shutdown complete"))
	require.NotContains(t, n.log(), "without CometBFT")

	t.Log("--grpc-only")
	n.start("--grpc-only", "--cpu-profile", filepath.Join(n.home, "profile"))
	n.awaitREST("/cosmos/staking/v1beta1/params", "{")
	requireClosed(t, n.p2p)
	requireClosed(t, n.rpc)
	n.stop()

	t.Log("--with-comet=false")
	n.start("--with-comet=false", "--address", "tcp://"+abciAddress)
	eventually(t, func(c *assert.CollectT) {
		client := abciclient.NewSocketClient("tcp://"+abciAddress, true)
		require.NoError(c, client.Start())
		defer func() { require.NoError(c, client.Stop()) }()
		info, err := client.Info(t.Context(), &abci.RequestInfo{})
		require.NoError(c, err)
		require.Positive(c, info.LastBlockHeight)
	})
	requireClosed(t, n.p2p)
	n.stop()

	t.Log("services turned off stay off")
	n.start("--grpc.enable=false", "--api.enable=false")
	n.awaitHeight(n.awaitHeight(1) + 1)
	requireClosed(t, n.grpc)
	requireClosed(t, n.restAPI)
	n.stop()
}

func TestStartNamesWhatStopsIt(t *testing.T) {
	n := soleValidator(t, wiredBinary)

	taken, err := net.Listen("tcp", n.grpc)
	require.NoError(t, err)
	n.start()
	n.awaitRefusal("address already in use")
	require.NoError(t, taken.Close())

	require.NoError(t, os.WriteFile(filepath.Join(n.home, "config", "bloomhop.toml"), []byte("[broadcast]\nenabeld = true\n"), 0o600))
	n.start()
	n.awaitRefusal("broadcast.enabeld")
}
