package reactor

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cometbft/cometbft/p2p"

	"github.com/bloomhop/bloomhop/internal/broadcast"
)

// sendRetry keeps a send that fails at once from spinning.
const sendRetry = 20 * time.Millisecond

// peer is a connected peer that has the broadcast's channel.
type peer struct {
	p2p.Peer
	link  *broadcast.Link
	ready signal
}

func capable(p p2p.Peer) bool {
	info, ok := p.NodeInfo().(p2p.DefaultNodeInfo)
	return ok && info.HasChannel(Channel)
}

func stopped(p p2p.Peer) bool { return !p.IsRunning() }

// private includes unconditional peers: a sentry lists its validator there too.
func (r *reactor) private(p p2p.Peer) bool {
	listed := strings.Split(r.node.Config().P2P.PrivatePeerIDs, ",")
	return r.Switch.IsPeerUnconditional(p.ID()) ||
		slices.ContainsFunc(listed, func(id string) bool { return strings.EqualFold(strings.TrimSpace(id), string(p.ID())) })
}

func (r *reactor) InitPeer(p p2p.Peer) p2p.Peer { return r.stock.InitPeer(p) }

func (r *reactor) AddPeer(p p2p.Peer) {
	if !capable(p) {
		r.pool.Flood(p)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.stockPeers = append(slices.DeleteFunc(r.stockPeers, stopped), p)
		return
	}
	r.step(func(now broadcast.Time) { r.peerOf(now, p) })
}

func (r *reactor) RemovePeer(p p2p.Peer, reason any) { r.stock.RemovePeer(p, reason) }

// peerOf starts the peer's link on first use, since a packet can come before
// AddPeer. The link ends when the peer stops, for which RemovePeer is not
// always called.
func (r *reactor) peerOf(now broadcast.Time, p p2p.Peer) *peer {
	known := r.peers[p]
	if known == nil {
		known = &peer{Peer: p, link: r.core.AddLink(now, string(p.ID()), r.private(p)), ready: newSignal()}
		r.peers[p], r.byLink[known.link] = known, known
		go r.sendLoop(known)
	}
	return known
}

// Receive never blocks: while it ran, consensus would get nothing from the peer.
func (r *reactor) Receive(e p2p.Envelope) {
	packet, ours := e.Message.(*broadcast.Packet)
	if !ours {
		r.receiveFlood(e)
		return
	}
	err := errors.New("a packet from a peer that did not offer the channel")
	if capable(e.Src) {
		r.step(func(now broadcast.Time) {
			link := r.peerOf(now, e.Src).link
			if err = r.core.Receive(now, link, packet); err != nil {
				r.totals.malformed++
				r.core.RemoveLink(now, link)
			}
		})
	}
	if err != nil {
		r.Switch.StopPeerForError(e.Src, fmt.Errorf("bloomhop broadcast: %w", err))
	}
}

func (r *reactor) sendLoop(p *peer) {
	defer r.step(func(now broadcast.Time) {
		r.core.RemoveLink(now, p.link)
		delete(r.peers, p.Peer)
		delete(r.byLink, p.link)
	})
	for {
		select {
		case <-p.ready:
		case <-p.Quit():
			return
		case <-r.ctx.Done():
			return
		}
		var packet *broadcast.Packet
		r.step(func(now broadcast.Time) { packet = r.core.Next(now, p.link) })
		// Packets build on each other, so none may be skipped.
		for packet != nil && !p.Send(p2p.Envelope{ChannelID: Channel, Message: packet}) {
			select {
			case <-time.After(sendRetry):
			case <-p.Quit():
				return
			case <-r.ctx.Done():
				return
			}
		}
	}
}
