package main

import (
	"os"

	"cosmossdk.io/depinject"
	cmtconfig "github.com/cometbft/cometbft/config"
	"github.com/cosmos/cosmos-sdk/client"
	clientconfig "github.com/cosmos/cosmos-sdk/client/config"
	"github.com/cosmos/cosmos-sdk/client/keys"
	"github.com/cosmos/cosmos-sdk/codec"
	"github.com/cosmos/cosmos-sdk/server"
	"github.com/cosmos/cosmos-sdk/types/module"
	authcli "github.com/cosmos/cosmos-sdk/x/auth/client/cli"
	authtypes "github.com/cosmos/cosmos-sdk/x/auth/types"
	bankcli "github.com/cosmos/cosmos-sdk/x/bank/client/cli"
	"github.com/cosmos/cosmos-sdk/x/genutil"
	genutilcli "github.com/cosmos/cosmos-sdk/x/genutil/client/cli"
	genutiltypes "github.com/cosmos/cosmos-sdk/x/genutil/types"
	stakingcli "github.com/cosmos/cosmos-sdk/x/staking/client/cli"
	"github.com/spf13/cobra"

	bloomhop "github.com/bloomhop/bloomhop/app/sdk"
	bloomhopcli "github.com/bloomhop/bloomhop/app/sdk/cli"
)

func newRootCmd(home string) (*cobra.Command, error) {
	var (
		cdc      codec.Codec
		amino    *codec.LegacyAmino
		txConfig client.TxConfig
		basics   module.BasicManager
	)
	supplied := depinject.Supply(newNopLogger(), map[string]module.AppModuleBasic{
		genutiltypes.ModuleName: genutil.NewAppModuleBasic(genutiltypes.DefaultMessageValidator),
	})
	if err := depinject.Inject(depinject.Configs(modules(), supplied), &cdc, &amino, &txConfig, &basics); err != nil {
		return nil, err
	}
	clientCtx := client.Context{}.
		WithCodec(cdc).
		WithInterfaceRegistry(cdc.InterfaceRegistry()).
		WithLegacyAmino(amino).
		WithTxConfig(txConfig).
		WithAccountRetriever(authtypes.AccountRetriever{}).
		WithInput(os.Stdin).
		WithHomeDir(home).
		WithViper("")

	rootCmd := &cobra.Command{
		Use:           "minid",
		Short:         "A small Cosmos SDK chain",
		SilenceErrors: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			return loadConfig(cmd, clientCtx)
		},
	}

	server.AddCommandsWithStartCmdOptions(rootCmd, home, newApp, nil, server.StartCmdOptions{
		StartCommandHandler: bloomhop.Start,
	})
	rootCmd.AddCommand(bloomhopcli.Command())

	signing := txConfig.SigningContext()
	txCmd := &cobra.Command{Use: "tx", Short: "Send a transaction"}
	txCmd.AddCommand(
		bankcli.NewTxCmd(signing.AddressCodec()),
		stakingcli.NewTxCmd(signing.ValidatorAddressCodec(), signing.AddressCodec()),
	)
	queryCmd := &cobra.Command{Use: "query", Short: "Query a node"}
	queryCmd.AddCommand(authcli.QueryTxCmd(), server.QueryBlockCmd())
	rootCmd.AddCommand(
		genutilcli.InitCmd(basics, home),
		genutilcli.Commands(txConfig, basics, home),
		keys.Commands(),
		server.StatusCommand(),
		txCmd,
		queryCmd,
	)
	return rootCmd, nil
}

// loadConfig reads client.toml, app.toml and config.toml under --home.
func loadConfig(cmd *cobra.Command, clientCtx client.Context) error {
	cmd.SetOut(cmd.OutOrStdout())
	cmd.SetErr(cmd.ErrOrStderr())
	clientCtx, err := client.ReadPersistentCommandFlags(clientCtx.WithCmdContext(cmd.Context()), cmd.Flags())
	if err != nil {
		return err
	}
	if clientCtx, err = clientconfig.ReadFromClientConfig(clientCtx); err != nil {
		return err
	}
	if err := client.SetCmdClientContextHandler(clientCtx, cmd); err != nil {
		return err
	}
	return server.InterceptConfigsPreRunHandler(cmd, "", nil, cmtconfig.DefaultConfig())
}
