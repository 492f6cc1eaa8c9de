package transport

import (
	"context"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bloomhop/bloomhop/internal/chat/host"
)

// fakeResolver keeps these tests off the network. They judge addresses and dial none.
type fakeResolver map[string][]netip.Addr

func (r fakeResolver) LookupNetIP(_ context.Context, _, name string) ([]netip.Addr, error) {
	if ip, err := netip.ParseAddr(name); err == nil {
		return []netip.Addr{ip}, nil
	}
	return r[name], nil
}

func TestPrivateAddressesAreForHostsThatHaveOne(t *testing.T) {
	const public = "203.0.113.7:1"
	resolver := fakeResolver{
		"inside.example": {netip.MustParseAddr("10.0.0.5")},
		"mixed.example":  {netip.MustParseAddr("127.0.0.1"), netip.MustParseAddr("203.0.113.7")},
	}
	judge := func(own, target string) ([]netip.AddrPort, error) {
		return (&Dialer{Advertised: own, Resolver: resolver}).allowedTargets(t.Context(), target)
	}
	for _, target := range []string{"127.0.0.1:1", "[::1]:1", "192.168.1.1:1", "[fd00::1]:1", "[::ffff:10.0.0.1]:1", "100.64.0.1:1", "inside.example:1"} {
		for _, own := range []string{"", public} {
			_, err := judge(own, target)
			require.ErrorIs(t, err, host.ErrWillNotDial, "%s from %q", target, own)
		}
		for _, own := range []string{"127.0.0.1:2", "inside.example:2"} {
			_, err := judge(own, target)
			require.NoError(t, err, "%s from %q", target, own)
		}
	}
	for _, target := range []string{"169.254.0.1:1", "[fe80::1]:1", "0.0.0.0:1", "224.0.0.1:1", "255.255.255.255:1"} {
		_, err := judge("127.0.0.1:2", target)
		require.ErrorIs(t, err, host.ErrWillNotDial, target)
	}
	targets, err := judge(public, "mixed.example:1")
	require.NoError(t, err)
	require.Equal(t, []netip.AddrPort{netip.MustParseAddrPort(public)}, targets)
}
