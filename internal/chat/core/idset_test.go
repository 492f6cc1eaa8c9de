package core

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestIDSetIsBoundedInSizeAndTime(t *testing.T) {
	var set idSet
	for number := range uint64(2 * MaxKnownIDs) {
		set.add(0, knownID{number: number})
	}
	require.Len(t, set.ids, MaxKnownIDs)
	require.False(t, set.has(knownID{number: MaxKnownIDs - 1}))
	require.False(t, set.add(time.Second, knownID{number: MaxKnownIDs}))
	require.True(t, set.add(time.Second, knownID{seat: 1}))

	set.expire(IDLifetime)
	require.Len(t, set.ids, 1)
	set.expire(IDLifetime + time.Second)
	require.Empty(t, set.ids)
}
