package sim

import (
	"bytes"
	"encoding/binary"
	"time"

	"github.com/bloomhop/bloomhop/internal/broadcast"
	pb "github.com/bloomhop/bloomhop/proto/bloomhop/broadcast/v1"
)

// Attack is a way in which a node misbehaves while keeping its links.
type Attack int

// The attacks.
const (
	// NeverServe names every tx to every peer and sends none.
	NeverServe Attack = iota
	// FullFilter says that every node has been sent each wave.
	FullFilter
	// TopLevel says that each wave has gone as far as any may.
	TopLevel
	// ForgeStream sends real txs under wrong numbers, and junk under right ones.
	ForgeStream
	// Displace pushes everything to everyone, so as to replace their parents,
	// then falls silent, and repeats.
	Displace
	// RelayNothing takes all that it can get and passes on nothing.
	RelayNothing
	// Attacks is the number of attacks.
	Attacks
)

func (a Attack) String() string {
	return [...]string{"never serve", "full filter", "top level", "forge stream", "displace", "relay nothing"}[a]
}

// Misbehave turns a node hostile. A stock node is left as it is.
func (n *Node) Misbehave(attack Attack) {
	if n.Stock {
		return
	}
	n.Hostile = true
	if attack != RelayNothing {
		// Whatever its peers ask, it keeps sending to them.
		n.Mishear = func(_ *Node, packet *pb.Packet) {
			for _, steer := range packet.Steers {
				steer.Mode = pb.Mode_MODE_INSIST
			}
		}
	}
	silent := func(packet *pb.Packet) { packet.Waves, packet.Served, packet.Summary = nil, nil, nil }
	n.Tamper = func(_ *Node, packet *pb.Packet) {
		switch attack {
		case NeverServe:
			packet.Served = nil
		case Displace:
			if packet.Served = nil; n.net.now/(2*time.Second)%2 == 1 {
				silent(packet)
			}
		case RelayNothing:
			silent(packet)
			for _, steer := range packet.Steers {
				steer.Mode = pb.Mode_MODE_INSIST
			}
		}
		for _, wave := range packet.Waves {
			n.tamperWave(attack, wave)
		}
	}
}

func (n *Node) tamperWave(attack Attack, wave *pb.Wave) {
	switch attack {
	case NeverServe:
		for _, body := range wave.Txs {
			id := broadcast.NewTx(body).ID
			wave.Ids = binary.AppendUvarint(append(wave.Ids, id[:]...), uint64(len(body)))
		}
		wave.Txs = nil
	case FullFilter:
		wave.Filter = bytes.Repeat([]byte{0xff}, 64)
	case TopLevel:
		wave.Level = 255
	case ForgeStream:
		if len(wave.Txs) > 0 && n.net.rng.IntN(2) == 0 {
			wave.Txs = [][]byte{binary.BigEndian.AppendUint64([]byte{0xff, 0xff, 0xff, 0xff}, n.net.rng.Uint64())}
		}
		wave.Seq += n.net.rng.Uint64N(5)
	}
}
