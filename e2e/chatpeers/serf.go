package main

import (
	"crypto/sha256"
	"fmt"
	"io"
	"strconv"

	"github.com/hashicorp/memberlist"
	"github.com/hashicorp/serf/serf"
)

// userEventType is the first byte of a user event in Serf's wire format.
const userEventType = 3

// joinSerf uses Serf's LAN defaults with gossip encryption on, since a chat
// would not go without it.
func joinSerf(m *member) (publisher, error) {
	events := make(chan serf.Event, 4096)
	key := sha256.Sum256([]byte("chat benchmark"))

	config := serf.DefaultConfig()
	config.NodeName = strconv.Itoa(m.port)
	config.EventCh = events
	config.LogOutput = io.Discard
	gossip := config.MemberlistConfig
	gossip.BindAddr, gossip.BindPort = loopback, m.port
	gossip.AdvertiseAddr, gossip.AdvertisePort = loopback, m.port
	gossip.SecretKey = key[:]
	gossip.LogOutput = io.Discard

	cluster, err := serf.Create(config)
	if err != nil {
		return nil, err
	}
	// Serf has no hook for duplicates. Nothing calls its delegate before the join.
	gossip.Delegate = copyCounter{gossip.Delegate, m}

	go func() {
		for event := range events {
			if user, ok := event.(serf.UserEvent); ok {
				m.deliver(user.Payload)
			}
		}
	}()
	var addresses []string
	for _, port := range m.peers {
		addresses = append(addresses, fmt.Sprintf("%s:%d", loopback, port))
	}
	if len(addresses) > 0 {
		if _, err := cluster.Join(addresses, false); err != nil {
			return nil, err
		}
	}
	return func(text []byte) error { return cluster.UserEvent("c", text, false) }, nil
}

type copyCounter struct {
	memberlist.Delegate
	member *member
}

func (c copyCounter) NotifyMsg(message []byte) {
	if len(message) > 0 && message[0] == userEventType {
		c.member.copies.Add(1)
	}
	c.Delegate.NotifyMsg(message)
}
