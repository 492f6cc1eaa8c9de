package sim

import (
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/bloomhop/bloomhop/proto/bloomhop/broadcast/v1"
)

// Peers that claim to lag must not make a node drop its honest children.
func TestFalseComplaintsDelayNothing(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		for _, size := range []int{250, 8000} {
			n := start(Random(30, 12, seed), seed, nil)
			for _, node := range n.Nodes[20:] {
				node.Misbehave(RelayNothing)
				silence := node.Tamper
				node.Tamper = func(peer *Node, packet *pb.Packet) {
					silence(peer, packet)
					packet.Lagging = true
				}
			}
			n.Load(n.Nodes[:2], 10, 12*second, size)
			n.Run(4 * second)
			result := report(t, "false complaints", settled(n, n.Measure(8*second)))
			require.Zero(t, result.Missing)
			require.Less(t, result.P99, second)
		}
	})
}
