package broadcast

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	pb "github.com/bloomhop/bloomhop/proto/bloomhop/broadcast/v1"
)

const (
	ms         = time.Millisecond
	testStream = 77
)

// node is one core with scripted peers and a mempool that admits everything.
type node struct {
	*Core
	tb    testing.TB
	now   Time
	peers []*Link
	txs   int
}

func testConfig() Config { return Config{Rule: DefaultRule(), MaxTxBytes: 1 << 20, Flush: 10 * ms} }

func newNode(tb testing.TB, cfg Config, peers int) *node {
	n := &node{Core: New(cfg, rand.New(rand.NewPCG(1, 1))), tb: tb, now: time.Second}
	for range peers {
		n.connect(false)
	}
	return n
}

// connect adds a peer that has greeted, listed, and bound testStream to slot 1.
func (n *node) connect(private bool) {
	l := n.AddLink(n.now, fmt.Sprintf("peer%03d", len(n.peers)), private)
	n.peers = append(n.peers, l)
	n.from(l, pb.Packet{
		Hello:    &pb.Hello{Version: Version, MaxTxBytes: 1 << 20},
		List:     &pb.ListRequest{Restart: true, Max: maxPage},
		Bindings: []*pb.Binding{{Slot: 1, Stream: testStream}},
	})
	for n.Next(n.now, l) != nil {
	}
}

func (n *node) try(l *Link, packet pb.Packet) error {
	encoded, err := packet.Marshal()
	require.NoError(n.tb, err)
	var decoded Packet
	if err := decoded.Unmarshal(encoded); err != nil {
		return err
	}
	return n.Receive(n.now, l, &decoded)
}

func (n *node) from(l *Link, packet pb.Packet) {
	n.tb.Helper()
	require.NoError(n.tb, n.try(l, packet))
}

func (n *node) newTx() Tx {
	n.txs++
	return NewTx(fmt.Appendf(nil, "%0250d", n.txs))
}

func (n *node) admit() (admitted []Tx) {
	for offers := n.Offers(n.now); len(offers) > 0; offers = n.Offers(n.now) {
		for _, tx := range offers {
			n.Added(n.now, tx)
		}
		n.Checked(n.now, make([]Verdict, len(offers)))
		admitted = append(admitted, offers...)
	}
	return admitted
}

func (n *node) wait(duration Time) {
	end := n.now + duration
	for n.Deadline() <= end {
		n.now = max(n.now, n.Deadline())
		n.Tick(n.now)
	}
	n.now = end
}

// sent drains every link, by peer number.
func (n *node) sent() map[int]*Packet {
	packets := map[int]*Packet{}
	n.Ready()
	for i, l := range n.peers {
		if packet := n.Next(n.now, l); packet != nil {
			packets[i] = packet
		}
	}
	return packets
}

// pushed returns the peers that are sent a body, and the last such wave.
func (n *node) pushed() (peers []int, last *pb.Wave) {
	packets := n.sent()
	for i := range n.peers {
		if packet := packets[i]; packet != nil {
			for _, wave := range packet.Waves {
				if len(wave.Txs) > 0 {
					peers, last = append(peers, i), wave
				}
			}
		}
	}
	return peers, last
}

// wave has the last peer send a new tx of a stream, and admits it.
func (n *node) wave(stream uint64, level uint32, holds ...int) Tx {
	var sent filter
	for _, i := range holds {
		sent.bloom().Add(filterKey(nil, stream, n.peers[i].peer))
	}
	tx := n.newTx()
	n.from(n.peers[len(n.peers)-1], pb.Packet{
		Bindings: []*pb.Binding{{Slot: 2, Stream: stream}},
		Waves:    []*pb.Wave{{Slot: 2, Seq: uint64(n.txs), Level: level, Filter: sent.encode(), Txs: [][]byte{tx.Body}}},
	})
	n.admit()
	return tx
}

func (n *node) inFilter(wave *pb.Wave, stream uint64) (peers []int) {
	for i, l := range n.peers {
		if decodeFilter(wave.Filter).bloom().Test(filterKey(nil, stream, l.peer)) {
			peers = append(peers, i)
		}
	}
	return peers
}

func named(txs ...Tx) (ids []byte) {
	for _, tx := range txs {
		ids = appendID(ids, tx.ID, len(tx.Body))
	}
	return ids
}

func steer(stream uint64, mode pb.Mode) pb.Packet {
	return pb.Packet{Steers: []*pb.Steer{{Stream: stream, Mode: mode}}}
}
