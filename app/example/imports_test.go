package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// goCommand runs go in the root module as a chain that imports it would see
// it: on its own go.mod, whichever CometBFT line this test was built on.
func goCommand(t *testing.T, args ...string) string {
	cmd := exec.Command("go", args...)
	cmd.Dir = "../.."
	cmd.Env = append(os.Environ(), "GOFLAGS=-mod=readonly", "GOWORK=off")
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	require.NoError(t, err, stderr.String())
	return string(stdout)
}

// Go picks the highest version that any module asks for. So as long as all our
// requirements together ask for the oldest line, a chain stays on its own.
func TestImportingMovesNoChainToAnotherLine(t *testing.T) {
	require.Regexp(t, `^v0\.38\.\d+\n$`, goCommand(t, "list", "-m", "-f", "{{.Version}}", "github.com/cometbft/cometbft"))

	goMod := goCommand(t, "mod", "edit", "-print")
	for _, unwanted := range []string{"cosmos-sdk", "cosmossdk.io", "cometbft/cometbft/v", "replace"} {
		require.NotContains(t, goMod, unwanted)
	}
}

func TestImportingLinksNeitherTheSDKNorTheTerminalUI(t *testing.T) {
	linked := goCommand(t, "list", "-deps", "./reactor/...", "./mempool/...", "./groupchat/...", "./app")
	require.Contains(t, linked, "github.com/cometbft/cometbft/node\n")
	for _, unwanted := range []string{"cosmos-sdk", "cosmossdk.io", "charmbracelet", "muesli"} {
		require.NotContains(t, linked, unwanted)
	}
}

func TestEitherReactorLinksWithoutTheOther(t *testing.T) {
	require.NotContains(t, goCommand(t, "list", "-deps", "./reactor"), "bloomhop/groupchat")
	require.NotContains(t, goCommand(t, "list", "-deps", "./groupchat"), "bloomhop/reactor")
}
