package app

import (
	"fmt"

	"github.com/cometbft/cometbft/config"
	"github.com/cometbft/cometbft/libs/log"
	"github.com/cometbft/cometbft/node"
	"github.com/cometbft/cometbft/p2p"
	"github.com/cometbft/cometbft/privval"
	"github.com/cometbft/cometbft/proxy"

	"github.com/bloomhop/bloomhop/app/accounts"
)

// NewNode is CometBFT's node.DefaultNewNode with both reactors installed, and
// with the example app as one more built-in proxy_app, "accounts".
func NewNode(cfg *config.Config, logger log.Logger) (*node.Node, error) {
	settings, err := LoadSettings(cfg.RootDir)
	if err != nil {
		return nil, err
	}
	nodeKey, err := p2p.LoadOrGenNodeKey(cfg.NodeKeyFile())
	if err != nil {
		return nil, fmt.Errorf("node key %s: %w", cfg.NodeKeyFile(), err)
	}
	clients, err := abciClients(cfg)
	if err != nil {
		return nil, err
	}
	return node.NewNode(cfg,
		privval.LoadOrGenFilePV(cfg.PrivValidatorKeyFile(), cfg.PrivValidatorStateFile()),
		nodeKey,
		clients,
		node.DefaultGenesisDocProviderFunc(cfg),
		config.DefaultDBProvider,
		node.DefaultMetricsProvider(cfg.Instrumentation),
		logger,
		settings.Options()...,
	)
}

func abciClients(cfg *config.Config) (proxy.ClientCreator, error) {
	if cfg.ProxyApp != accounts.Name {
		return proxy.DefaultClientCreator(cfg.ProxyApp, cfg.ABCI, cfg.DBDir()), nil
	}
	example, err := accounts.Open(cfg.RootDir)
	if err != nil {
		return nil, err
	}
	return proxy.NewConnSyncLocalClientCreator(example), nil
}
