// Package simcli is the "bloomhop sim" command.
package simcli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/bloomhop/bloomhop/internal/broadcast"
	"github.com/bloomhop/bloomhop/internal/sim"
)

// maxDeliveries keeps a run within a few gigabytes: a node holds each tx until the end.
const maxDeliveries = 10_000_000

type options struct {
	sim.Experiment
	topology, links, svg, position string
	nodes, degree                  int
}

// Command returns the "sim" command.
func Command() *cobra.Command {
	o := options{Experiment: sim.Experiment{Params: sim.DefaultParams(sim.Graph{})}}
	cmd := &cobra.Command{
		Use:   "sim",
		Short: "Simulate the broadcast beside flooding on a topology and load of your own",
		Example: `  bloomhop sim --nodes 200 --degree 20 --rate 50
  bloomhop sim --links network.toml --size 300,2000
  bloomhop sim --nodes 40 --degree 6 --warmup 0 --svg wave.svg`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cmd.SilenceUsage = true
			if err := o.complete(cmd); err != nil {
				return err
			}
			return o.run(cmd.OutOrStdout())
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&o.topology, "topology", "random", "one of "+strings.Join(sim.Topologies, ", "))
	flags.IntVar(&o.nodes, "nodes", 100, "number of nodes")
	flags.IntVar(&o.degree, "degree", 20, "peers of each public node")
	flags.StringVar(&o.links, "links", "", "a TOML file with your own topology; see docs/simulator.md")
	flags.DurationVar(&o.MinDelay, "min-delay", o.MinDelay, "least one-way delay of a link")
	flags.DurationVar(&o.MaxDelay, "max-delay", o.MaxDelay, "greatest one-way delay of a link")
	flags.DurationVar(&o.Jitter, "jitter", 0, "most extra delay of a write")
	flags.DurationVar(&o.Flush, "flush", o.Flush, "flush_throttle_timeout; CometBFT v0.38 has 100ms")
	flags.IntVar(&o.LinkRate, "link-rate", o.LinkRate, "bytes a second on a link; 0 for no limit")
	flags.IntVar(&o.Upload, "upload", 0, "bytes a second from a node; 0 for no limit")
	flags.Float64Var(&o.Rate, "rate", 50, "txs a second in all; less by default on networks over 1,000 nodes")
	flags.IntSliceVar(&o.Sizes, "size", []int{250}, "tx sizes in bytes, taken in turn")
	flags.IntVar(&o.Origins, "origins", 10, "nodes that take txs from clients")
	flags.DurationVar(&o.Warmup, "warmup", 5*time.Second, "load before the measurement; 0 shows a cold start")
	flags.DurationVar(&o.Duration, "duration", 5*time.Second, "length of the measurement")
	flags.DurationVar(&o.BlockInterval, "block-interval", 0, "time between blocks; 0 for none")
	flags.IntVar(&o.BlockTxs, "block-txs", 0, "most txs in a block; 0 for no limit")
	flags.IntVar(&o.App.PoolSize, "pool-size", o.App.PoolSize, "most txs in a mempool")
	flags.Float64Var(&o.StockShare, "stock", 0, "share of nodes without the plugin")
	flags.Float64Var(&o.Kill, "kill", 0, "share of nodes that die after the warm-up")
	flags.Float64Var(&o.Hostile, "hostile", 0, "share of nodes that misbehave; the flooding run has none")
	flags.IntSliceVar(&o.Rule.Fanout, "fanout", o.Rule.Fanout, "the fanout setting")
	flags.StringVar(&o.position, "position", string(o.Rule.Position), "the position setting")
	flags.Uint64Var(&o.Seed, "seed", o.Seed, "the same seed gives the same result")
	flags.StringVar(&o.svg, "svg", "", "draw the spread of the first measured tx in this file")
	for _, generated := range []string{"topology", "nodes", "degree"} {
		cmd.MarkFlagsMutuallyExclusive("links", generated)
	}
	return cmd
}

