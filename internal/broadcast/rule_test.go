package broadcast

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/bloomhop/bloomhop/proto/bloomhop/broadcast/v1"
)

func ruleNode(t *testing.T, position Position, peers int, fanout ...int) *node {
	cfg := testConfig()
	cfg.Rule = Rule{Fanout: fanout, Position: position}
	return newNode(t, cfg, peers)
}

func TestOriginTakesAllNeighbours(t *testing.T) {
	n := ruleNode(t, Anchor, 6, 2)
	n.Added(n.now, n.newTx())
	peers, wave := n.pushed()
	require.Equal(t, []int{0, 1, 2, 3, 4, 5}, peers)
	require.EqualValues(t, 1, wave.Level)
}

func TestCandidatesAreThoseOutsideTheFilter(t *testing.T) {
	n := ruleNode(t, Anchor, 7, 10)
	n.wave(testStream, 1, 0, 2, 3)
	peers, _ := n.pushed()
	require.Equal(t, []int{1, 4, 5}, peers, "fewer than the fan-out, so all")
}

func TestWaveStopsWithNoCandidate(t *testing.T) {
	n := ruleNode(t, Anchor, 4, 3)
	n.wave(testStream, 1, 0, 1, 2)
	peers, _ := n.pushed()
	require.Empty(t, peers)

	n.wave(testStream+1, maxLevel)
	peers, _ = n.pushed()
	require.Empty(t, peers, "nor does it go past the top level")
}

func TestFanoutFollowsTheLevel(t *testing.T) {
	n := ruleNode(t, Anchor, 12, 5, 3, 1)
	for level, want := range map[uint32]int{1: 5, 2: 3, 3: 1, 9: 1} {
		n.wave(uint64(level), level)
		peers, wave := n.pushed()
		require.Len(t, peers, want)
		require.Equal(t, level+1, wave.Level)
	}
}

func TestFilterGainsTheSenderAndAllSiblings(t *testing.T) {
	n := ruleNode(t, Anchor, 10, 3)
	n.wave(testStream, 1, 4)
	packets := n.sent()
	var picked []int
	var waves []*pb.Wave
	for i, packet := range packets {
		if len(packet.Waves) > 0 && len(packet.Waves[0].Txs) > 0 {
			picked, waves = append(picked, i), append(waves, packet.Waves[0])
		}
	}
	require.Len(t, picked, 3)
	require.ElementsMatch(t, append(picked, 4, 9), n.inFilter(waves[0], testStream))
	require.Equal(t, []*pb.Wave{waves[0], waves[0]}, waves[1:], "each gets the same wave")
}

func TestEarlierPicksGiveWay(t *testing.T) {
	for _, position := range []Position{Stride, Anchor, Group} {
		n := ruleNode(t, position, 10, 3)
		var all []int
		for stream := range uint64(6) {
			n.wave(stream+1, 1)
			peers, _ := n.pushed()
			all = append(all, peers...)
		}
		require.ElementsMatch(t, []int{0, 1, 2, 3, 4, 5, 6, 7, 8}, all[:9], position)
		require.ElementsMatch(t, all[:9], all[9:], position)
	}
}

func TestPositionRisesWithTheLevel(t *testing.T) {
	picks := func(position Position, level uint32) []int {
		n := ruleNode(t, position, 17, 2)
		n.wave(testStream, level)
		peers, _ := n.pushed()
		return peers
	}
	require.Equal(t, []int{1, 2}, picks(Stride, 1))
	require.Equal(t, []int{3, 6}, picks(Stride, 3))
	require.Equal(t, []int{2, 3}, picks(Group, 1), "the second of eight groups")
	require.Equal(t, []int{10, 11}, picks(Group, 5))

	anchored := func(seed uint64, level int) []int {
		return Anchor.positions(level, 2, 1000, rand.New(rand.NewPCG(seed, 0)))
	}
	first := anchored(1, 1)[0]
	require.Equal(t, []int{first + 4, first + 5}, anchored(1, 5))
	require.NotEqual(t, first, anchored(2, 1)[0], "the anchor is random")
}

func TestPositionsAreDistinct(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		n := 1 + rng.IntN(30)
		count := 1 + rng.IntN(n)
		picked := []Position{Stride, Anchor, Group}[rng.IntN(3)].positions(rng.IntN(maxLevel), count, n, rng)
		slices.Sort(picked)
		require.Len(t, slices.Compact(picked), count)
		require.Less(t, picked[count-1], n)
	}
}

func TestBurstCostsNoMoreThanTheFanout(t *testing.T) {
	n := ruleNode(t, Anchor, 10, 3)
	n.wave(testStream, 1)
	first, _ := n.pushed()
	n.wave(testStream, 1)
	second, wave := n.pushed()
	require.Equal(t, first, second, "children that have not objected keep the stream")
	require.Zero(t, wave.Level, "an unchanged level is not sent again")
	require.Empty(t, wave.Filter, "nor an unchanged filter")
}

func TestObjectorIsNoLongerACandidate(t *testing.T) {
	n := ruleNode(t, Anchor, 4, 3)
	n.wave(testStream, 1)
	n.sent()
	n.from(n.peers[1], steer(testStream, pb.Mode_MODE_MUTE))
	n.wave(testStream, 1)
	peers, _ := n.pushed()
	require.Equal(t, []int{0, 2}, peers)

	n.from(n.peers[1], steer(testStream, pb.Mode_MODE_PUSH))
	n.wave(testStream, 1, 0, 1, 2)
	peers, _ = n.pushed()
	require.Contains(t, peers, 1, "a peer's own request outweighs the filter")
}

func TestPrivatePeerLeavesNoTrace(t *testing.T) {
	n := newNode(t, testConfig(), 3)
	n.connect(true)
	n.wave(testStream, 4, 3, 0)
	peers, wave := n.pushed()
	require.Equal(t, []int{0, 1, 2}, peers, "its waves start anew here")
	require.EqualValues(t, 1, wave.Level)
	require.Equal(t, []int{0, 1, 2}, n.inFilter(wave, testStream))

	n.Added(n.now, n.newTx())
	peers, wave = n.pushed()
	require.Contains(t, peers, 3)
	require.Equal(t, []int{0, 1, 2}, n.inFilter(wave, n.own.id))
}

func TestRuleValidation(t *testing.T) {
	require.NoError(t, DefaultRule().Validate())
	require.ErrorContains(t, Rule{Position: Anchor}.Validate(), "fanout is empty")
	require.ErrorContains(t, Rule{Fanout: []int{3, 0}, Position: Anchor}.Validate(), "fanout has 0")
	require.ErrorContains(t, Rule{Fanout: []int{3}, Position: "left"}.Validate(), `position is "left"`)
}
