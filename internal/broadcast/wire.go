package broadcast

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/cosmos/gogoproto/proto"
	"google.golang.org/protobuf/encoding/protowire"

	pb "github.com/bloomhop/bloomhop/proto/bloomhop/broadcast/v1"
)

// Version is the wire format's version.
const Version = 1

const (
	// A packet holds up to maxItems txs or ids, and up to batchBytes of them
	// unless it holds only one.
	maxItems   = 1024
	batchBytes = 64 << 10
	maxSteers  = 2 * MaxStreams
	// maxControlBytes is above the sum of all that can ride with a batch: its
	// headers, steers, bindings, pulls, expands and a summary.
	maxControlBytes = 640 << 10
	maxMarkBytes    = 16 * maxSummaryTxs
)

// MaxPacketBytes is the largest packet sent to a node with this tx size limit.
func MaxPacketBytes(maxTxBytes int) int { return max(maxTxBytes, batchBytes) + maxControlBytes }

// Packet is a packet that checks its limits and hashes its txs as it is decoded.
type Packet struct {
	pb.Packet
	wireSize int
	mentions [][]mention // by wave
	served   []Tx
}

// Reset implements proto.Message.
func (p *Packet) Reset() { *p = Packet{} }

// Merge lets proto.Clone copy the empty packet that CometBFT decodes into,
// without reflection.
func (p *Packet) Merge(from proto.Message) { *p = *from.(*Packet) }

// XXX_Unmarshal keeps proto.Unmarshal from reaching the embedded, unchecked decoder.
func (p *Packet) XXX_Unmarshal(data []byte) error { return p.Unmarshal(data) } //nolint:staticcheck // gogoproto's name

// Unmarshal decodes data, which it does not keep.
func (p *Packet) Unmarshal(data []byte) error {
	if err := checkCounts(data); err != nil {
		return err
	}
	if err := p.Packet.Unmarshal(data); err != nil {
		return err
	}
	p.wireSize = len(data)
	if err := p.checkControl(); err != nil {
		return err
	}
	p.mentions = make([][]mention, len(p.Waves))
	items := len(p.Served)
	for i, wave := range p.Waves {
		var err error
		if p.mentions[i], err = decodeWave(wave, maxItems-items); err != nil {
			return fmt.Errorf("wave: %w", err)
		}
		items += len(p.mentions[i])
	}
	for _, body := range p.Served {
		p.served = append(p.served, NewTx(body))
	}
	return nil
}

// Field numbers in Packet and Wave.
const (
	fieldWaves    = 1
	fieldSteers   = 4
	fieldBindings = 5
	fieldServed   = 7
	fieldExpands  = 12
	fieldWaveTxs  = 3
)

// checkCounts refuses too many repeated fields before any is allocated.
func checkCounts(data []byte) error {
	var counts [fieldExpands + 1]int
	bodies := 0
	err := eachField(data, func(field protowire.Number, value []byte) error {
		if int(field) < len(counts) {
			counts[field]++
		}
		if field != fieldWaves {
			return nil
		}
		return eachField(value, func(field protowire.Number, _ []byte) error {
			if field == fieldWaveTxs {
				bodies++
			}
			return nil
		})
	})
	if err != nil {
		return err
	}
	for _, limit := range [...]struct {
		name       string
		count, max int
	}{
		{"waves", counts[fieldWaves], maxItems},
		{"txs", counts[fieldServed] + bodies, maxItems},
		{"steers", counts[fieldSteers], maxSteers},
		{"bindings", counts[fieldBindings], MaxStreams},
		{"expands", counts[fieldExpands], maxSegments},
	} {
		if limit.count > limit.max {
			return fmt.Errorf("%d %s in one packet, over the limit of %d", limit.count, limit.name, limit.max)
		}
	}
	return nil
}

// eachField visits the length-delimited fields of a message.
func eachField(data []byte, visit func(protowire.Number, []byte) error) error {
	for len(data) > 0 {
		field, kind, tagSize := protowire.ConsumeTag(data)
		if tagSize < 0 {
			return protowire.ParseError(tagSize)
		}
		if kind == protowire.StartGroupType {
			return errors.New("a group field")
		}
		size := protowire.ConsumeFieldValue(field, kind, data[tagSize:])
		if size < 0 {
			return protowire.ParseError(size)
		}
		if kind == protowire.BytesType {
			value, _ := protowire.ConsumeBytes(data[tagSize:])
			if err := visit(field, value); err != nil {
				return err
			}
		}
		data = data[tagSize+size:]
	}
	return nil
}

func (p *Packet) checkControl() error {
	switch {
	case p.Hello != nil && p.Hello.Version == 0:
		return errors.New("a hello with no version")
	case p.Height < 0:
		return errors.New("a negative height")
	case len(p.Pull)%len(ID{}) != 0:
		return errors.New("a pull that ends within an id")
	case p.Summary != nil && len(p.Summary.Marks) > maxMarkBytes:
		return fmt.Errorf("a summary of more than %d bytes", maxMarkBytes)
	}
	for _, bind := range p.Bindings {
		if bind.Slot == 0 || bind.Slot > MaxStreams || bind.Stream == 0 {
			return fmt.Errorf("a binding of slot %d to stream %d; slots run from 1 to %d, and no stream is 0", bind.Slot, bind.Stream, MaxStreams)
		}
	}
	for _, expand := range p.Expands {
		if len(expand.Slots) > 2*MaxStreams {
			return errors.New("an expand with more slots than there are")
		}
	}
	return nil
}

func decodeWave(wave *pb.Wave, room int) ([]mention, error) {
	switch {
	case (len(wave.Txs) == 0) == (len(wave.Ids) == 0):
		return nil, errors.New("it must have either txs or ids")
	case len(wave.Filter) != 0 && len(wave.Filter) != filterBytes:
		return nil, fmt.Errorf("a filter of %d bytes, not %d", len(wave.Filter), filterBytes)
	case wave.Level > maxLevel:
		return nil, fmt.Errorf("level %d, over the limit of %d", wave.Level, maxLevel)
	}
	mentions := make([]mention, 0, len(wave.Txs))
	for _, body := range wave.Txs {
		if len(body) == 0 {
			return nil, errors.New("an empty tx")
		}
		mentions = append(mentions, mention{NewTx(body), len(body)})
	}
	for ids := wave.Ids; len(ids) > 0 && len(mentions) <= room; {
		const idSize = len(ID{})
		size, n := binary.Uvarint(ids[min(idSize, len(ids)):])
		if n <= 0 || size == 0 || size >= 1<<31 {
			return nil, errors.New("an id with no valid size")
		}
		mentions = append(mentions, mention{Tx{ID: ID(ids)}, int(size)})
		ids = ids[idSize+n:]
	}
	if len(mentions) > room {
		return nil, fmt.Errorf("more than %d txs and ids in one packet", maxItems)
	}
	return mentions, nil
}

func appendID(ids []byte, id ID, size int) []byte {
	return binary.AppendUvarint(append(ids, id[:]...), uint64(size))
}

func uvarints(data []byte) ([]uint64, error) {
	values := make([]uint64, 0, len(data))
	for len(data) > 0 {
		value, n := binary.Uvarint(data)
		if n <= 0 {
			return nil, errors.New("a broken varint")
		}
		values, data = append(values, value), data[n:]
	}
	return values, nil
}