func (o *options) complete(cmd *cobra.Command) error {
	// A large network takes as long to simulate as a small one under more load.
	if o.nodes > 1000 && !cmd.Flags().Changed("rate") {
		o.Rate = 5
		if !cmd.Flags().Changed("origins") {
			o.Origins = 1
		}
	}
	o.Rule.Position = broadcast.Position(o.position)
	err := o.validate()
	if err != nil {
		return err
	}
	if o.links != "" {
		o.Graph, err = readLinks(o.links)
	} else {
		o.Graph, err = sim.Named(o.topology, o.nodes, o.degree, o.Seed)
	}
	if err != nil {
		return err
	}
	txs := o.Rate * (o.Warmup + o.Duration).Seconds()
	if deliveries := txs * float64(o.Graph.Nodes); deliveries > maxDeliveries {
		return fmt.Errorf("%.0f txs to %d nodes are over the limit of %d deliveries: lower --rate, --duration or --nodes", txs, o.Graph.Nodes, maxDeliveries)
	}
	return nil
}

func (o *options) validate() error {
	share := func(value float64) bool { return value >= 0 && value <= 1 }
	checks := []struct {
		ok      bool
		problem string
	}{
		{o.nodes >= 2 && o.nodes <= 100_000, "--nodes must be from 2 to 100000"},
		{o.degree >= 2 && o.degree <= 1000, "--degree must be from 2 to 1000"},
		{o.topology != "mesh" || o.nodes <= 1000, "--nodes must be at most 1000 in a mesh"},
		{o.MinDelay >= 0 && o.MaxDelay >= o.MinDelay, "--min-delay must be from 0 to --max-delay"},
		{min(o.Jitter, o.Flush, o.Warmup, o.BlockInterval) >= 0, "--jitter, --flush, --warmup and --block-interval must not be negative"},
		{min(o.LinkRate, o.Upload, o.BlockTxs) >= 0, "--link-rate, --upload and --block-txs must not be negative"},
		{o.Rate > 0, "--rate must be above 0"},
		{o.Duration > 0, "--duration must be above 0"},
		{o.Origins > 0, "--origins must be at least 1"},
		{o.App.PoolSize > 0, "--pool-size must be at least 1"},
		{len(o.Sizes) > 0, "--size needs a value"},
		{share(o.StockShare) && share(o.Kill) && share(o.Hostile), "--stock, --kill and --hostile are shares from 0 to 1"},
	}
	for _, check := range checks {
		if !check.ok {
			return errors.New(check.problem)
		}
	}
	for _, size := range o.Sizes {
		if size < sim.MinTxBytes || size > o.App.MaxTxBytes {
			return fmt.Errorf("--size has %d: each must be from %d to %d", size, sim.MinTxBytes, o.App.MaxTxBytes)
		}
	}
	return o.Rule.Validate()
}

func (o *options) run(out io.Writer) error {
	fmt.Fprintf(out, "Simulated: %d nodes, %d links, %g tx/s of %v bytes from %d origins, seed %d\n\n",
		o.Graph.Nodes, len(o.Graph.Links), o.Rate, o.Sizes, min(o.Origins, o.Graph.Nodes), o.Seed)
	var ours, flood sim.Result
	var runs errgroup.Group
	runs.Go(func() error {
		var spread sim.Spread
		ours, spread = o.Run()
		if ours.Txs == 0 {
			return errors.New("no tx was admitted during the measurement: raise --rate or --duration, or let blocks empty the mempools")
		}
		if o.svg == "" {
			return nil
		}
		return os.WriteFile(o.svg, drawSpread(spread), 0o644)
	})
	runs.Go(func() error {
		flooding := o.Experiment
		flooding.StockShare = 1
		flood, _ = flooding.Run()
		return nil
	})
	if err := runs.Wait(); err != nil {
		return err
	}

	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "\tbloomhop\tflood")
	row := func(name, format string, of func(sim.Result) float64) {
		fmt.Fprintf(table, "%s\t"+format+"\t"+format+"\n", name, of(ours), of(flood))
	}
	row("copies a node", "%.2f", func(r sim.Result) float64 { return r.Copies })
	row("message bytes over tx size", "%.2f×", func(r sim.Result) float64 { return r.MessageBytes })
	row("TCP bytes over tx size", "%.2f×", func(r sim.Result) float64 { return r.TCPBytes })
	row("deliveries missing", "%.0f", func(r sim.Result) float64 { return float64(r.Missing) })
	row("latency, p50", "%.0f ms", func(r sim.Result) float64 { return r.P50.Seconds() * 1000 })
	row("latency, p99", "%.0f ms", func(r sim.Result) float64 { return r.P99.Seconds() * 1000 })
	if err := table.Flush(); err != nil {
		return err
	}
	_, err := fmt.Fprintln(out, "\nThese are the mempool's bytes alone. Block parts and votes come on top, and do not shrink.")
	return err
}
