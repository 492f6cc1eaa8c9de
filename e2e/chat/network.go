package chat

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/bloomhop/bloomhop/e2e/testnet"
	"github.com/bloomhop/bloomhop/groupchat"
)

// SentryManifest is four validators, each behind two sentries of its own.
func SentryManifest() testnet.Manifest {
	m := testnet.DefaultManifest()
	m.Topology, m.Validators, m.Nodes, m.Degree = testnet.Sentries, 4, 12, 4
	return m
}

// Chain is a group on a testnet: its validators are members and their sentries relays.
type Chain struct {
	Validators, Relays []*Member
}

// OnNetwork forms the group on a running network, with the first validator as
// its root. Other nodes stay outside it.
func OnNetwork(ctx context.Context, net *testnet.Network) (Chain, error) {
	var chain Chain
	members := map[*testnet.Node]*Member{}
	validators := net.Nodes[:net.Manifest.Validators]
	for _, validator := range validators {
		members[validator] = newMember(validator.Name, validator.Home)
		chain.Validators = append(chain.Validators, members[validator])
		for _, sentry := range validator.Sentries {
			members[sentry] = newMember(sentry.Name, sentry.Home)
			chain.Relays = append(chain.Relays, members[sentry])
		}
	}
	everyone := slices.Concat(chain.Validators, chain.Relays)
	for _, member := range everyone {
		if err := member.WaitUp(ctx); err != nil {
			return chain, err
		}
	}
	root := chain.Validators[0]
	if _, err := root.Create(ctx, Group, "The operators of "+testnet.ChainID); err != nil {
		return chain, err
	}
	// Only a member hands an invitation on, so the group grows outward along the links.
	joined := []*testnet.Node{validators[0]}
	for i := 0; i < len(joined); i++ {
		for _, link := range net.Links {
			next := link.To
			if next == joined[i] {
				next = link.From
			} else if link.From != joined[i] {
				continue
			}
			if members[next] == nil || slices.Contains(joined, next) {
				continue
			}
			if err := Join(ctx, root, members[next], next.ValidatorKey == nil); err != nil {
				return chain, err
			}
			joined = append(joined, next)
		}
	}
	if len(joined) < len(everyone) {
		return chain, errors.New("the sentries are not all linked to one another: try another seed")
	}
	return chain, WaitOnline(ctx, chain.Validators, len(everyone))
}

// Certify ties a member in a node to that node's validator, with its key file.
func (m *Member) Certify(ctx context.Context) error {
	certificate, err := groupchat.Certify(filepath.Join(m.Home, "config", "priv_validator_key.json"), m.Card)
	if err == nil {
		_, err = m.SetCertificate(ctx, certificate)
	}
	if err != nil {
		return fmt.Errorf("certify %s: %w", m.Name, err)
	}
	return nil
}
