package broadcast

import (
	"encoding/binary"
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	pb "github.com/bloomhop/bloomhop/proto/bloomhop/broadcast/v1"
)

// BenchmarkRelay is a tx's whole cost at a settled node with 20 peers: decode,
// admit, encode for one child, summarize and commit.
func BenchmarkRelay(b *testing.B) {
	for _, batch := range []int{1, 32} {
		b.Run(fmt.Sprint("batch of ", batch), func(b *testing.B) {
			n := newNode(b, testConfig(), 20)
			n.wave(testStream, 1)
			for _, l := range n.peers[1:] {
				n.from(l, steer(testStream, pb.Mode_MODE_MUTE))
			}
			packet := pushOf(2)
			for range batch {
				packet.Waves[0].Txs = append(packet.Waves[0].Txs, make([]byte, 250))
			}
			n.from(n.peers[0], steer(testStream, pb.Mode_MODE_PUSH))
			var block []ID
			b.ReportAllocs()
			b.ResetTimer()
			for i := 0; i < b.N; i += batch {
				for j, body := range packet.Waves[0].Txs {
					binary.LittleEndian.PutUint64(body, uint64(i+j))
				}
				n.from(n.peers[19], packet)
				packet.Waves[0].Seq += uint64(batch)
				for _, tx := range n.admit() {
					block = append(block, tx.ID)
				}
				for _, l := range n.Ready() {
					if sent := n.Next(n.now, l); sent != nil {
						_, _ = sent.Marshal()
					}
				}
				n.wait(time.Duration(batch) * ms)
				if len(block) >= 2000 {
					n.Block(n.now, n.height+1, block, nil)
					n.peers[19].height, block = n.height, block[:0]
				}
			}
		})
	}
}

// BenchmarkCheck is the cost of checking one peer's summary, for each tx in it.
func BenchmarkCheck(b *testing.B) {
	const streams, each = 16, 100
	n := newNode(b, testConfig(), 1)
	l, seg := n.peers[0], segment{summary: &pb.Summary{}}
	for seq := range uint64(40 * each) {
		for stream := range uint64(streams) {
			n.resolved.put(place{stream, seq}, 1+seq)
			if seq >= 39*each {
				seg.summary.Digest += salted(l.hello.Salt, 1+seq)
			}
		}
	}
	for stream := range uint64(streams) {
		seg.runs = append(seg.runs, run{first: place{stream, 39 * each}, count: each})
	}
	b.ReportAllocs()
	b.ResetTimer()
	for i := 0; i < b.N; i += streams * each {
		if n.check(l, seg) != nil {
			b.Fatal("the summary did not check out")
		}
	}
}

func BenchmarkDecode(b *testing.B) {
	packet := pushOf(1, NewTx(make([]byte, 250)))
	encoded, err := packet.Marshal()
	require.NoError(b, err)
	b.ReportAllocs()
	for b.Loop() {
		if err := new(Packet).Unmarshal(encoded); err != nil {
			b.Fatal(err)
		}
	}
}

func liveHeap() int {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// The node has 50 peers, 200 streams and full tables of past txs. Bodies are
// the mempool's, so they are made before the count starts.
func TestMemoryBeyondTheMempool(t *testing.T) {
	const peers, streams = 50, 200
	txs := make([]Tx, 50_000)
	for i := range txs {
		txs[i] = NewTx(binary.AppendUvarint(nil, uint64(i)))
	}
	before := liveHeap()
	n := newNode(t, testConfig(), peers)
	for i := range uint64(2 * DefaultMemory) {
		var id ID
		binary.BigEndian.PutUint64(id[:], i)
		n.retire(id)
		n.refused.put(id, refusal{})
		n.Flooded(0, id)
		n.resolved.put(place{1, i}, i)
	}
	used := map[int]int{}
	for i, tx := range txs {
		stream := n.streamFor(uint64(1 + i%streams))
		n.mentioned(n.peers[i%peers], mention{tx, len(tx.Body)}, label{stream, uint64(1 + i/streams)}, &binding{}, true)
		n.admit()
		if i < streams {
			for _, l := range n.peers[1:] {
				stream.serve(l, muted)
			}
		}
		if (i+1)%5000 == 0 {
			for len(n.sent()) > 0 {
			}
		}
		if pending := i + 1; pending == 5000 || pending == len(txs) {
			used[pending] = liveHeap() - before
			t.Logf("%d pending: %.1f MB", pending, float64(used[pending])/1e6)
		}
	}
	require.Less(t, used[5000], 64_000_000)
	require.Less(t, (used[50_000]-used[5000])/45_000, 400, "bytes for each further tx")
	runtime.KeepAlive(n)
	runtime.KeepAlive(txs)
}
