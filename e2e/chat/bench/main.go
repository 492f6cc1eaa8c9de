// Command bench measures the chat beside Serf's user events and Gossipsub, and
// times its commands and its UI. It prints Markdown tables.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
)

type options struct {
	bloomhop, chatpeers string
	systems             []string
	members, runs       int
	keep                string
	large               int
}

func main() {
	var o options
	flag.StringVar(&o.bloomhop, "bloomhop", "bin/bloomhop", "the node binary")
	flag.StringVar(&o.chatpeers, "chatpeers", "bin/chatpeers", "the binary with Serf and Gossipsub")
	part := flag.String("part", "all", "peers, commands or all")
	systems := flag.String("systems", "bloomhop,in-nodes,serf,gossipsub", "the systems to compare")
	flag.IntVar(&o.members, "members", 30, "the size of the group")
	flag.IntVar(&o.runs, "runs", 3, "how often to run each system")
	flag.StringVar(&o.keep, "keep", "", "a `file` that collects runs; the table then covers all in it")
	flag.IntVar(&o.large, "large", 100_000, "the messages in the large history")
	flag.Parse()
	o.systems = strings.Split(*systems, ",")

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o, *part)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "chat bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options, part string) (err error) {
	if part != "peers" && part != "commands" && part != "all" {
		return fmt.Errorf("-part is %q, and must be peers, commands or all", part)
	}
	if o.members < 5 || o.members > 200 || o.large <= smallHistory {
		return fmt.Errorf("-members must be 5 to 200, and -large above %d", smallHistory)
	}
	if o.bloomhop, err = filepath.Abs(o.bloomhop); err != nil {
		return err
	}
	if part != "commands" {
		if err := isolate(); err != nil {
			return err
		}
		if err := comparePeers(ctx, o); err != nil {
			return err
		}
	}
	if part != "peers" {
		return timeCommands(ctx, o)
	}
	return nil
}

func progress(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

func printRow(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

func printHeading(cells ...string) {
	fmt.Println()
	printRow(cells...)
	fmt.Println("|---" + strings.Repeat("|--:", len(cells)-1) + "|")
}
