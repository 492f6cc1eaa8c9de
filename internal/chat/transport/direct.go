// Package transport gives a chat host its links: a node's own, through a p2p
// reactor, and direct ones to standalone hosts.
package transport

import (
	"bufio"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"golang.org/x/net/netutil"

	"github.com/bloomhop/bloomhop/internal/chat/core"
	"github.com/bloomhop/bloomhop/internal/chat/host"
)

// Direct links use TLS 1.3, which adds 22 bytes to a frame where CometBFT's
// transport pads it to 1,044. The certificate proves nothing: the chat's hello
// signs the session's exported key, and that is what names the two ends.

const (
	protocol         = "bloomhop-chat/1"
	handshakeTimeout = 5 * time.Second
	writeTimeout     = 20 * time.Second
	// maxInbound is room for every member and the strangers that the core allows.
	maxInbound = 4 * core.MaxMembers
)

func tlsConfig() *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS13, NextProtos: []string{protocol}, CurvePreferences: []tls.CurveID{tls.X25519},
		InsecureSkipVerify: true, SessionTicketsDisabled: true, DynamicRecordSizingDisabled: true,
	}
}

// Accept gives h the links that come to listener, until the listener is closed.
func Accept(ctx context.Context, listener net.Listener, h *host.Host) error {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	template := new(x509.Certificate)
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		return err
	}
	config := tlsConfig()
	config.Certificates = []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}}
	var handshakes sync.WaitGroup
	defer handshakes.Wait()
	for limited := netutil.LimitListener(listener, maxInbound); ; {
		conn, err := limited.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return nil
		case err != nil:
			time.Sleep(100 * time.Millisecond) // out of file descriptors, most likely
		default:
			handshakes.Go(func() { _ = openDirect(ctx, tls.Server(conn, config), false, h) })
		}
	}
}

func dialDirect(ctx context.Context, address string, h *host.Host) error {
	conn, err := (&net.Dialer{Timeout: handshakeTimeout}).DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	return openDirect(ctx, tls.Client(conn, tlsConfig()), true, h)
}

func openDirect(ctx context.Context, conn *tls.Conn, dialed bool, h *host.Host) error {
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	var session []byte
	err := conn.HandshakeContext(ctx)
	if err == nil {
		state := conn.ConnectionState()
		session, err = state.ExportKeyingMaterial("EXPORTER-"+protocol, nil, 32)
	}
	direct := &directConn{conn: conn}
	if err != nil {
		direct.Close()
		return err
	}
	description := core.Link{Local: "server" + string(session), Remote: "client" + string(session), Direct: true, Dialed: dialed}
	if dialed {
		description.Local, description.Remote = description.Remote, description.Local
	}
	go direct.read(h.Open(description, direct))
	return nil
}

// directConn carries frames with a length before each.
type directConn struct{ conn *tls.Conn }

func (d *directConn) read(link *host.Link) {
	defer link.Close()
	for reader := bufio.NewReader(d.conn); ; {
		size, err := binary.ReadUvarint(reader)
		if err != nil || size > core.MaxFrame {
			return
		}
		frame := make([]byte, size)
		if _, err := io.ReadFull(reader, frame); err != nil {
			return
		}
		link.Deliver(frame)
	}
}

func (d *directConn) Write(frames [][]byte) error {
	size := 0
	for _, frame := range frames {
		size += binary.MaxVarintLen32 + len(frame)
	}
	data := make([]byte, 0, size)
	for _, frame := range frames {
		data = append(binary.AppendUvarint(data, uint64(len(frame))), frame...)
	}
	if err := d.conn.SetWriteDeadline(time.Now().Add(writeTimeout)); err != nil {
		return err
	}
	_, err := d.conn.Write(data)
	return err
}

// Close skips the closing alert of TLS, which can block.
func (d *directConn) Close() { d.conn.NetConn().Close() }
