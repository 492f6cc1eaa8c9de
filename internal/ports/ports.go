// Package ports reserves loopback ports for testnets and tests.
package ports

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
)

const (
	// The range stays below the ports that the kernel gives to outgoing
	// connections, and clear of CometBFT's defaults.
	firstPort  = 10000
	lastPort   = 26000
	blockPorts = 8
)

// Block is a run of ports. Listening on the first claims the rest against
// other reservations, while their user is down too.
type Block struct {
	claim net.Listener
	base  int
}

// Reserve returns a block of free ports.
func Reserve() (Block, error) {
	for _, i := range rand.Perm((lastPort - firstPort) / blockPorts) {
		block := Block{base: firstPort + i*blockPorts}
		var err error
		if block.claim, err = net.Listen("tcp", loopback(block.base)); err != nil {
			continue
		}
		if block.free() {
			return block, nil
		}
		block.Release()
	}
	return Block{}, errors.New("no free loopback ports")
}

func loopback(port int) string { return fmt.Sprintf("127.0.0.1:%d", port) }

// Addr returns one of the block's seven addresses, numbered from 0, as HOST:PORT.
func (b Block) Addr(i int) string { return loopback(b.base + 1 + i) }

// Release lets others reserve the block.
func (b Block) Release() { b.claim.Close() }

func (b Block) free() bool {
	for i := range blockPorts - 1 {
		listener, err := net.Listen("tcp", b.Addr(i))
		if err != nil {
			return false
		}
		listener.Close()
	}
	return true
}
