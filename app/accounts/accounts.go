// Package accounts is an example ABCI app with accounts and sequence numbers.
// Like the Cosmos SDK it admits an account's txs only in order, so it shows
// the ordering faults that kvstore hides. It checks no signatures.
//
// Start with [Open], or run it as proxy_app = "accounts". A tx is the text
// ACCOUNT:SEQUENCE[:FEE[:MEMO]], such as alice:0.
package accounts

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"slices"

	abci "github.com/cometbft/cometbft/abci/types"

	"github.com/bloomhop/bloomhop/app/accounts/ledger"
)

// Name is the app's name in proxy_app.
const Name = "accounts"

const snapshotFormat = 1

type application struct {
	abci.BaseApplication
	ledger *ledger.Ledger
	// offer is the snapshot being restored. Only the snapshot connection uses it.
	offer *abci.RequestOfferSnapshot
}

// Open returns the app of the node at home. It reads the optional
// config/accounts.toml and keeps its state in data/accounts.json.
func Open(home string) (abci.Application, error) {
	l, err := ledger.Open(home)
	if err != nil {
		return nil, err
	}
	return &application{ledger: l}, nil
}

func (a *application) Info(context.Context, *abci.RequestInfo) (*abci.ResponseInfo, error) {
	height, appHash := a.ledger.Info()
	return &abci.ResponseInfo{Data: Name, LastBlockHeight: height, LastBlockAppHash: appHash}, nil
}

func (a *application) Query(_ context.Context, req *abci.RequestQuery) (*abci.ResponseQuery, error) {
	value, err := a.ledger.Query(req.Path, req.Data)
	res := &abci.ResponseQuery{Value: value}
	if err != nil {
		res.Code, res.Log = ledger.CodeMalformed, err.Error()
	}
	return res, nil
}

func (a *application) CheckTx(_ context.Context, req *abci.RequestCheckTx) (*abci.ResponseCheckTx, error) {
	result := a.ledger.Check(req.Tx, req.Type == abci.CheckTxType_Recheck)
	return &abci.ResponseCheckTx{Code: result.Code, Log: result.Log}, nil
}

// PrepareProposal keeps the mempool's order, so a fault in it reaches the block.
func (a *application) PrepareProposal(ctx context.Context, req *abci.RequestPrepareProposal) (*abci.ResponsePrepareProposal, error) {
	faults := a.ledger.Faults()
	if faults.EmptyProposals || faults.RejectProposals {
		return &abci.ResponsePrepareProposal{}, nil
	}
	if faults.SortProposals {
		slices.SortStableFunc(req.Txs, func(a, b []byte) int { return cmp.Compare(sequenceOf(a), sequenceOf(b)) })
	}
	if faults.MaxProposalTxs > 0 {
		req.Txs = req.Txs[:min(len(req.Txs), faults.MaxProposalTxs)]
	}
	return a.BaseApplication.PrepareProposal(ctx, req)
}

func sequenceOf(admitted []byte) uint64 {
	tx, _ := ledger.ParseTx(admitted) // CheckTx has parsed it
	return tx.Sequence
}

func (a *application) ProcessProposal(context.Context, *abci.RequestProcessProposal) (*abci.ResponseProcessProposal, error) {
	if a.ledger.Faults().RejectProposals {
		return &abci.ResponseProcessProposal{Status: abci.ResponseProcessProposal_REJECT}, nil
	}
	return &abci.ResponseProcessProposal{Status: abci.ResponseProcessProposal_ACCEPT}, nil
}

func (a *application) FinalizeBlock(_ context.Context, req *abci.RequestFinalizeBlock) (*abci.ResponseFinalizeBlock, error) {
	if a.ledger.Faults().FailBlocks {
		return nil, errors.New("the app was told to fail this block")
	}
	results, appHash := a.ledger.Finalize(req.Height, req.Txs)
	res := &abci.ResponseFinalizeBlock{AppHash: appHash, TxResults: make([]*abci.ExecTxResult, len(results))}
	for i, result := range results {
		res.TxResults[i] = &abci.ExecTxResult{Code: result.Code, Log: result.Log}
	}
	return res, nil
}

func (a *application) Commit(context.Context, *abci.RequestCommit) (*abci.ResponseCommit, error) {
	return &abci.ResponseCommit{}, a.ledger.Commit()
}

func (a *application) ListSnapshots(context.Context, *abci.RequestListSnapshots) (*abci.ResponseListSnapshots, error) {
	res := &abci.ResponseListSnapshots{}
	for _, snapshot := range a.ledger.Snapshots() {
		hash := sha256.Sum256(snapshot.Chunk)
		res.Snapshots = append(res.Snapshots, &abci.Snapshot{
			Height: uint64(snapshot.Height), Format: snapshotFormat, Chunks: 1, Hash: hash[:],
		})
	}
	return res, nil
}

func (a *application) LoadSnapshotChunk(_ context.Context, req *abci.RequestLoadSnapshotChunk) (*abci.ResponseLoadSnapshotChunk, error) {
	for _, snapshot := range a.ledger.Snapshots() {
		if uint64(snapshot.Height) == req.Height && req.Format == snapshotFormat && req.Chunk == 0 {
			return &abci.ResponseLoadSnapshotChunk{Chunk: snapshot.Chunk}, nil
		}
	}
	return &abci.ResponseLoadSnapshotChunk{}, nil
}

func (a *application) OfferSnapshot(_ context.Context, req *abci.RequestOfferSnapshot) (*abci.ResponseOfferSnapshot, error) {
	if req.Snapshot.GetFormat() != snapshotFormat || req.Snapshot.GetChunks() != 1 {
		return &abci.ResponseOfferSnapshot{Result: abci.ResponseOfferSnapshot_REJECT}, nil
	}
	a.offer = req
	return &abci.ResponseOfferSnapshot{Result: abci.ResponseOfferSnapshot_ACCEPT}, nil
}

func (a *application) ApplySnapshotChunk(_ context.Context, req *abci.RequestApplySnapshotChunk) (*abci.ResponseApplySnapshotChunk, error) {
	if a.offer == nil {
		return &abci.ResponseApplySnapshotChunk{Result: abci.ResponseApplySnapshotChunk_ABORT}, nil
	}
	err := a.ledger.Restore(ledger.Snapshot{Height: int64(a.offer.Snapshot.Height), Chunk: req.Chunk}, a.offer.AppHash)
	if errors.Is(err, ledger.ErrBadSnapshot) {
		return &abci.ResponseApplySnapshotChunk{Result: abci.ResponseApplySnapshotChunk_REJECT_SNAPSHOT}, nil
	}
	return &abci.ResponseApplySnapshotChunk{Result: abci.ResponseApplySnapshotChunk_ACCEPT}, err
}
