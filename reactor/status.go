package reactor

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/cometbft/cometbft/p2p"

	"github.com/bloomhop/bloomhop/internal/broadcast"
	"github.com/bloomhop/bloomhop/internal/localsock"
	"github.com/bloomhop/bloomhop/mempool"
)

const (
	statusVersion = 1
	statusTimeout = 5 * time.Second
)

// Status is a running node's account of the broadcast since it started.
type Status struct {
	Version int          `json:"version"`
	Peers   []PeerStatus `json:"peers"`
	// Copies counts the tx bodies received from all peers, and Duplicates those
	// that the node already had.
	Copies     uint64 `json:"copies"`
	Duplicates uint64 `json:"duplicates"`
	// BytesIn and BytesOut are message bytes on the broadcast's channel.
	BytesIn  uint64 `json:"bytes_in"`
	BytesOut uint64 `json:"bytes_out"`
	// BytesSaved estimates how much more the capable peers would have sent by
	// flooding: each admitted tx from all but one of them.
	BytesSaved uint64 `json:"bytes_saved"`
	// Repairs counts the txs that had to be pulled.
	Repairs uint64 `json:"repairs"`
	// PoolFull counts the times that the mempool had no room for a peer's tx.
	PoolFull uint64 `json:"pool_full"`
	// Drops counts what was let go at a limit, by reason.
	Drops map[string]uint64 `json:"drops"`
}

// PeerStatus describes a connected peer. Moniker is the peer's own text.
type PeerStatus struct {
	ID      string `json:"id"`
	Moniker string `json:"moniker"`
	// Capable is false for a stock peer, which is flooded.
	Capable bool `json:"capable"`
	Private bool `json:"private"`
}

// totals are the counts that the core does not keep.
type totals struct {
	floodBytes, floodDrops, malformed, poolFull uint64
}

func (t *totals) noteVerdicts(verdicts []mempool.Verdict) {
	if slices.Contains(verdicts, broadcast.Later) {
		t.poolFull++
	}
}

// reading is all the counts at one moment.
type reading struct {
	broadcast.Stats
	broadcast.Usage
	totals
	peers []PeerStatus
}

func (r *reactor) read() reading {
	r.mu.Lock()
	now := reading{Stats: r.core.Stats(), Usage: r.core.Usage(), totals: r.totals}
	peers := slices.AppendSeq(slices.Clone(r.stockPeers), maps.Keys(r.peers))
	r.mu.Unlock()
	for _, p := range slices.DeleteFunc(peers, stopped) {
		info, _ := p.NodeInfo().(p2p.DefaultNodeInfo)
		now.peers = append(now.peers, PeerStatus{ID: string(p.ID()), Moniker: info.Moniker, Capable: capable(p), Private: r.private(p)})
	}
	slices.SortFunc(now.peers, func(a, b PeerStatus) int { return cmp.Compare(a.ID, b.ID) })
	return now
}

func (r reading) drops() map[string]uint64 {
	return map[string]uint64{
		"outbox":    r.Drops.Outbox,
		"buffer":    r.Drops.Buffer,
		"backlog":   r.Drops.Backlog,
		"parked":    r.Drops.Parked,
		"streams":   r.Drops.Streams,
		"children":  r.Drops.Children,
		"flood":     r.floodDrops,
		"malformed": r.malformed,
	}
}

func (r reading) status() Status {
	return Status{
		Version:    statusVersion,
		Peers:      r.peers,
		Copies:     r.WaveTxs + r.RepairTxs + r.FloodedTxs,
		Duplicates: r.DuplicateTxs,
		BytesIn:    r.Received.Total(),
		BytesOut:   r.Sent.Total(),
		BytesSaved: r.FloodingBytes - min(r.FloodingBytes, r.Received.Total()),
		Repairs:    r.Repairs,
		PoolFull:   r.poolFull,
		Drops:      r.drops(),
	}
}

func statusSocket(home string) string { return filepath.Join(home, "data", "broadcast.sock") }

// serveStatus answers each connection with the status. The node runs on
// without it if the socket cannot be made.
func (r *reactor) serveStatus() {
	listener, err := localsock.Listen(statusSocket(r.node.Config().RootDir))
	if err != nil {
		r.Logger.Error("The status command will not work", "err", err)
		return
	}
	r.closers = append(r.closers, func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			// A client that goes away loses only its own answer.
			_ = conn.SetDeadline(time.Now().Add(statusTimeout))
			_ = json.NewEncoder(conn).Encode(r.read().status())
			conn.Close()
		}
	}()
}

// ReadStatus asks the node that runs in home for its status.
func ReadStatus(ctx context.Context, home string) (Status, error) {
	var status Status
	conn, err := localsock.Dial(ctx, statusSocket(home))
	if err != nil {
		return status, fmt.Errorf("no broadcast answers in %s: %w", home, err)
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if err := json.NewDecoder(conn).Decode(&status); err != nil {
		return status, fmt.Errorf("reading the broadcast's status: %w", cmp.Or(ctx.Err(), err))
	}
	if status.Version != statusVersion {
		return status, fmt.Errorf("the node's status has version %d, not %d: use the node's own release", status.Version, statusVersion)
	}
	return status, nil
}
