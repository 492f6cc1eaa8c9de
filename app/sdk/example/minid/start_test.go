package main

import (
	"context"
	"errors"
	"io"
	"testing"

	dbm "github.com/cosmos/cosmos-db"
	"github.com/cosmos/cosmos-sdk/client"
	"github.com/cosmos/cosmos-sdk/server"
	servercmd "github.com/cosmos/cosmos-sdk/server/cmd"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	bloomhop "github.com/bloomhop/bloomhop/app/sdk"
)

func TestStartCallsTheChainsHooks(t *testing.T) {
	home := t.TempDir()
	var opened, setUp bool
	done := errors.New("done")
	start := server.StartCmdWithOptions(newApp, home, server.StartCmdOptions{
		StartCommandHandler: bloomhop.Start,
		DBOpener: func(string, dbm.BackendType) (dbm.DB, error) {
			opened = true
			return dbm.NewMemDB(), nil
		},
		PostSetup: func(serverCtx *server.Context, clientCtx client.Context, ctx context.Context, group *errgroup.Group) error {
			setUp = true
			require.True(t, serverCtx.Viper.GetBool("grpc.enable"), "the hook sees the operator's settings")
			status, err := clientCtx.Client.Status(ctx)
			require.NoError(t, err)
			require.Equal(t, "hooks", status.NodeInfo.Network)
			group.Go(func() error { return done })
			return nil
		},
	})
	run := func(args ...string) error {
		root, err := newRootCmd(home)
		require.NoError(t, err)
		wired, _, err := root.Find([]string{"start"})
		require.NoError(t, err)
		wired.RunE = start.RunE
		root.SetArgs(args)
		root.SetOut(io.Discard)
		serverCtx := servercmd.CreateExecuteContext(t.Context())
		root.PersistentFlags().String("home", home, "")
		return root.ExecuteContext(serverCtx)
	}

	require.NoError(t, run("init", "solo", "--chain-id", "hooks"))
	require.NoError(t, run("keys", "add", "me", "--keyring-backend", "test", "--no-backup"))
	require.NoError(t, run("genesis", "add-genesis-account", "me", "1000000stake", "--keyring-backend", "test"))
	require.NoError(t, run("genesis", "gentx", "me", "1000000stake", "--chain-id", "hooks", "--keyring-backend", "test", "--ip", "127.0.0.1"))
	require.NoError(t, run("genesis", "collect-gentxs"))
	const anyPort = "127.0.0.1:0"
	require.ErrorIs(t, run("start", "--minimum-gas-prices", "0stake", "--grpc.address", anyPort,
		"--p2p.laddr", "tcp://"+anyPort, "--rpc.laddr", "", "--rpc.pprof_laddr", ""), done)
	require.True(t, opened)
	require.True(t, setUp)
}
