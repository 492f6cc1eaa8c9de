// Command example is a CometBFT node with bloomhop's broadcast and chat.
package main

import (
	"github.com/cometbft/cometbft/abci/example/kvstore"
	"github.com/cometbft/cometbft/cmd/cometbft/commands"
	"github.com/cometbft/cometbft/config"
	"github.com/cometbft/cometbft/libs/cli"
	"github.com/cometbft/cometbft/libs/log"
	"github.com/cometbft/cometbft/node"
	"github.com/cometbft/cometbft/p2p"
	"github.com/cometbft/cometbft/privval"
	"github.com/cometbft/cometbft/proxy"

	"github.com/bloomhop/bloomhop/app"
)

func newNode(cfg *config.Config, logger log.Logger) (*node.Node, error) {
	settings, err := app.LoadSettings(cfg.RootDir) // config/bloomhop.toml, if there is one
	if err != nil {
		return nil, err
	}
	key, err := p2p.LoadOrGenNodeKey(cfg.NodeKeyFile())
	if err != nil {
		return nil, err
	}
	return node.NewNode(cfg,
		privval.LoadOrGenFilePV(cfg.PrivValidatorKeyFile(), cfg.PrivValidatorStateFile()), key,
		proxy.NewLocalClientCreator(kvstore.NewInMemoryApplication()), // your ABCI app
		node.DefaultGenesisDocProviderFunc(cfg), config.DefaultDBProvider,
		node.DefaultMetricsProvider(cfg.Instrumentation), logger,
		settings.Options()..., // the broadcast and the chat
	)
}

func main() {
	commands.RootCmd.AddCommand(commands.InitFilesCmd, commands.NewRunNodeCmd(newNode))
	_ = cli.PrepareBaseCmd(commands.RootCmd, "CMT", "home").Execute() // exits on an error
}
