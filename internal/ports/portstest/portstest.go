// Package portstest gives tests addresses to listen on.
package portstest

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bloomhop/bloomhop/internal/ports"
)

// Addr returns a loopback HOST:PORT that stays the test's until it ends.
func Addr(tb testing.TB) string {
	block, err := ports.Reserve()
	require.NoError(tb, err)
	tb.Cleanup(block.Release)
	return block.Addr(0)
}
