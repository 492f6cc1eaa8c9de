package sdk

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	abci "github.com/cometbft/cometbft/abci/types"
	"github.com/cometbft/cometbft/node"
	cmttypes "github.com/cometbft/cometbft/types"
	codectypes "github.com/cosmos/cosmos-sdk/codec/types"
	sdkerrors "github.com/cosmos/cosmos-sdk/types/errors"
	"github.com/cosmos/cosmos-sdk/types/query"
	stakingtypes "github.com/cosmos/cosmos-sdk/x/staking/types"

	"github.com/bloomhop/bloomhop/groupchat"
)

const (
	validatorsQuery = "/cosmos.staking.v1beta1.Query/Validators"
	// A query holds the lock that consensus needs to reach the app. So pages are
	// short, and after a reading the chain rests restFactor times as long as it
	// took, up to maxRest.
	pageSize   = 50
	restFactor = 200
	maxRest    = time.Minute
)

var errNoStaking = errors.New("the chain has no staking module")

// stakingChain gives the chat the staking module's descriptions. Voting power
// is CometBFT's, which is right whatever the chain's power reduction.
type stakingChain struct {
	activeSet func() *cmttypes.ValidatorSet
	query     func(context.Context, *abci.RequestQuery) (*abci.ResponseQuery, error)
	keys      codectypes.AnyUnpacker

	descriptions map[string]stakingtypes.Description // by consensus address
	restUntil    time.Time
}

func chatOption(config groupchat.Config, keys codectypes.AnyUnpacker) node.Option {
	return func(n *node.Node) {
		groupchat.OptionWithChain(config, &stakingChain{
			activeSet: func() *cmttypes.ValidatorSet { return n.EvidencePool().State().Validators },
			query:     n.ProxyApp().Query().Query,
			keys:      keys,
		})(n)
	}
}

// Validators implements [groupchat.Chain].
func (c *stakingChain) Validators(ctx context.Context) ([]groupchat.Validator, error) {
	if began := time.Now(); !began.Before(c.restUntil) {
		descriptions, err := c.readDescriptions(ctx)
		if err != nil && !errors.Is(err, errNoStaking) {
			return nil, fmt.Errorf("reading the staking module's validators: %w", err)
		}
		c.descriptions = descriptions
		c.restUntil = time.Now().Add(min(restFactor*time.Since(began), maxRest))
	}
	set := c.activeSet()
	if set.IsNilOrEmpty() {
		return nil, errors.New("the node has no validator set yet")
	}
	validators := make([]groupchat.Validator, len(set.Validators))
	for i, validator := range set.Validators {
		d := c.descriptions[string(validator.Address)]
		validators[i] = groupchat.Validator{
			Address:     validator.Address,
			Moniker:     d.Moniker,
			Description: strings.TrimSpace(strings.Join([]string{d.Details, d.SecurityContact, d.Identity, d.Website}, "\n")),
			Power:       validator.VotingPower,
		}
	}
	return validators, nil
}

func (c *stakingChain) readDescriptions(ctx context.Context) (map[string]stakingtypes.Description, error) {
	descriptions := make(map[string]stakingtypes.Description)
	var next []byte
	for {
		page, err := c.readPage(ctx, next)
		if err != nil {
			return nil, err
		}
		for _, validator := range page.Validators {
			if err := validator.UnpackInterfaces(c.keys); err != nil {
				return nil, err
			}
			address, err := validator.GetConsAddr()
			if err != nil {
				return nil, err
			}
			descriptions[string(address)] = validator.Description
		}
		if next = page.Pagination.GetNextKey(); len(next) == 0 {
			return descriptions, nil
		}
	}
}

// readPage asks for validators of every status: a filtered page would scan an
// unbounded number of them, and one that has just unbonded still signs a block.
func (c *stakingChain) readPage(ctx context.Context, key []byte) (*stakingtypes.QueryValidatorsResponse, error) {
	request, err := (&stakingtypes.QueryValidatorsRequest{Pagination: &query.PageRequest{Key: key, Limit: pageSize}}).Marshal()
	if err != nil {
		return nil, err
	}
	response, err := c.query(ctx, &abci.RequestQuery{Path: validatorsQuery, Data: request})
	switch unknown := sdkerrors.ErrUnknownRequest; {
	case err != nil:
		return nil, err
	case response.Codespace == unknown.Codespace() && response.Code == unknown.ABCICode() && strings.Contains(response.Log, "unknown query path"):
		return nil, errNoStaking
	case response.IsErr():
		return nil, errors.New(response.Log)
	}
	page := new(stakingtypes.QueryValidatorsResponse)
	return page, page.Unmarshal(response.Value)
}
