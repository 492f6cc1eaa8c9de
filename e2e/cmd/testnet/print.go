package main

import (
	"context"
	"fmt"
	"os"
	"text/tabwriter"
	"time"

	"github.com/BurntSushi/toml"

	"github.com/bloomhop/bloomhop/e2e/testnet"
)

// column is one system's side of the table.
type column struct {
	name string
	testnet.Result
}

type row struct {
	label, format string
	value         func(column) float64
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1e3 }

func printTable(m testnet.Manifest, columns ...column) {
	rows := []row{
		{"copies a node", "%.2f", func(c column) float64 { return c.Copies }},
		{"message bytes over tx size", "%.2f×", func(c column) float64 { return c.MessageBytes }},
		{"TCP bytes over tx size, whole node", "%.1f×", func(c column) float64 { return c.TCPBytes }},
		{"txs that reached every mempool", "%.1f%%", func(c column) float64 { return 100 * c.Reached }},
		{"latency, p50", "%.0f ms", func(c column) float64 { return milliseconds(c.P50) }},
		{"latency, p99", "%.0f ms", func(c column) float64 { return milliseconds(c.P99) }},
		{"CPU a node a tx, whole node", "%.0f µs", func(c column) float64 { return 1e3 * milliseconds(c.CPUPerTx) }},
		{"cores that all nodes used", "%.2f", func(c column) float64 { return c.Cores }},
	}
	if len(m.Faults) > 0 {
		rows = append(rows, row{"latency under faults, p99", "%.0f ms", func(c column) float64 { return milliseconds(c.UnderFaults.P99) }})
	}
	fmt.Printf("\n%d nodes, %s, links of %s to %s, %g tx/s of %v bytes\n\n",
		m.Nodes, m.Topology, m.Links.MinDelay, m.Links.MaxDelay, m.Load.Rate, m.Load.Sizes)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	defer table.Flush()
	for _, c := range columns {
		fmt.Fprintf(table, "\t%s", c.name)
	}
	if len(columns) == 2 {
		fmt.Fprint(table, "\tratio")
	}
	fmt.Fprintln(table)
	for _, r := range rows {
		fmt.Fprint(table, r.label)
		for _, c := range columns {
			fmt.Fprintf(table, "\t"+r.format, r.value(c))
		}
		if len(columns) == 2 && r.value(columns[1]) > 0 {
			fmt.Fprintf(table, "\t%.2f", r.value(columns[0])/r.value(columns[1]))
		}
		fmt.Fprintln(table)
	}
}

func printDirectory(net *testnet.Network, binary string) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "\nnode\tkind\tRPC\tmetrics\thome")
	nodes := net.Running()
	for _, node := range nodes {
		kind := "full node"
		if node.ValidatorKey != nil {
			kind = "validator"
		}
		if node.Stock {
			kind += ", stock"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\thttp://%s/metrics\t%s\n", node.Name, kind, node.RPCURL(), node.MetricsAddr, node.Home)
	}
	table.Flush()
	if len(nodes) == 0 {
		return
	}
	first, last := nodes[0], nodes[len(nodes)-1]
	fmt.Printf(`
Send an account's first tx to one node, and read its next sequence from another:
  curl '%s/broadcast_tx_commit?tx="alice:0"'
  curl '%s/abci_query?path="/sequence"&data="alice"'
See what a node saves:
  %s status --home %s
`, last.RPCURL(), first.RPCURL(), binary, first.Home)
}

func printManifest(_ context.Context, m testnet.Manifest) error {
	return toml.NewEncoder(os.Stdout).Encode(m)
}
