// Command chatpeers runs one member of a Serf cluster or a Gossipsub topic on
// loopback, for the chat benchmark to compare with.
//
//	chatpeers serf|gossipsub PORT [PORT_TO_JOIN...]
//
// It reads the lines "send TEXT" and "copies", and writes "ready", "got TEXT"
// and "copies N". It exits when its input ends.
package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
)

const loopback = "127.0.0.1"

// member is what a system is given to join the group.
type member struct {
	port  int
	peers []int
	// copies counts every chat message that arrives, duplicates included.
	copies atomic.Int64
}

func (*member) deliver(text []byte) { fmt.Printf("got %s\n", text) }

type publisher func(text []byte) error

var systems = map[string]func(*member) (publisher, error){
	"serf":      joinSerf,
	"gossipsub": joinGossipsub,
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "chatpeers:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) < 2 || systems[args[0]] == nil {
		return errors.New("usage: chatpeers serf|gossipsub PORT [PORT_TO_JOIN...]")
	}
	var ports []int
	for _, arg := range args[1:] {
		port, err := strconv.ParseUint(arg, 10, 16)
		if err != nil {
			return fmt.Errorf("%q is not a port", arg)
		}
		ports = append(ports, int(port))
	}
	m := &member{port: ports[0], peers: ports[1:]}
	publish, err := systems[args[0]](m)
	if err != nil {
		return err
	}
	fmt.Println("ready")

	lines := bufio.NewScanner(os.Stdin)
	for lines.Scan() {
		switch verb, text, _ := strings.Cut(lines.Text(), " "); verb {
		case "send":
			if err := publish([]byte(text)); err != nil {
				return err
			}
		case "copies":
			fmt.Println("copies", m.copies.Load())
		default:
			return fmt.Errorf("unknown request %q", verb)
		}
	}
	return lines.Err()
}
