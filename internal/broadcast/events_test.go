package broadcast

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	pb "github.com/bloomhop/bloomhop/proto/bloomhop/broadcast/v1"
)

// requireConsistent checks the core's running totals against a fresh count.
func requireConsistent(t *testing.T, c *Core) {
	var buffered, queuedBytes, parkedBytes, pooledTxs, pulled int
	for id, e := range c.entries {
		require.Equal(t, id, e.id)
		require.NotEqual(t, gone, e.state)
		switch {
		case e.state == pooled:
			pooledTxs++
		case e.state <= held:
			require.NotEmpty(t, e.lanes, "a tx in state %d waits in no lane", e.state)
			if e.state == held {
				buffered += e.cost()
			}
		case e.tries > 0:
			parkedBytes += e.cost()
		case e.state != accepted:
			buffered, queuedBytes = buffered+e.cost(), queuedBytes+e.cost()
		}
	}
	for _, l := range c.links {
		backlog, inFlight := 0, 0
		for _, in := range l.lanes {
			backlog += in.items.len()
		}
		for _, req := range l.requests.items() {
			if inFlight += req.cost; !req.expired {
				pulled += req.cost
			}
		}
		require.Equal(t, [2]int{backlog, inFlight}, [2]int{l.backlog, l.inFlight})
	}
	require.Equal(t, [5]int{buffered, queuedBytes, parkedBytes, pooledTxs, pulled},
		[5]int{c.bufferedBytes, c.queuedBytes, c.parkedBytes, len(c.log), c.pulledBytes})
}

// trio is three honest cores in a triangle, each with a fourth peer that says
// whatever the fuzzer likes. Events are played in any order over a few txs.
type trio struct {
	t      *testing.T
	now    Time
	cores  [3]*Core
	links  [3][4]*Link
	wires  [3][3][]*Packet
	offers [3][]Tx
	pools  [3]map[ID]bool
	txs    []Tx
	chain  []Tx // one tx a block
}

const stranger = 3

func newTrio(t *testing.T, strict bool) *trio {
	n := &trio{t: t}
	for i := range 8 {
		n.txs = append(n.txs, NewTx([]byte{byte(i), 1}))
	}
	cfg := testConfig()
	cfg.Strict = strict
	for i := range n.cores {
		n.cores[i], n.pools[i] = New(cfg, rand.New(rand.NewPCG(uint64(i), 0))), map[ID]bool{}
	}
	for i := range n.cores {
		n.redial(i, (i+1)%3)
		n.redial(i, stranger)
	}
	return n
}

func (n *trio) redial(a, b int) {
	open := func(a, b int) {
		if old := n.links[a][b]; old != nil {
			n.cores[a].RemoveLink(n.now, old)
		}
		n.links[a][b] = n.cores[a].AddLink(n.now, strconv.Itoa(b), false)
	}
	open(a, b)
	if b == stranger {
		n.lie(a, pb.Packet{
			Hello: &pb.Hello{Version: 1, MaxTxBytes: 99}, List: &pb.ListRequest{Max: 9}, Height: n.cores[a].height,
			Bindings: []*pb.Binding{{Slot: 1, Stream: 5}},
		})
		return
	}
	open(b, a)
	n.wires[a][b], n.wires[b][a] = nil, nil
}

func (n *trio) lie(to int, packet pb.Packet) {
	if n.cores[to].Receive(n.now, n.links[to][stranger], requireDecodes(n.t, &Packet{Packet: packet})) != nil {
		n.redial(to, stranger)
	}
}

// send writes only what Ready asks for, so that a missed wake-up shows.
func (n *trio) send(from int) {
	for _, l := range slices.Clone(n.cores[from].Ready()) {
		to := slices.Index(n.links[from][:], l)
		if packet := n.cores[from].Next(n.now, l); packet != nil && to != stranger {
			n.wires[from][to] = append(n.wires[from][to], requireDecodes(n.t, packet))
		}
	}
}

func (n *trio) deliver(from, to int) {
	if wire := &n.wires[from][to]; len(*wire) > 0 {
		require.NoError(n.t, n.cores[to].Receive(n.now, n.links[to][from], (*wire)[0]), "an honest peer's packet")
		*wire = (*wire)[1:]
	}
}

func (n *trio) admit(at int, tx Tx) Verdict {
	if slices.ContainsFunc(n.chain[:n.cores[at].height], func(old Tx) bool { return old.ID == tx.ID }) {
		return Rejected
	}
	n.pools[at][tx.ID] = true
	n.cores[at].Added(n.now, tx)
	return Accepted
}

