package testnet

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	mempoolproto "github.com/cometbft/cometbft/proto/tendermint/mempool"

	"github.com/bloomhop/bloomhop/app/accounts/ledger"
)

const (
	maxBatchTxs   = 500
	maxBatchBytes = 1 << 20
	retryInterval = 20 * time.Millisecond
	loadFee       = 1
)

// account is the txs that one origin accepted in one load.
type account struct {
	name   string
	origin *Node
	txs    uint64
	// floodBytes is their size as stock tx messages.
	bytes, floodBytes int
}

// Sent is a load that its origins have accepted.
type Sent struct{ accounts []account }

// Txs counts the load's txs.
func (s Sent) Txs() (txs int) {
	for _, a := range s.accounts {
		txs += int(a.txs)
	}
	return txs
}

// Send offers load for load.Duration, from new accounts. A refused tx is offered
// again; an accepted one never is, so a tx that the network loses stays lost.
func (net *Network) Send(ctx context.Context, load Load) (Sent, error) {
	origins := net.Running()
	if len(load.Origins) > 0 {
		origins = net.pick(load.Origins)
	}
	net.mu.Lock()
	net.loads++
	number := net.loads
	net.mu.Unlock()

	start := time.Now()
	accounts, err := gather(ctx, origins, func(origin *Node, ctx context.Context) (account, error) {
		name := fmt.Sprintf("l%dn%d", number, origin.Index)
		c := client{account: account{name: name, origin: origin}, load: load, patience: net.Patience}
		c.random = rand.NewChaCha8(sha256.Sum256(fmt.Append(nil, net.Manifest.Seed, name)))
		err := c.run(ctx, c.schedule(start, len(origins)))
		return c.account, err
	})
	net.mu.Lock()
	defer net.mu.Unlock()
	net.sent = append(net.sent, accounts...)
	if err != nil {
		err = errors.Join(err, net.Crash())
	}
	return Sent{accounts}, err
}

func (net *Network) pick(indexes []int) []*Node {
	nodes := make([]*Node, len(indexes))
	for i, index := range indexes {
		nodes[i] = net.Nodes[index]
	}
	return nodes
}

// client sends one account's txs to its origin.
type client struct {
	account
	load     Load
	patience time.Duration
	random   *rand.ChaCha8
}

// schedule returns when each tx is due. Uniform times are Poisson arrivals
// with a fixed count.
func (c *client) schedule(start time.Time, origins int) []time.Time {
	rng := rand.New(c.random)
	bursts := c.load.Rate * c.load.Duration.Seconds() / float64(origins*c.load.Burst)
	var due []time.Time
	for range int(bursts + rng.Float64()) {
		at := start.Add(time.Duration(rng.Float64() * float64(c.load.Duration)))
		due = append(due, slices.Repeat([]time.Time{at}, c.load.Burst)...)
	}
	slices.SortFunc(due, time.Time.Compare)
	return due
}

func (c *client) run(ctx context.Context, due []time.Time) error {
	var batch [][]byte
	var refusedSince time.Time
	for batchBytes := 0; len(due) > 0 || len(batch) > 0; {
		if len(batch) == 0 {
			if err := Sleep(ctx, time.Until(due[0])); err != nil {
				return err
			}
		}
		for now := time.Now(); len(due) > 0 && !due[0].After(now) && len(batch) < maxBatchTxs && batchBytes < maxBatchBytes; due = due[1:] {
			tx := c.newTx(c.txs + uint64(len(batch)))
			batch, batchBytes = append(batch, tx), batchBytes+len(tx)
		}
		offer := batch
		if !refusedSince.IsZero() {
			offer = batch[:1] // the rest would only fail behind it
		}
		accepted, refusal := c.origin.Submit(ctx, offer...)
		for _, tx := range batch[:accepted] {
			c.txs++
			c.bytes += len(tx)
			c.floodBytes += floodSize(tx)
			batchBytes -= len(tx)
		}
		batch = batch[accepted:]
		switch {
		case refusal == nil:
			refusedSince = time.Time{}
			continue
		case refusedSince.IsZero():
			refusedSince = time.Now()
		case time.Since(refusedSince) > c.patience:
			return fmt.Errorf("refused tx %s:%d for %s: %w", c.name, c.txs, c.patience, refusal)
		}
		if err := Sleep(ctx, retryInterval); err != nil {
			return err
		}
	}
	return nil
}

func (c *client) newTx(sequence uint64) []byte {
	tx := make([]byte, c.load.Sizes[rand.New(c.random).IntN(len(c.load.Sizes))])
	header := copy(tx, ledger.Tx{Account: c.name, Sequence: sequence, Fee: loadFee}.Bytes())
	_, _ = c.random.Read(tx[header:]) // never fails
	return tx
}

func floodSize(tx []byte) int {
	message := mempoolproto.Message{Sum: &mempoolproto.Message_Txs{Txs: &mempoolproto.Txs{Txs: [][]byte{tx}}}}
	return message.Size()
}
