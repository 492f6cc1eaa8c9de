package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strconv"

	"github.com/libp2p/go-libp2p"
	pubsub "github.com/libp2p/go-libp2p-pubsub"
	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/p2p/security/noise"
	"github.com/libp2p/go-libp2p/p2p/transport/tcp"
)

// joinGossipsub uses the router's defaults: a mesh of degree 6 and signed
// messages, over TCP and Noise. There is no discovery, relay or NAT service.
func joinGossipsub(m *member) (publisher, error) {
	ctx := context.Background()
	key, err := keyOf(m.port)
	if err != nil {
		return nil, err
	}
	self, err := libp2p.New(
		libp2p.Identity(key),
		libp2p.ListenAddrStrings(tcpAddress(m.port)),
		libp2p.Transport(tcp.NewTCPTransport, tcp.DisableReuseport()),
		libp2p.Security(noise.ID, noise.New),
		libp2p.DisableRelay(),
		libp2p.DisableMetrics(),
		libp2p.DisableIdentifyAddressDiscovery(),
	)
	if err != nil {
		return nil, err
	}
	router, err := pubsub.NewGossipSub(ctx, self,
		pubsub.WithAppSpecificRpcInspector(func(_ peer.ID, rpc *pubsub.RPC) error {
			m.copies.Add(int64(len(rpc.GetPublish())))
			return nil
		}))
	if err != nil {
		return nil, err
	}
	topic, err := router.Join("c")
	if err != nil {
		return nil, err
	}
	subscription, err := topic.Subscribe(pubsub.WithBufferSize(4096))
	if err != nil {
		return nil, err
	}
	go func() {
		for {
			message, err := subscription.Next(ctx)
			if err != nil {
				return
			}
			m.deliver(message.Data)
		}
	}()

	var failures []error
	for _, port := range m.peers {
		if err := connect(ctx, self, port); err != nil {
			failures = append(failures, err)
		}
	}
	if len(failures) == len(m.peers) && len(failures) > 0 {
		return nil, errors.Join(failures...)
	}
	return func(text []byte) error { return topic.Publish(ctx, text) }, nil
}

func connect(ctx context.Context, self host.Host, port int) error {
	key, err := keyOf(port)
	if err != nil {
		return err
	}
	id, err := peer.IDFromPrivateKey(key)
	if err != nil {
		return err
	}
	address, err := peer.AddrInfoFromString(tcpAddress(port) + "/p2p/" + id.String())
	if err != nil {
		return err
	}
	return self.Connect(ctx, *address)
}

// keyOf derives a member's key from its port, so that a port is a whole address.
func keyOf(port int) (crypto.PrivKey, error) {
	seed := sha256.Sum256([]byte(strconv.Itoa(port)))
	key, _, err := crypto.GenerateEd25519Key(bytes.NewReader(seed[:]))
	return key, err
}

func tcpAddress(port int) string { return fmt.Sprintf("/ip4/%s/tcp/%d", loopback, port) }