func (n *trio) check(at int, verdict Verdict) {
	if n.offers[at] == nil {
		n.offers[at] = n.cores[at].Offers(n.now)
		return
	}
	verdicts := slices.Repeat([]Verdict{verdict}, len(n.offers[at]))
	for i, tx := range n.offers[at] {
		if verdict == Accepted {
			verdicts[i] = n.admit(at, tx)
		}
	}
	n.offers[at] = nil
	n.cores[at].Checked(n.now, verdicts)
}

func (n *trio) applyBlock(at int) {
	if height := n.cores[at].height; int(height) < len(n.chain) {
		delete(n.pools[at], n.chain[height].ID)
		n.cores[at].Block(n.now, height+1, []ID{n.chain[height].ID}, nil)
	}
}

func (n *trio) pass(duration Time) {
	n.now += duration
	for _, c := range n.cores {
		if c.Deadline() <= n.now {
			c.Tick(n.now)
		}
	}
}

func (n *trio) play(kind, who, what byte) {
	at := int(who % 3)
	other, tx := (at+1+int(who/3%2))%3, n.txs[what%8]
	stream := uint64(5)
	if own := n.cores[other].own; own != nil && what >= 128 {
		stream = own.id
	}
	bind, seq := []*pb.Binding{{Slot: 1, Stream: stream}}, uint64(what/8%8)
	switch kind % 20 {
	case 0:
		n.admit(at, tx)
	case 1, 2, 3:
		n.send(at)
	case 4, 5, 6:
		n.deliver(other, at)
	case 7, 8:
		n.check(at, Accepted)
	case 9:
		n.check(at, []Verdict{Rejected, Later}[what%2])
	case 10:
		n.pass(Time(what) * 5 * ms)
	case 11:
		n.redial(at, []int{other, stranger}[what%2])
	case 12:
		if what < 32 {
			n.chain = append(n.chain, tx)
		}
		n.applyBlock(at)
	case 13:
		n.cores[at].SetSyncing(n.now, what%4 == 0)
	case 14:
		n.lie(at, pb.Packet{Bindings: bind, Waves: pushOf(seq, tx).Waves})
	case 15:
		n.lie(at, pb.Packet{Bindings: bind, Waves: namesOf(seq, tx).Waves})
	case 16:
		n.lie(at, steer(stream, pb.Mode(what%6)))
	case 17:
		n.lie(at, pb.Packet{Served: [][]byte{tx.Body[:2*(what/8%2)]}})
	case 18:
		n.lie(at, pb.Packet{Height: int64(what % 8), Pause: what > 200, Pull: tx.ID[:], Summary: &pb.Summary{Marks: []byte{3, byte(seq), 2}, Digest: 1}})
	case 19:
		n.cores[at].Flooded(n.now, tx.ID)
	}
	requireConsistent(n.t, n.cores[at])
}

// settle lets the honest nodes work undisturbed; they must then agree.
func (n *trio) settle() {
	for _, c := range n.cores {
		c.SetSyncing(n.now, false)
	}
	for round := 0; round < 200 || round < 4000 && !n.agree(); round++ {
		n.pass(100 * ms)
		for at := range n.cores {
			n.applyBlock(at)
			n.check(at, Accepted)
			n.send(at)
			for to := range n.cores {
				for len(n.wires[at][to]) > 0 {
					n.deliver(at, to)
				}
			}
		}
	}
	require.True(n.t, n.agree(), "mempools differ: %v", n.pools)
}

func (n *trio) agree() bool {
	for _, tx := range n.txs {
		if n.pools[0][tx.ID] != n.pools[1][tx.ID] || n.pools[1][tx.ID] != n.pools[2][tx.ID] {
			return false
		}
	}
	return true
}

func playEvents(t *testing.T, events []byte) {
	n := newTrio(t, len(events)%3 == 1)
	for ; len(events) >= 3 && n.now < time.Minute; events = events[3:] {
		n.play(events[0], events[1], events[2])
	}
	n.settle()
}

func FuzzEvents(f *testing.F) {
	for seed := range byte(100) {
		events := make([]byte, 600+int(seed))
		_, _ = rand.NewChaCha8([32]byte{seed}).Read(events)
		f.Add(events)
	}
	f.Fuzz(playEvents)
}
