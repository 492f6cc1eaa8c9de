// Command bench runs the same work through bloomhop and its peers, on real
// nodes, and writes the tables and charts of the docs.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/bloomhop/bloomhop/e2e/testnet"
)

type options struct {
	binary, dogBinary, docs string
	suites, systems         []string
	cases                   string
	runs                    int
	add, renderOnly         bool
}

func main() {
	var o options
	cmd := &cobra.Command{
		Use:          "bench",
		Short:        "Measure bloomhop beside its peers, and update the docs",
		Long:         "New samples replace the stored ones of the same case, system and CometBFT release; all others stay.",
		Args:         cobra.NoArgs,
		SilenceUsage: true,
		RunE:         func(cmd *cobra.Command, _ []string) error { return o.run(cmd.Context()) },
	}
	flags := cmd.Flags()
	flags.StringVar(&o.binary, "binary", "bin/bloomhop", "the node binary")
	flags.StringVar(&o.dogBinary, "dog-binary", "bin/dog", "the node binary of e2e/dog")
	flags.StringVar(&o.docs, "docs", "docs", "the folder with the pages and stored results")
	flags.StringSliceVar(&o.suites, "suites", names(suites), "the networks to run")
	flags.StringSliceVar(&o.systems, "systems", names(systems), "the systems to run")
	flags.StringVar(&o.cases, "cases", "", "run only the cases that match this regular expression")
	flags.IntVar(&o.runs, "runs", 3, "fresh networks for each suite and system")
	flags.BoolVar(&o.add, "add", false, "add to the stored samples instead of replacing them")
	flags.BoolVar(&o.renderOnly, "render-only", false, "write the docs from the stored samples")

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := cmd.ExecuteContext(ctx)
	stop()
	if err != nil {
		os.Exit(1)
	}
}

func names[T fmt.Stringer](items []T) (names []string) {
	for _, item := range items {
		names = append(names, item.String())
	}
	return names
}

func checkNames(flag string, chosen, known []string) error {
	for _, name := range chosen {
		if !slices.Contains(known, name) {
			return fmt.Errorf("%s: %q is none of %q", flag, name, known)
		}
	}
	return nil
}

func (o options) run(ctx context.Context) error {
	cases, err := regexp.Compile(o.cases)
	if err := errors.Join(err, checkNames("--suites", o.suites, names(suites)), checkNames("--systems", o.systems, names(systems))); err != nil {
		return err
	}
	store, err := openStore(filepath.Join(o.docs, "benchmarks", "results.jsonl"), o.add)
	if err != nil {
		return err
	}
	var failures []error
	for _, s := range suites {
		s.cases = slices.DeleteFunc(slices.Clone(s.cases), func(c benchCase) bool { return !cases.MatchString(c.name) })
		if o.renderOnly || !slices.Contains(o.suites, s.name) || len(s.cases) == 0 {
			continue
		}
		// Systems take turns, so that a slow spell of the machine hits all.
		for range o.runs {
			for _, sys := range s.systems {
				if !slices.Contains(o.systems, sys.name) || ctx.Err() != nil {
					continue
				}
				if err := o.runSuite(ctx, s, sys, store); err != nil {
					failures = append(failures, fmt.Errorf("%s, %s: %w", s, sys, err))
					fmt.Fprintln(os.Stderr, failures[len(failures)-1])
				}
			}
		}
	}
	return errors.Join(append(failures, render(store.samples, o.docs))...)
}

// runSuite plays the suite's cases on one fresh network.
func (o options) runSuite(ctx context.Context, s suite, sys system, store *store) (err error) {
	binary := o.binary
	if sys.name == dog.name {
		binary = o.dogBinary
	}
	if binary, err = filepath.Abs(binary); err != nil {
		return err
	}
	keyOf := func(c benchCase) key { return key{cometBFTRelease(), s.name, c.name, sys.name} }
	m := s.manifest
	m.Seed = uint64(1 + store.kept(keyOf(s.cases[0])))
	m.StockShare = sys.stockShare
	net, err := testnet.New(m, binary)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, net.Close()) }()
	if err := sys.start(ctx, net); err != nil {
		return err
	}
	if warmup := m.Load.Warmup; warmup > 0 {
		if _, err := net.SendAndSettle(ctx, m.Load.For(max(warmup, sys.warmup))); sys.failed(err) {
			return fmt.Errorf("warm-up: %w", err)
		}
	}
	for _, c := range s.cases {
		began := time.Now()
		measured, err := c.run(ctx, net)
		if sys.failed(err) {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		fmt.Printf("%s, %s, %s (%.0fs): %s\n", s, sys, c.name, time.Since(began).Seconds(), measured)
		if err := store.put(keyOf(c), measured); err != nil {
			return err
		}
	}
	return nil
}
