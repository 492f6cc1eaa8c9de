package sdk

import (
	"context"
	"fmt"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	abci "github.com/cometbft/cometbft/abci/types"
	cmttypes "github.com/cometbft/cometbft/types"
	codectypes "github.com/cosmos/cosmos-sdk/codec/types"
	cryptocodec "github.com/cosmos/cosmos-sdk/crypto/codec"
	"github.com/cosmos/cosmos-sdk/crypto/keys/ed25519"
	sdkerrors "github.com/cosmos/cosmos-sdk/types/errors"
	"github.com/cosmos/cosmos-sdk/types/query"
	stakingtypes "github.com/cosmos/cosmos-sdk/x/staking/types"
	"github.com/stretchr/testify/require"
)

// fakeStaking answers the validators query, and takes a millisecond a page.
type fakeStaking struct {
	validators []stakingtypes.Validator
	failure    *abci.ResponseQuery
	pages      int
}

func (f *fakeStaking) query(_ context.Context, raw *abci.RequestQuery) (*abci.ResponseQuery, error) {
	f.pages++
	time.Sleep(time.Millisecond)
	if f.failure != nil {
		return f.failure, nil
	}
	var request stakingtypes.QueryValidatorsRequest
	if err := request.Unmarshal(raw.Data); err != nil {
		return nil, err
	}
	from, _ := strconv.Atoi(string(request.Pagination.Key))
	to := min(from+int(request.Pagination.Limit), len(f.validators))
	page := stakingtypes.QueryValidatorsResponse{Validators: f.validators[from:to], Pagination: &query.PageResponse{}}
	if to < len(f.validators) {
		page.Pagination.NextKey = []byte(strconv.Itoa(to))
	}
	value, err := page.Marshal()
	return &abci.ResponseQuery{Value: value}, err
}

// newChain has 120 validators in the staking module, of which the first and
// the last are active.
func newChain(t *testing.T) (*stakingChain, *fakeStaking) {
	staking, active := new(fakeStaking), new(cmttypes.ValidatorSet)
	for i := range 120 {
		key := ed25519.GenPrivKey().PubKey()
		validator, err := stakingtypes.NewValidator("", key, stakingtypes.Description{
			Moniker: fmt.Sprint("moniker ", i), Details: fmt.Sprint("tag ", i),
		})
		require.NoError(t, err)
		staking.validators = append(staking.validators, validator)
		if i == 0 || i == 119 {
			active.Validators = append(active.Validators, &cmttypes.Validator{Address: key.Address(), VotingPower: int64(i + 1)})
		}
	}
	keys := codectypes.NewInterfaceRegistry()
	cryptocodec.RegisterInterfaces(keys)
	return &stakingChain{activeSet: func() *cmttypes.ValidatorSet { return active }, query: staking.query, keys: keys}, staking
}

func TestActiveValidatorsGetTheirDescriptionsFromEveryPage(t *testing.T) {
	chain, _ := newChain(t)
	validators, err := chain.Validators(t.Context())
	require.NoError(t, err)
	require.Len(t, validators, 2)
	require.Equal(t, "tag 0", validators[0].Description)
	require.Equal(t, "tag 119", validators[1].Description)
	require.Equal(t, "moniker 119", validators[1].Moniker)
	require.EqualValues(t, 120, validators[1].Power)
}

func TestReadingsLeaveTheAppToConsensus(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		chain, staking := newChain(t)
		description := func() string {
			validators, err := chain.Validators(t.Context())
			require.NoError(t, err)
			return validators[0].Description
		}
		require.Equal(t, "tag 0", description())
		staking.validators[0].Description.Details = "edited"
		require.Equal(t, "tag 0", description())
		require.Equal(t, 3, staking.pages)

		time.Sleep(restFactor * 3 * time.Millisecond)
		require.Equal(t, "edited", description())
	})
}

func TestAChainWithoutStakingStillHasVotingPower(t *testing.T) {
	chain, staking := newChain(t)
	staking.failure = sdkerrors.QueryResult(sdkerrors.ErrUnknownRequest.Wrap("unknown query path"), false)
	validators, err := chain.Validators(t.Context())
	require.NoError(t, err)
	require.Empty(t, validators[0].Description)
	require.EqualValues(t, 1, validators[0].Power)
}

// The chat keeps its last good answer on an error. An answer without
// descriptions would untie every member.
func TestAFailedQueryIsAnError(t *testing.T) {
	chain, staking := newChain(t)
	staking.failure = sdkerrors.QueryResult(sdkerrors.ErrInvalidHeight.Wrap("please wait for first block"), false)
	_, err := chain.Validators(t.Context())
	require.ErrorContains(t, err, "please wait for first block")
}
