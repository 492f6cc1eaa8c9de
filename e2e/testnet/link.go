package testnet

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/time/rate"
)

const (
	readSize = 64 << 10
	// cappedReadSize keeps the links of one capped node taking short turns.
	cappedReadSize = 8 << 10
	// chunksInFlight bounds what a link holds while it delays it.
	chunksInFlight = 1024
)

// Shape is what a Proxy does to the bytes that it carries.
type Shape struct {
	// Delay applies each way, and up to Jitter more to a single write.
	Delay, Jitter time.Duration
	// uplinks, where set, pace the dialer's bytes and the target's.
	uplinks [2]*rate.Limiter
}

// tuneSocket gives a capped link Ethernet's segments and a small window. With
// loopback's own, the kernel would hide megabytes of backlog from the sender.
func (s Shape) tuneSocket(_, _ string, conn syscall.RawConn) (err error) {
	if s.uplinks[0] == nil {
		return nil
	}
	closed := conn.Control(func(fd uintptr) {
		err = errors.Join(
			syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_MAXSEG, 1460),
			syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVBUF, 2*cappedReadSize),
		)
	})
	return errors.Join(closed, err)
}

// Proxy carries loopback TCP connections to one target, and counts their bytes.
type Proxy struct {
	listener    net.Listener
	target      string
	shape       Shape
	bytes       atomic.Int64
	connections atomic.Int64
	workers     sync.WaitGroup

	mu sync.Mutex
	// open ends with a cut, and its connections with it.
	open context.Context
	cut  context.CancelFunc
}

// NewProxy listens on a free port for connections to target.
func NewProxy(target string, shape Shape) (*Proxy, error) {
	listener, err := (&net.ListenConfig{Control: shape.tuneSocket}).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &Proxy{listener: listener, target: target, shape: shape}
	p.Heal()
	p.workers.Go(p.accept)
	return p, nil
}

// Addr is the HOST:PORT to dial in place of the target.
func (p *Proxy) Addr() string { return p.listener.Addr().String() }

// Bytes is the TCP payload delivered so far, both ways.
func (p *Proxy) Bytes() int64 { return p.bytes.Load() }

// Connections is how many connections have reached the target.
func (p *Proxy) Connections() int64 { return p.connections.Load() }

// Cut closes the connections, dropping what is in flight, and refuses new ones.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut()
}

// Heal undoes Cut.
func (p *Proxy) Heal() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.open == nil || p.open.Err() != nil {
		p.open, p.cut = context.WithCancel(context.Background())
	}
}

// Close stops the proxy and waits for its goroutines.
func (p *Proxy) Close() {
	p.listener.Close()
	p.Cut()
	p.workers.Wait()
}

func (p *Proxy) lifetime() context.Context {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.open
}

func (p *Proxy) accept() {
	for {
		dialer, err := p.listener.Accept()
		if err != nil {
			return
		}
		p.workers.Go(func() { p.serve(dialer) })
	}
}

func (p *Proxy) serve(dialer net.Conn) {
	defer dialer.Close()
	ctx, hangUp := context.WithCancel(p.lifetime())
	defer hangUp()
	target, err := (&net.Dialer{Control: p.shape.tuneSocket}).DialContext(ctx, "tcp", p.target)
	if err != nil {
		return
	}
	defer target.Close()
	p.connections.Add(1)
	for side, ends := range [2][2]net.Conn{{dialer, target}, {target, dialer}} {
		chunks := make(chan chunk, chunksInFlight)
		p.workers.Go(func() { p.read(ctx, ends[0], p.shape.uplinks[side], chunks) })
		p.workers.Go(func() {
			defer hangUp()
			p.write(ends[1], chunks)
		})
	}
	<-ctx.Done()
}

type chunk struct {
	data []byte
	due  time.Time
}

func (p *Proxy) read(ctx context.Context, from net.Conn, uplink *rate.Limiter, chunks chan<- chunk) {
	defer close(chunks)
	buf := make([]byte, readSize)
	if uplink != nil {
		buf = buf[:cappedReadSize]
	}
	for {
		n, err := from.Read(buf)
		if err != nil || uplink != nil && uplink.WaitN(ctx, n) != nil {
			return
		}
		due := time.Now().Add(p.shape.Delay + rand.N(p.shape.Jitter+1))
		select {
		case chunks <- chunk{bytes.Clone(buf[:n]), due}:
		case <-ctx.Done():
			return
		}
	}
}

func (p *Proxy) write(to net.Conn, chunks <-chan chunk) {
	for c := range chunks {
		time.Sleep(time.Until(c.due))
		if _, err := to.Write(c.data); err != nil {
			return
		}
		p.bytes.Add(int64(len(c.data)))
	}
}

// Link is an edge of the network, which From dials.
type Link struct {
	From, To *Node
	// Proxy is nil where links are direct.
	*Proxy
}

func (l *Link) usable() bool {
	return l.From.Running() && l.To.Running() && (l.Proxy == nil || l.lifetime().Err() == nil)
}

// Connections counts the connections that all links have carried.
func (net *Network) Connections() int64 { return net.sumLinks((*Proxy).Connections) }

// TCPBytes counts the bytes that all links have carried.
func (net *Network) TCPBytes() int64 { return net.sumLinks((*Proxy).Bytes) }

func (net *Network) sumLinks(count func(*Proxy) int64) (total int64) {
	for _, link := range net.Links {
		if link.Proxy != nil {
			total += count(link.Proxy)
		}
	}
	return total
}
