package testnet

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/bloomhop/bloomhop/app/accounts/ledger"
)

// CometBFT's own client is tied to one release's types, and decodes far more
// than a testnet needs. The timeout outlasts a paused node.
var httpClient = &http.Client{
	Timeout:   2 * time.Minute,
	Transport: &http.Transport{DisableCompression: true, MaxIdleConnsPerHost: 4, IdleConnTimeout: 5 * time.Second},
}

type params map[string]string

type request struct {
	Version string `json:"jsonrpc"`
	ID      int    `json:"id"`
	Method  string `json:"method"`
	Params  params `json:"params"`
}

type response[T any] struct {
	Result T
	Error  *struct{ Message, Data string }
}

func (r response[T]) err() error {
	if r.Error == nil {
		return nil
	}
	return fmt.Errorf("%s: %s", r.Error.Message, r.Error.Data)
}

// RPCURL is the address of the node's RPC server.
func (n *Node) RPCURL() string { return "http://" + n.RPCAddr }

func fetch(ctx context.Context, method, url string, body []byte) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	res, err := httpClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer res.Body.Close()
	return io.ReadAll(res.Body)
}

func call[T any](ctx context.Context, n *Node, method string, args params) (T, error) {
	var res response[T]
	body, err := json.Marshal(request{"2.0", 1, method, args})
	if err == nil {
		body, err = fetch(ctx, http.MethodPost, n.RPCURL(), body)
	}
	if err == nil {
		err = errors.Join(json.Unmarshal(body, &res), res.err())
	}
	return res.Result, err
}

// Status is a node's place in the chain.
type Status struct {
	Height         int64 `json:"latest_block_height,string"`
	EarliestHeight int64 `json:"earliest_block_height,string"`
	CatchingUp     bool  `json:"catching_up"`
}

// Status asks the node where it stands.
func (n *Node) Status(ctx context.Context) (Status, error) {
	res, err := call[struct {
		Status `json:"sync_info"`
	}](ctx, n, "status", nil)
	return res.Status, err
}

// Peers counts the node's peers.
func (n *Node) Peers(ctx context.Context) (int, error) {
	res, err := call[struct {
		Count int `json:"n_peers,string"`
	}](ctx, n, "net_info", nil)
	if err != nil && strings.Contains(err.Error(), "error marshaling response") {
		// v2.0.0-rc1, which the benchmarks run, cannot encode its own net_info.
		dump, err := call[struct{ Peers []struct{} }](ctx, n, "dump_consensus_state", nil)
		return len(dump.Peers), err
	}
	return res.Count, err
}

// Pending counts the txs in the node's mempool.
func (n *Node) Pending(ctx context.Context) (int, error) {
	res, err := call[struct {
		Total int `json:"total,string"`
	}](ctx, n, "num_unconfirmed_txs", nil)
	return res.Total, err
}

func (n *Node) query(ctx context.Context, path string, data []byte) ([]byte, error) {
	res, err := call[struct {
		Response struct {
			Code  uint32
			Log   string
			Value []byte
		}
	}](ctx, n, "abci_query", params{"path": path, "data": hex.EncodeToString(data)})
	if err == nil && res.Response.Code != ledger.CodeOK {
		err = errors.New(res.Response.Log)
	}
	return res.Response.Value, err
}

// State returns the example app's committed state.
func (n *Node) State(ctx context.Context) (ledger.State, error) {
	var state ledger.State
	raw, err := n.query(ctx, ledger.QueryState, nil)
	if err == nil {
		err = json.Unmarshal(raw, &state)
	}
	return state, err
}

// Journal returns the example app's CheckTx verdicts since the last call.
func (n *Node) Journal(ctx context.Context) ([]ledger.Entry, error) {
	raw, err := n.query(ctx, ledger.QueryJournal, nil)
	if err != nil {
		return nil, err
	}
	return ledger.ParseJournal(raw)
}

// SetFaults puts faults in force in the node's example app until it restarts.
func (n *Node) SetFaults(ctx context.Context, faults ledger.Faults) error {
	raw, err := json.Marshal(faults)
	if err == nil {
		_, err = n.query(ctx, ledger.QueryFaults, raw)
	}
	return err
}

// Submit sends txs in one batch of broadcast_tx_sync calls. It returns how many
// the node accepted or already had before the first refusal, and that refusal.
func (n *Node) Submit(ctx context.Context, txs ...[]byte) (accepted int, err error) {
	// Written by hand, since json.Marshal would scan every tx again.
	body := []byte{'['}
	for i, tx := range txs {
		body = fmt.Appendf(body, `{"jsonrpc":"2.0","id":%d,"method":"broadcast_tx_sync","params":{"tx":"`, i)
		body = append(base64.StdEncoding.AppendEncode(body, tx), `"}},`...)
	}
	body[len(body)-1] = ']'
	if body, err = fetch(ctx, http.MethodPost, n.RPCURL(), body); err != nil {
		return 0, err
	}
	if bytes.HasPrefix(body, []byte{'{'}) { // a batch of one is answered bare
		body = append(append([]byte{'['}, body...), ']')
	}
	var verdicts []response[ledger.Result]
	if err := json.Unmarshal(body, &verdicts); err != nil {
		return 0, err
	}
	for i, verdict := range verdicts {
		if err := verdict.err(); err != nil && !strings.Contains(err.Error(), "already exists in cache") {
			return i, err
		}
		if verdict.Result.Code != ledger.CodeOK {
			return i, fmt.Errorf("code %d: %s", verdict.Result.Code, verdict.Result.Log)
		}
	}
	return len(verdicts), nil
}
