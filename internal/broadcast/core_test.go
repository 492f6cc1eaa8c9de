package broadcast

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	pb "github.com/bloomhop/bloomhop/proto/bloomhop/broadcast/v1"
)

func pushOf(seq uint64, txs ...Tx) pb.Packet {
	wave := &pb.Wave{Slot: 1, Seq: seq, Level: 1}
	for _, tx := range txs {
		wave.Txs = append(wave.Txs, tx.Body)
	}
	return pb.Packet{Waves: []*pb.Wave{wave}}
}

func namesOf(seq uint64, txs ...Tx) pb.Packet {
	return pb.Packet{Waves: []*pb.Wave{{Slot: 1, Seq: seq, Ids: named(txs...)}}}
}

func TestDuplicateIsObjectedTo(t *testing.T) {
	n := newNode(t, testConfig(), 2)
	tx := n.newTx()
	n.from(n.peers[0], pushOf(1, tx))
	n.from(n.peers[1], pushOf(1, tx))
	packets := n.sent()
	require.Equal(t, pb.Mode_MODE_PUSH, packets[0].Steers[0].Mode)
	require.Equal(t, pb.Mode_MODE_ANNOUNCE, packets[1].Steers[0].Mode)
	require.Len(t, n.admit(), 1)
}

func TestOnlyAdmittedTxsAreRelayed(t *testing.T) {
	n := newNode(t, testConfig(), 3)
	tx := n.newTx()
	n.from(n.peers[0], pushOf(1, tx))
	require.Len(t, n.Offers(n.now), 1)
	n.Checked(n.now, []Verdict{Rejected})
	n.from(n.peers[1], pb.Packet{Pull: tx.ID[:]})
	packets := n.sent()
	require.Empty(t, packets[1].Waves)
	require.Equal(t, [][]byte{nil}, packets[1].Served)
	require.Nil(t, packets[2])

	n.wait(firstRetry)
	require.Equal(t, []Tx{tx}, n.admit(), "it may only have been early")
	peers, _ := n.pushed()
	require.Equal(t, []int{1, 2}, peers)
}

func TestLaterTxWaitsForTheOneNamedBeforeIt(t *testing.T) {
	n := newNode(t, testConfig(), 1)
	first, second := n.newTx(), n.newTx()
	n.from(n.peers[0], namesOf(1, first))
	n.from(n.peers[0], pushOf(2, second))
	require.Empty(t, n.admit())
	n.wait(time.Second)
	require.Equal(t, first.ID[:], n.sent()[0].Pull)
	n.from(n.peers[0], pb.Packet{Served: [][]byte{first.Body}})
	require.Equal(t, []Tx{first, second}, n.admit())
}

func TestPullMovesToAnotherHolderWhichBecomesParent(t *testing.T) {
	n := newNode(t, testConfig(), 2)
	tx := n.newTx()
	n.from(n.peers[0], namesOf(1, tx))
	n.from(n.peers[1], namesOf(1, tx))
	n.wait(200 * ms)
	packets := n.sent()
	require.NotEmpty(t, packets[0].Pull)
	require.Empty(t, packets[1].Pull, "one peer at a time")

	n.wait(time.Second)
	packets = n.sent()
	require.Nil(t, packets[0])
	require.Equal(t, tx.ID[:], packets[1].Pull)
	n.from(n.peers[1], pb.Packet{Served: [][]byte{tx.Body}})
	require.Equal(t, []Tx{tx}, n.admit())
	require.Equal(t, pb.Mode_MODE_PUSH, n.sent()[1].Steers[0].Mode)
}

func TestHoldersThatNeverServeShareTheirTimeouts(t *testing.T) {
	n := newNode(t, testConfig(), 8)
	tx := n.newTx()
	for _, l := range n.peers {
		n.from(l, namesOf(1, tx))
	}
	var asked []int
	for range 4 {
		n.wait(520 * ms)
		pulls := 0
		for _, packet := range n.sent() {
			pulls += len(packet.Pull) / len(ID{})
		}
		asked = append(asked, pulls)
	}
	require.Equal(t, []int{1, 2, 4, 1}, asked)
}

