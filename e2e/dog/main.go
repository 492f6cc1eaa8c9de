// Command dog is a CometBFT v2 node with the example ledger built in. The
// benchmarks run it as the peer that has the DOG gossip protocol.
package main

import (
	"context"

	abci "github.com/cometbft/cometbft/v2/abci/types"
	"github.com/cometbft/cometbft/v2/cmd/cometbft/commands"
	"github.com/cometbft/cometbft/v2/config"
	"github.com/cometbft/cometbft/v2/crypto"
	"github.com/cometbft/cometbft/v2/libs/cli"
	"github.com/cometbft/cometbft/v2/libs/log"
	"github.com/cometbft/cometbft/v2/node"
	"github.com/cometbft/cometbft/v2/p2p"
	"github.com/cometbft/cometbft/v2/privval"
	"github.com/cometbft/cometbft/v2/proxy"

	"github.com/bloomhop/bloomhop/app/accounts/ledger"
)

func main() {
	commands.RootCmd.AddCommand(commands.NewRunNodeCmd(newNode))
	_ = cli.PrepareBaseCmd(commands.RootCmd, "CMT", ".").Execute() // prints a failure and exits
}

func newNode(cfg *config.Config, logger log.Logger, _ node.CliParams, _ func() (crypto.PrivKey, error)) (*node.Node, error) {
	books, err := ledger.Open(cfg.RootDir)
	if err != nil {
		return nil, err
	}
	key, err := p2p.LoadOrGenNodeKey(cfg.NodeKeyFile())
	if err != nil {
		return nil, err
	}
	signer := privval.LoadFilePV(cfg.PrivValidatorKeyFile(), cfg.PrivValidatorStateFile())
	clients := proxy.NewConnSyncLocalClientCreator(&application{ledger: books})
	return node.NewNode(context.Background(), cfg, signer, key, clients, node.DefaultGenesisDocProviderFunc(cfg),
		config.DefaultDBProvider, node.DefaultMetricsProvider(cfg.Instrumentation), logger)
}

// application is what a benchmark needs of package accounts, in v2's types.
type application struct {
	abci.BaseApplication
	ledger *ledger.Ledger
}

func (a *application) Query(_ context.Context, req *abci.QueryRequest) (*abci.QueryResponse, error) {
	value, err := a.ledger.Query(req.Path, req.Data)
	return &abci.QueryResponse{Value: value}, err
}

func (a *application) CheckTx(_ context.Context, req *abci.CheckTxRequest) (*abci.CheckTxResponse, error) {
	verdict := a.ledger.Check(req.Tx, req.Type == abci.CHECK_TX_TYPE_RECHECK)
	return &abci.CheckTxResponse{Code: verdict.Code, Log: verdict.Log}, nil
}

func (a *application) FinalizeBlock(_ context.Context, req *abci.FinalizeBlockRequest) (*abci.FinalizeBlockResponse, error) {
	verdicts, appHash := a.ledger.Finalize(req.Height, req.Txs)
	res := &abci.FinalizeBlockResponse{AppHash: appHash}
	for _, verdict := range verdicts {
		res.TxResults = append(res.TxResults, &abci.ExecTxResult{Code: verdict.Code})
	}
	return res, nil
}

func (a *application) Commit(context.Context, *abci.CommitRequest) (*abci.CommitResponse, error) {
	return &abci.CommitResponse{}, a.ledger.Commit()
}
