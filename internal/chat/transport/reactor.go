package transport

import (
	"bytes"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/cometbft/cometbft/p2p"
	"github.com/cosmos/gogoproto/proto"

	"github.com/bloomhop/bloomhop/internal/chat/core"
	"github.com/bloomhop/bloomhop/internal/chat/host"
)

// Channel is the chat's p2p channel.
const Channel = 0x6c

// packet is a frame that CometBFT does not look into. If it decoded frames, a
// malformed one would cost a link that consensus also needs.
type packet struct{ frame []byte }

func (p *packet) Reset()                      { p.frame = nil }
func (*packet) String() string                { return "chat frame" }
func (*packet) ProtoMessage()                 {}
func (p *packet) Marshal() ([]byte, error)    { return p.frame, nil }
func (p *packet) Unmarshal(data []byte) error { p.frame = bytes.Clone(data); return nil }
func (*packet) Merge(proto.Message)           {}

// Reactor gives a host the links of a switch whose peers have the chat's channel.
type Reactor struct {
	p2p.BaseReactor
	host *host.Host
	self p2p.ID
	// direct is set in a switch that carries only the chat.
	direct bool
	// run, if set, runs beside the switch. It returns a function that stops it.
	run  func() (stop func())
	stop func()

	mu    sync.Mutex
	links map[p2p.Peer]*host.Link
}

// NewReactor returns the reactor for the node with this id. It calls run when the node starts.
func NewReactor(h *host.Host, self p2p.ID, run func() (stop func())) *Reactor {
	r := &Reactor{host: h, self: self, run: run, links: map[p2p.Peer]*host.Link{}}
	r.BaseReactor = *p2p.NewBaseReactor("Chat", r)
	return r
}

// OnStart never fails: a fault of the chat's must not keep a node down.
func (r *Reactor) OnStart() error {
	if r.run != nil {
		r.stop = r.run()
	}
	return nil
}

// OnStop implements service.Service.
func (r *Reactor) OnStop() {
	if r.stop != nil {
		r.stop()
	}
}

// GetChannels gives the chat the lowest priority there is.
func (*Reactor) GetChannels() []*p2p.ChannelDescriptor {
	return []*p2p.ChannelDescriptor{{ID: Channel, Priority: 1, SendQueueCapacity: 16, RecvMessageCapacity: core.MaxFrame, MessageType: &packet{}}}
}

// AddPeer implements p2p.Reactor.
func (r *Reactor) AddPeer(peer p2p.Peer) {
	if info, ok := peer.NodeInfo().(p2p.DefaultNodeInfo); ok && slices.Contains(info.Channels, Channel) {
		r.link(peer)
	}
}

// link returns a running peer's link. A frame can come before AddPeer, and AddPeer after RemovePeer.
func (r *Reactor) link(peer p2p.Peer) *host.Link {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.links[peer] == nil && peer.IsRunning() {
		description := core.Link{Local: string(r.self), Remote: string(peer.ID()), Direct: r.direct, Dialed: r.direct}
		r.links[peer] = r.host.Open(description, peerConn{peer: peer, reactor: r})
	}
	return r.links[peer]
}

// RemovePeer implements p2p.Reactor.
func (r *Reactor) RemovePeer(peer p2p.Peer, _ any) {
	r.mu.Lock()
	link := r.links[peer]
	delete(r.links, peer)
	r.mu.Unlock()
	if link != nil {
		link.Close()
	}
}

// Receive only queues the frame.
func (r *Reactor) Receive(envelope p2p.Envelope) {
	if link := r.link(envelope.Src); link != nil {
		link.Deliver(envelope.Message.(*packet).frame)
	}
}

type peerConn struct {
	peer    p2p.Peer
	reactor *Reactor
}

func (c peerConn) Write(frames [][]byte) error {
	for _, frame := range frames {
		for !c.peer.Send(p2p.Envelope{ChannelID: Channel, Message: &packet{frame: frame}}) {
			if !c.peer.IsRunning() {
				return errors.New("the peer is gone")
			}
			time.Sleep(100 * time.Millisecond)
		}
	}
	return nil
}

func (c peerConn) Close() {
	if c.reactor.direct && c.peer.IsRunning() {
		go c.reactor.Switch.StopPeerGracefully(c.peer)
	}
}
