package broadcast

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFingerprintsAgreeWithAPlainMap(t *testing.T) {
	const salt, streams, numbers = 7, 3, 100
	rng := rand.New(rand.NewPCG(1, 2))
	table, plain := fingerprints{recent[place, row]{size: streams * numbers}}, map[place]uint64{}
	anyPlace := func() place { return place{rng.Uint64N(streams), rng.Uint64N(numbers)} }
	for range 2000 {
		at := anyPlace()
		plain[at] = rng.Uint64()
		table.put(at, plain[at])

		r := run{first: anyPlace(), count: 1 + rng.Uint64N(3*rowSize)}
		want, complete := uint64(0), true
		for n := range r.count {
			fingerprint, ok := plain[place{r.first.stream, r.first.seq + n}]
			want, complete = want+salted(salt, fingerprint), complete && ok
		}
		got, known := table.sum(r, salt)
		require.Equal(t, complete, known)
		require.True(t, !known || got == want)
		require.Equal(t, len(plain), table.len())
	}
}
