// Command demo starts a testnet with validators behind sentries and a chat
// group on it, and says how to join in.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/bloomhop/bloomhop/e2e/chat"
	"github.com/bloomhop/bloomhop/e2e/testnet"
	"github.com/bloomhop/bloomhop/groupchat/chatapi"
)

func main() {
	binary := flag.String("bloomhop", "bin/bloomhop", "the node binary")
	lifetime := flag.Duration("for", time.Hour, "how long the network stays up")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, *binary, *lifetime)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "chat demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, binary string, lifetime time.Duration) (err error) {
	if binary, err = filepath.Abs(binary); err != nil {
		return err
	}
	net, err := testnet.New(chat.SentryManifest(), binary)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, net.Close()) }()

	fmt.Println("Starting 4 validators, each behind 2 sentries ...")
	if err := net.Start(ctx); err != nil {
		return err
	}
	fmt.Println("Forming the group, with the sentries as relays ...")
	chain, err := chat.OnNetwork(ctx, net)
	if err != nil {
		return err
	}
	if err := setScene(ctx, net, chain.Validators); err != nil {
		return err
	}
	fmt.Printf(instructions, binary, net.Dir, lifetime.Minutes())

	enter := make(chan struct{})
	go func() {
		if _, err := os.Stdin.Read(make([]byte, 1)); err == nil {
			close(enter)
		}
	}()
	for end := time.After(lifetime); ; {
		select {
		case <-enter:
			enter = nil
			if err := net.Apply(ctx, testnet.Kill, 0, 3); err != nil {
				return err
			}
			fmt.Println("Killed node0, the group's root, and node3. With half the power gone the chain has halted.\nnode1 and node2 can still talk, and the Tree view shows the new tree.")
		case <-end:
			return nil
		case <-ctx.Done():
			return nil
		}
	}
}

// setScene leaves a roll call that one more answer takes over the line.
func setScene(ctx context.Context, net *testnet.Network, validators []*chat.Member) error {
	root, vouched := validators[0], validators[3]
	for _, member := range validators[:3] {
		if err := member.Certify(ctx); err != nil {
			return err
		}
	}
	if _, err := root.Vouch(ctx, chat.Group, vouched.ID, net.Nodes[3].ValidatorKey.Address().String()); err != nil {
		return err
	}
	if _, err := root.SetNotice(ctx, chat.Group, "Upgrade to v2 at height 1200000."); err != nil {
		return err
	}
	if _, err := root.Send(ctx, chat.Group, "The v2 binary is out. Please answer the roll call once you have it in place.", false); err != nil {
		return err
	}
	if _, err := root.Ask(ctx, chat.Group, chatapi.Question{Text: "Ready for the upgrade?", Height: 1_200_000}); err != nil {
		return err
	}
	for _, member := range []*chat.Member{root, vouched} {
		if err := chat.Wait(ctx, func() error {
			_, err := member.Answer(ctx, chat.Group, "", true, "")
			return err
		}); err != nil {
			return err
		}
	}
	return chat.WaitMessages(ctx, validators, 4)
}

const instructions = `
The group "ops" is up, with a roll call that is one answer short. Join in from two terminals:

  %[1]s chat ui --home %[2]s/node1
  %[1]s chat ui --home %[2]s/node2

Type to talk, /yes to answer, and Tab for the other views. Or use the commands:

  %[1]s chat members ops --home %[2]s/node1
  %[1]s chat send ops hello --home %[2]s/node1

Press Enter here to halt the chain, and Ctrl-C to end the demo. It ends by itself in %.0[3]f minutes.
`
