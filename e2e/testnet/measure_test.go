package testnet

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bloomhop/bloomhop/app/accounts/ledger"
)

func TestFiguresLeaveOutTheOrigin(t *testing.T) {
	// Ten txs of 250 B reach two other nodes: once as bodies, twice flooded.
	sent := Sent{[]account{{txs: 10, bytes: 2500, floodBytes: 2560}}}
	before := Counters{Traffic: Traffic{Flooded: 7, Gossip: 7, Bodies: 3}, TCPBytes: 9, CPU: time.Second}
	after := Counters{
		At:       before.At.Add(time.Second),
		Traffic:  Traffic{Flooded: 7 + 4*2560, Gossip: 7 + 15_000, Bodies: 3 + 20},
		TCPBytes: 9 + 50_000, CPU: time.Second + 30*time.Millisecond,
	}
	require.Equal(t, Figures{Txs: 10, Copies: 3, MessageBytes: 3, TCPBytes: 10, CPUPerTx: time.Millisecond, Cores: 0.03},
		figures(sent, 3, before, after))
}

func TestATxThatOneNodeLacksHasNotReachedEveryNode(t *testing.T) {
	origin, near, far := new(Node), new(Node), new(Node)
	first, second := ledger.Tx{Account: "a"}.ID(), ledger.Tx{Account: "a", Sequence: 1}.ID()
	got := delivery(Sent{[]account{{name: "a", origin: origin, txs: 2}}}, map[*Node]map[ledger.ID]time.Time{
		origin: {first: time.UnixMilli(100), second: time.UnixMilli(200)},
		near:   {first: time.UnixMilli(110), second: time.UnixMilli(220)},
		far:    {first: time.UnixMilli(190)},
	})
	require.Equal(t, Delivery{Reached: 0.5, P50: 20 * time.Millisecond, P99: 90 * time.Millisecond}, got)
}
