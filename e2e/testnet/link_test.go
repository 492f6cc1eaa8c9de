package testnet

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/time/rate"
)

func proxyToEcho(t *testing.T, shape Shape) *Proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				_, _ = io.Copy(conn, conn)
			}()
		}
	}()
	proxy, err := NewProxy(listener.Addr().String(), shape)
	require.NoError(t, err)
	t.Cleanup(proxy.Close)
	return proxy
}

func dial(t *testing.T, proxy *Proxy) net.Conn {
	conn, err := net.Dial("tcp", proxy.Addr())
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

// echo sends size random bytes, checks that they come back, and returns how long that took.
func echo(t *testing.T, conn net.Conn, size int) time.Duration {
	sent, got := make([]byte, size), make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
	began := time.Now()
	go func() { _, _ = conn.Write(sent) }()
	_, err := io.ReadFull(conn, got)
	require.NoError(t, err)
	require.True(t, bytes.Equal(sent, got))
	return time.Since(began)
}

func TestAProxyDelaysBothWaysKeepsOrderAndCounts(t *testing.T) {
	proxy := proxyToEcho(t, Shape{Delay: 30 * time.Millisecond, Jitter: 20 * time.Millisecond})
	require.GreaterOrEqual(t, echo(t, dial(t, proxy), 1<<20), 60*time.Millisecond)
	proxy.Close()
	require.EqualValues(t, 2<<20, proxy.Bytes())
}

func TestAProxyHoldsASenderToItsUpload(t *testing.T) {
	proxy := proxyToEcho(t, Shape{uplinks: [2]*rate.Limiter{rate.NewLimiter(1e6, cappedReadSize)}})
	require.GreaterOrEqual(t, echo(t, dial(t, proxy), 200_000+cappedReadSize), 190*time.Millisecond)
}

func TestACutLinkCarriesNothingUntilItHeals(t *testing.T) {
	proxy := proxyToEcho(t, Shape{})
	conn := dial(t, proxy)
	echo(t, conn, 1)
	proxy.Cut()
	for _, conn := range []net.Conn{conn, dial(t, proxy)} {
		_, err := conn.Read(make([]byte, 1))
		require.Error(t, err)
	}
	proxy.Heal()
	echo(t, dial(t, proxy), 1)
	require.EqualValues(t, 2, proxy.Connections())
}
