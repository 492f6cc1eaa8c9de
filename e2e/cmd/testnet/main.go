// Command testnet runs a manifest on real node processes.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/bloomhop/bloomhop/e2e/testnet"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := command().ExecuteContext(ctx)
	stop()
	if err != nil {
		os.Exit(1)
	}
}

// runner holds the flags of every subcommand.
type runner struct {
	binary string
	start  time.Time
}

func command() *cobra.Command {
	r := &runner{start: time.Now()}
	root := &cobra.Command{Use: "testnet", Short: "Run a network of real nodes on this machine", SilenceUsage: true}
	root.CompletionOptions.DisableDefaultCmd = true
	root.PersistentFlags().StringVar(&r.binary, "binary", "bin/bloomhop", "the node binary")
	add := func(use, short string, run func(context.Context, testnet.Manifest) error) *cobra.Command {
		cmd := &cobra.Command{
			Use: use + " MANIFEST", Short: short, Args: cobra.ExactArgs(1),
			RunE: func(cmd *cobra.Command, args []string) error {
				manifest, err := testnet.ReadManifest(args[0])
				if err != nil {
					return err
				}
				return run(cmd.Context(), manifest)
			},
		}
		root.AddCommand(cmd)
		return cmd
	}
	add("compare", "Run the manifest with bloomhop and with stock flooding; fail if bloomhop loses a tx", r.compare)
	add("run", "Run the manifest; fail if a tx is lost or a limit in [expect] is passed", r.run)
	add("check", "Print the manifest with its defaults filled in", printManifest)
	var lifetime time.Duration
	add("up", "Start the manifest's network without load, and leave it up", func(ctx context.Context, m testnet.Manifest) error {
		return r.up(ctx, m, lifetime)
	}).Flags().DurationVar(&lifetime, "for", time.Hour, "how long the network stays up")
	return root
}

// withNetwork starts a network, and removes it when use returns.
func (r *runner) withNetwork(ctx context.Context, name string, m testnet.Manifest, use func(*testnet.Network) error) (err error) {
	binary, err := filepath.Abs(r.binary)
	if err != nil {
		return err
	}
	net, err := testnet.New(m, binary)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, net.Close()) }()
	net.Progress = func(step string) {
		fmt.Fprintf(os.Stderr, "%4.0fs  %s: %s\n", time.Since(r.start).Seconds(), name, step)
	}
	net.Progress(fmt.Sprintf("starting %d nodes with %d links", len(net.Nodes), len(net.Links)))
	if err := net.Start(ctx); err != nil {
		return err
	}
	return use(net)
}

func (r *runner) play(ctx context.Context, name string, m testnet.Manifest) (column, error) {
	c := column{name: name}
	err := r.withNetwork(ctx, name, m, func(net *testnet.Network) (err error) {
		c.Result, err = net.Run(ctx)
		return err
	})
	if err != nil {
		err = fmt.Errorf("%s: %w", name, err)
	}
	return c, err
}

func (r *runner) run(ctx context.Context, m testnet.Manifest) error {
	ours, err := r.play(ctx, "bloomhop", m)
	if ours.Txs > 0 {
		printTable(m, ours)
	}
	return errors.Join(err, m.Expect.Check(ours.Result))
}

func (r *runner) compare(ctx context.Context, m testnet.Manifest) error {
	ours, err := r.play(ctx, "bloomhop", m)
	if err != nil {
		return err
	}
	stock := m
	stock.StockShare = 1
	flood, floodErr := r.play(ctx, "flood", stock)
	if ctx.Err() != nil {
		return floodErr
	}
	if flood.Txs > 0 {
		printTable(m, ours, flood)
	} else {
		printTable(m, ours)
	}
	fmt.Println("\nbloomhop lost no tx.")
	if floodErr != nil {
		fmt.Println(floodErr)
	}
	return nil
}

func (r *runner) up(ctx context.Context, m testnet.Manifest, lifetime time.Duration) error {
	return r.withNetwork(ctx, "bloomhop", m, func(net *testnet.Network) error {
		printDirectory(net, r.binary)
		fmt.Printf("\nCtrl-C stops the network and removes it. It stops by itself in %s.\n", lifetime)
		select {
		case <-ctx.Done():
		case <-time.After(lifetime):
		}
		return nil
	})
}