// A forger fills a stream's numbers with other txs; the honest neighbour's
// digest then differs, and it is asked for ids.
func TestForgedNumbersHideNoTx(t *testing.T) {
	honest := newNode(t, testConfig(), 2)
	honest.from(honest.peers[1], pushOf(1, honest.newTx()))
	honest.admit()
	honest.from(honest.peers[0], steer(testStream, pb.Mode_MODE_MUTE))
	honest.sent()
	real := honest.newTx()
	honest.from(honest.peers[1], pushOf(2, real))
	honest.admit()
	honest.wait(slowSummary)
	summary := honest.sent()[0].Summary

	for forged, expands := range map[bool]int{false: 0, true: 1} {
		n := newNode(t, testConfig(), 2)
		n.peers[0].hello.Salt = honest.peers[0].salt
		first, second := n.newTx(), real
		if forged {
			second = NewTx([]byte("another valid tx"))
		}
		n.from(n.peers[1], pushOf(1, first, second))
		n.admit()
		n.from(n.peers[0], pb.Packet{Summary: summary})
		n.wait(time.Second)
		asked := n.sent()[0].Expands
		require.Len(t, asked, expands)
		if forged {
			honest.from(honest.peers[0], pb.Packet{Expands: asked})
			require.Equal(t, named(first, real), honest.sent()[0].Waves[0].Ids)
		}
	}
}

func TestIdleSendsAtOnceAndLoadBatches(t *testing.T) {
	n := newNode(t, testConfig(), 1)
	packetsOver := func(duration, gap Time) (packets, txs int) {
		for end := n.now + duration; n.now < end; n.wait(gap) {
			n.Added(n.now, n.newTx())
			txs++
			if len(n.Ready()) > 0 && n.Next(n.now, n.peers[0]) != nil {
				packets++
			}
		}
		return packets, txs
	}
	packets, txs := packetsOver(time.Second, 20*ms)
	require.Equal(t, txs, packets)
	packets, txs = packetsOver(time.Second, ms/5)
	require.Less(t, packets, txs/3)
}

func TestSummaryRidesWithData(t *testing.T) {
	n := newNode(t, testConfig(), 1)
	summaries := 0
	for range 300 {
		n.Added(n.now, n.newTx())
		if n.sent()[0].Summary != nil {
			summaries++
		}
		n.wait(20 * ms)
		require.Empty(t, n.sent(), "no packet of its own")
	}
	require.GreaterOrEqual(t, summaries, 5)
}

func TestListenOnlyNodeSendsNoTx(t *testing.T) {
	cfg := testConfig()
	cfg.ListenOnly = true
	n := newNode(t, cfg, 2)
	tx := n.wave(testStream, 1)
	n.Added(n.now, n.newTx())
	n.from(n.peers[0], pb.Packet{Pull: tx.ID[:], List: &pb.ListRequest{Restart: true, Max: 10}})
	n.wait(time.Minute)
	packet := n.sent()[0]
	require.Empty(t, packet.Waves)
	require.Equal(t, [][]byte{nil}, packet.Served)
}

func TestTxDroppedAfterItsCheckIsOfferedAgain(t *testing.T) {
	n := newNode(t, testConfig(), 1)
	tx := n.newTx()
	n.from(n.peers[0], pushOf(1, tx))
	n.Offers(n.now)
	n.Checked(n.now, []Verdict{Accepted})
	n.wait(acceptedTime + time.Second)
	require.Equal(t, []Tx{tx}, n.admit())
}

func TestStateStaysBoundedUnderAPeersInventions(t *testing.T) {
	n := newNode(t, testConfig(), 2)
	real := n.wave(testStream, 1)
	for i := range uint64(60) {
		var packet pb.Packet
		for slot := range uint32(maxItems) {
			packet.Bindings = append(packet.Bindings, &pb.Binding{Slot: slot + 1, Stream: 1000 + i*maxItems + uint64(slot)})
			wave := &pb.Wave{Slot: slot + 1, Seq: 1, Ids: named(n.newTx())}
			if i%2 == 0 {
				wave.Ids, wave.Txs = nil, [][]byte{n.newTx().Body}
			}
			packet.Waves = append(packet.Waves, wave)
		}
		n.from(n.peers[0], packet)
		for offers := n.Offers(n.now); len(offers) > 0; offers = n.Offers(n.now) {
			verdicts := make([]Verdict, len(offers))
			for i := range verdicts {
				verdicts[i] = Rejected
			}
			n.Checked(n.now, verdicts)
		}
		n.wait(10 * ms)
		usage := n.Usage()
		require.LessOrEqual(t, usage.Streams, MaxStreams)
		require.LessOrEqual(t, usage.Backlog, n.backlogLimit())
		require.LessOrEqual(t, usage.ParkedBytes, MaxParked)
		require.LessOrEqual(t, len(n.peers[0].steered), 2*MaxStreams)
	}
	require.NotZero(t, n.Stats().Drops.Streams)
	require.Equal(t, real.ID, n.streams[testStream].last.id, "a stream that brought a valid tx is kept")
	require.Less(t, n.Stats().RetriedTxs, uint64(2*retryBurst), "invalid txs buy few extra checks")
}
