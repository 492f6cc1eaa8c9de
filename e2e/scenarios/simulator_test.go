package scenarios_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/cometbft/cometbft/config"
	"github.com/stretchr/testify/require"

	"github.com/bloomhop/bloomhop/e2e/testnet"
	"github.com/bloomhop/bloomhop/internal/sim"
)

// The network is small enough to leave the CPU free: a starved node flushes
// late, and so sends fewer frames.
func TestSimulatorCountsTheBytesOfRealNodes(t *testing.T) {
	const delay = 30 * time.Millisecond
	for _, stock := range []float64{0, 1} {
		t.Run(fmt.Sprint("stock share ", stock), func(t *testing.T) {
			m := manifest(testnet.Random, 10, 4)
			m.Degree, m.Blocks, m.StockShare = 5, false, stock
			m.Links = testnet.Links{MinDelay: delay, MaxDelay: delay}
			load := testnet.Load{Rate: 60, Sizes: []int{250}, Burst: 1, Duration: 15 * time.Second}
			net := start(t, m)
			_, err := net.SendAndSettle(t.Context(), load.For(5*time.Second))
			require.NoError(t, err)
			measured, err := net.Measure(t.Context(), load)
			require.NoError(t, err)

			graph := sim.Graph{Nodes: m.Nodes}
			for _, link := range net.Links {
				graph.Links = append(graph.Links, sim.Link{A: link.From.Index, B: link.To.Index, Delay: delay})
			}
			experiment := sim.Experiment{
				Params: sim.DefaultParams(graph), Origins: m.Nodes,
				Rate: load.Rate, Sizes: load.Sizes, Warmup: 5 * time.Second, Duration: load.Duration,
			}
			experiment.StockShare, experiment.Flush = stock, config.DefaultP2PConfig().FlushThrottleTimeout
			simulated, _ := experiment.Run()

			t.Logf("message bytes: real %.2f×, simulated %.2f×; TCP bytes: real %.2f×, simulated %.2f×",
				measured.MessageBytes, simulated.MessageBytes, measured.TCPBytes, simulated.TCPBytes)
			require.InEpsilon(t, measured.MessageBytes, simulated.MessageBytes, 0.1)
			require.InEpsilon(t, measured.TCPBytes, simulated.TCPBytes, 0.1)
		})
	}
}
