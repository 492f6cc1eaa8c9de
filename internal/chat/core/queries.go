package core

import (
	"errors"
	"slices"

	"github.com/bloomhop/bloomhop/internal/chat/roster"
	pb "github.com/bloomhop/bloomhop/proto/bloomhop/groupchat/v1"
)

// query sends a question along the tree. Receipts are asked for this way, and
// not sent with each message, so that a message costs one frame a link.
func (g *Group) query(query *pb.Query) {
	c := g.core
	query.Id, query.Path = c.random.Uint64(), []uint64{uint64(g.me.id)}
	c.ids.add(c.now, knownID{group: g.ID(), number: query.Id})
	g.spread(&pb.Part{Part: &pb.Part_Query{Query: query}}, nil)
}

func (g *Group) receiveQuery(p *peer, query *pb.Query) error {
	c := g.core
	if len(query.Path) == 0 || len(query.Keys) > maxKeysAsked {
		return errors.New("malformed query")
	}
	asker := g.slotByID[roster.SeatID(query.Path[0])]
	if asker == nil || asker.rank < 0 || len(query.Path) > MaxMembers ||
		!c.ids.add(c.now, knownID{group: g.ID(), number: query.Id}) || !c.afford(p.link(), 1+len(query.Keys)) {
		return nil
	}
	reply := func(answer *pb.Reply) {
		answer.Path = query.Path[:len(query.Path)-1]
		p.send(&pb.Part{Part: &pb.Part_Reply{Reply: answer}})
	}
	query.Keys = slices.DeleteFunc(query.Keys, func(id uint64) bool {
		grant := g.grant(id, asker)
		if grant != nil {
			reply(&pb.Reply{Grant: grant})
		}
		return grant != nil
	})
	if query.Message != nil && !g.me.seat.Relay {
		receipt := &pb.Receipt{Seat: uint64(g.me.id), Message: query.Message, Held: g.Counts(roster.SeatID(query.Message.Seat), query.Message.Seq)}
		receipt.Signature = c.config.Sign(g.receiptDigest(receipt))
		c.out.Durable = true
		reply(&pb.Reply{Receipt: receipt})
	}
	if len(query.Keys) > 0 || query.Message != nil {
		query.Path = append(query.Path, uint64(g.me.id))
		g.spread(&pb.Part{Part: &pb.Part_Query{Query: query}}, p)
	}
	return nil
}

func (g *Group) receiptDigest(receipt *pb.Receipt) roster.Hash {
	domain := "bloomhop chat receipt v1"
	if !receipt.Held {
		domain = "bloomhop chat no receipt v1"
	}
	return signedDigest(domain, g.ID(), receipt.Seat, receipt.Message.GetSeat(), receipt.Message.GetSeq())
}

// receiveReply passes a reply one step back, or takes it. Those on the way do
// not check it, so a bad one is no fault of the peer's.
func (g *Group) receiveReply(reply *pb.Reply) {
	if last := len(reply.Path) - 1; last >= 0 {
		if next := g.peerAt(reply.Path[last]); next != nil && !slices.Contains(reply.Path, uint64(g.me.id)) && reply.Size() <= maxControlBody {
			reply.Path = reply.Path[:last]
			next.send(&pb.Part{Part: &pb.Part_Reply{Reply: reply}})
		}
		return
	}
	if reply.Grant != nil && slices.Contains(g.keys.lacking, reply.Grant.Id) {
		g.unwrap(reply.Grant)
	}
	if receipt := reply.Receipt; receipt.GetMessage() != nil {
		if seat := g.roster.Seat(roster.SeatID(receipt.Seat)); seat != nil && g.core.config.Verify(seat.Key, g.receiptDigest(receipt), receipt.Signature) {
			g.core.emit(Event{Kind: ReceiptArrived, Group: g, Seat: seat.ID, Receipt: receipt})
		}
	}
}
