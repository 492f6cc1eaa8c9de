package e2e

import (
	"context"
	"fmt"
	"testing"
	"time"

	cmttypes "github.com/cometbft/cometbft/types"
	"github.com/cosmos/cosmos-sdk/client"
	clienttx "github.com/cosmos/cosmos-sdk/client/tx"
	"github.com/cosmos/cosmos-sdk/codec"
	"github.com/cosmos/cosmos-sdk/crypto/keys/secp256k1"
	sdk "github.com/cosmos/cosmos-sdk/types"
	moduletest "github.com/cosmos/cosmos-sdk/types/module/testutil"
	sdktx "github.com/cosmos/cosmos-sdk/types/tx"
	"github.com/cosmos/cosmos-sdk/types/tx/signing"
	authsigning "github.com/cosmos/cosmos-sdk/x/auth/signing"
	authtypes "github.com/cosmos/cosmos-sdk/x/auth/types"
	"github.com/cosmos/cosmos-sdk/x/bank"
	banktypes "github.com/cosmos/cosmos-sdk/x/bank/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
)

const (
	senders       = 10
	transfersEach = 100
)

func addressOf(key *secp256k1.PrivKey) sdk.AccAddress { return sdk.AccAddress(key.PubKey().Address()) }

func (n *node) dialGRPC(cdc *codec.ProtoCodec) *grpc.ClientConn {
	conn, err := grpc.NewClient(n.grpc, grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.ForceCodec(cdc.GRPCCodec()), grpc.WaitForReady(true)))
	require.NoError(n.t, err)
	n.t.Cleanup(func() { conn.Close() })
	return conn
}

// checkTransfers has each key send its transfers through one node's gRPC, with
// no wait for a block and no second try, and requires each to commit once.
func checkTransfers(t *testing.T, nodes []*node, keys []*secp256k1.PrivKey) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	defer cancel()
	encoding := moduletest.MakeTestEncodingConfig(bank.AppModuleBasic{})
	cdc := codec.NewProtoCodec(encoding.InterfaceRegistry)
	recipient := addressOf(secp256k1.GenPrivKey())

	commits := make(map[cmttypes.TxKey]int)
	var clients []func() error
	for i, key := range keys {
		entry := nodes[i%len(nodes)]
		conn := entry.dialGRPC(cdc)
		account, err := authtypes.NewQueryClient(conn).AccountInfo(ctx, &authtypes.QueryAccountInfoRequest{Address: addressOf(key).String()})
		require.NoError(t, err)
		txs := make([]cmttypes.Tx, transfersEach)
		for sequence := range txs {
			signer := authsigning.SignerData{ChainID: chainID, AccountNumber: account.Info.AccountNumber, Sequence: uint64(sequence)}
			txs[sequence] = signTransfer(t, encoding.TxConfig, key, signer, recipient)
			commits[txs[sequence].Key()] = 0
		}
		clients = append(clients, func() error { return submit(ctx, sdktx.NewServiceClient(conn), entry.name, txs) })
	}

	from, began := nodes[0].awaitHeight(1), time.Now()
	var group errgroup.Group
	for _, client := range clients {
		group.Go(client)
	}
	require.NoError(t, group.Wait())
	submitted := time.Since(began)

	for _, n := range nodes {
		bank := banktypes.NewQueryClient(n.dialGRPC(cdc))
		eventually(t, func(c *assert.CollectT) {
			balance, err := bank.Balance(ctx, banktypes.NewQueryBalanceRequest(recipient, "stake"))
			require.NoError(c, err)
			require.EqualValues(c, len(commits), balance.Balance.Amount.Int64(), "transfers received, as %s sees it", n.name)
		})
	}
	committed := time.Since(began)

	rpc, to := nodes[0].client(), nodes[0].awaitHeight(1)+2 // a tx that commits twice would do so soon
	nodes[0].awaitHeight(to)
	for height := from; height <= to; height++ {
		block, err := rpc.Block(ctx, &height)
		require.NoError(t, err)
		for _, tx := range block.Block.Txs {
			if _, ours := commits[tx.Key()]; ours {
				commits[tx.Key()]++
			}
		}
	}
	for key, count := range commits {
		require.Equal(t, 1, count, "commits of tx %X", key)
	}
	t.Logf("%d transfers from %d accounts: accepted with no error in %.1f s, each committed once in %.1f s",
		len(commits), len(keys), submitted.Seconds(), committed.Seconds())
}

func submit(ctx context.Context, service sdktx.ServiceClient, nodeName string, txs []cmttypes.Tx) error {
	for sequence, tx := range txs {
		reply, err := service.BroadcastTx(ctx, &sdktx.BroadcastTxRequest{TxBytes: tx, Mode: sdktx.BroadcastMode_BROADCAST_MODE_SYNC})
		if err != nil {
			return fmt.Errorf("%s, sequence %d: %w", nodeName, sequence, err)
		}
		if result := reply.TxResponse; result.Code != 0 {
			return fmt.Errorf("%s, sequence %d: code %d: %s", nodeName, sequence, result.Code, result.RawLog)
		}
	}
	return nil
}

func signTransfer(t *testing.T, config client.TxConfig, key *secp256k1.PrivKey, signer authsigning.SignerData, to sdk.AccAddress) cmttypes.Tx {
	const mode = signing.SignMode_SIGN_MODE_DIRECT
	builder := config.NewTxBuilder()
	builder.SetGasLimit(200_000)
	require.NoError(t, builder.SetMsgs(banktypes.NewMsgSend(addressOf(key), to, sdk.NewCoins(sdk.NewInt64Coin("stake", 1)))))
	// The signed bytes cover the signer's key and sequence, so those go in first.
	require.NoError(t, builder.SetSignatures(signing.SignatureV2{
		PubKey: key.PubKey(), Sequence: signer.Sequence, Data: &signing.SingleSignatureData{SignMode: mode},
	}))
	signature, err := clienttx.SignWithPrivKey(t.Context(), mode, signer, builder, key, config, signer.Sequence)
	require.NoError(t, err)
	require.NoError(t, builder.SetSignatures(signature))
	tx, err := config.TxEncoder()(builder.GetTx())
	require.NoError(t, err)
	return tx
}
