package testnet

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

// portBlock is a node's run of ports. Listening on the first claims the rest
// against other testnets, while the node is down too.
type portBlock struct {
	claim net.Listener
	base  int
}

func reservePorts() (portBlock, error) {
	for _, i := range rand.Perm((lastPort - firstPort) / blockPorts) {
		block := portBlock{base: firstPort + i*blockPorts}
		var err error
		if block.claim, err = net.Listen("tcp", block.addr(0)); err != nil {
			continue
		}
		if block.free() {
			return block, nil
		}
		block.claim.Close()
	}
	return portBlock{}, errors.New("no free loopback ports")
}

func (b portBlock) addr(offset int) string { return fmt.Sprintf("127.0.0.1:%d", b.base+offset) }

func (b portBlock) free() bool {
	for offset := 1; offset < blockPorts; offset++ {
		listener, err := net.Listen("tcp", b.addr(offset))
		if err != nil {
			return false
		}
		listener.Close()
	}
	return true
}

// ReserveAddr returns a free loopback HOST:PORT that no other testnet will take
// until release is called.
func ReserveAddr() (addr string, release func(), err error) {
	block, err := reservePorts()
	if err != nil {
		return "", nil, err
	}
	return block.addr(1), func() { block.claim.Close() }, nil
}
