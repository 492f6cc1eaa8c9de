package groupchat

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/cometbft/cometbft/node"
	rpchttp "github.com/cometbft/cometbft/rpc/client/http"
	"github.com/cometbft/cometbft/types"

	"github.com/bloomhop/bloomhop/internal/chat/host"
	pb "github.com/bloomhop/bloomhop/proto/bloomhop/groupchat/v1"
)

// nodeValidators reads the chain, or failing that CometBFT's state store, which
// unlike the consensus state takes no lock and answers after a consensus failure.
func nodeValidators(n *node.Node, chain Chain) host.ValidatorSource {
	environment, err := n.ConfigureRPC()
	if err != nil {
		return func(context.Context) (host.Validators, error) { return host.Validators{}, err }
	}
	states, names := environment.StateStore, genesisNames(n.GenesisDoc())
	return func(ctx context.Context) (host.Validators, error) {
		var chainErr error
		if chain != nil {
			var list []Validator
			if list, chainErr = chain.Validators(ctx); chainErr == nil && len(list) > 0 {
				return described(list), nil
			}
		}
		state, err := states.Load()
		if err != nil || state.Validators == nil {
			return host.Validators{}, err
		}
		if state.LastBlockHeight == 0 {
			chainErr = nil // an app has nothing to read before its first block
		}
		return host.Validators{List: undescribed(state.Validators.Validators, names)}, chainErr
	}
}

func described(list []Validator) host.Validators {
	set := host.Validators{Described: true}
	for _, v := range list {
		set.List = append(set.List, &pb.Validator{Address: v.Address, Moniker: v.Moniker, Description: v.Description, Power: v.Power})
	}
	return set
}

func undescribed(validators []*types.Validator, names map[string]string) []*pb.Validator {
	list := make([]*pb.Validator, len(validators))
	for i, v := range validators {
		list[i] = &pb.Validator{Address: v.Address, Moniker: names[string(v.Address)], Power: v.VotingPower}
	}
	return list
}

func genesisNames(genesis *types.GenesisDoc) map[string]string {
	names := map[string]string{}
	for _, v := range genesis.Validators {
		names[string(v.Address)] = v.Name
	}
	return names
}

func standaloneValidators(home, rpc string) (host.ValidatorSource, error) {
	if rpc == "" {
		initial := sync.OnceValue(func() host.Validators { return genesisValidators(home) })
		return func(context.Context) (host.Validators, error) { return initial(), nil }, nil
	}
	client, err := rpchttp.New(rpc, "/websocket")
	if err != nil {
		return nil, fmt.Errorf("the RPC address: %w", err)
	}
	return func(ctx context.Context) (host.Validators, error) {
		const mostPages = types.MaxVotesCount / 100
		var all []*types.Validator
		var height *int64
		for page, perPage := 1, 100; page <= mostPages; page++ {
			result, err := client.Validators(ctx, height, &page, &perPage)
			if err != nil {
				return host.Validators{}, err
			}
			if all, height = append(all, result.Validators...), &result.BlockHeight; len(all) >= result.Total {
				break
			}
		}
		return host.Validators{List: undescribed(all, nil)}, nil
	}, nil
}

// genesisValidators returns none for a home with no genesis that CometBFT can read.
func genesisValidators(home string) host.Validators {
	set := host.Validators{Initial: true}
	if genesis, err := types.GenesisDocFromFile(filepath.Join(home, "config", "genesis.json")); err == nil {
		for _, v := range genesis.Validators {
			set.List = append(set.List, &pb.Validator{Address: v.Address, Moniker: v.Name, Power: v.Power})
		}
	}
	return set
}
