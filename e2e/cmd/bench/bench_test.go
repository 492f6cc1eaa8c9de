package main

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bloomhop/bloomhop/e2e/testnet"
)

func TestARerunReplacesOnlyItsOwnSamples(t *testing.T) {
	path := filepath.Join(t.TempDir(), "results.jsonl")
	rerun, other := key{Case: "rerun"}, key{Case: "other"}
	record := func(add bool, k key, runs ...float64) samples {
		st, err := openStore(path, add)
		require.NoError(t, err)
		for _, run := range runs {
			require.NoError(t, st.put(k, values{copies: run}))
		}
		return st.samples
	}
	record(false, other, 7)
	record(false, rerun, 100)
	require.Equal(t, "1.50 (1.00–2.00)", record(false, rerun, 1, 2).spread(rerun, copies).String())
	all := record(true, rerun, 9)
	require.Equal(t, spread{2, 1, 9, 3}, all.spread(rerun, copies))
	require.Equal(t, "7.00", all.spread(other, copies).String())
}

func TestATargetIsJudgedOnItsRatioToFlood(t *testing.T) {
	half := target{suite: "cpu", metric: cpuPerTx, limit: 0.5, unit: ofFlood}
	of := func(sys system, cpu float64) sample {
		return sample{key: key{mainRelease, "cpu", "", sys.name}, Values: values{cpuPerTx: cpu}}
	}
	for want, all := range map[string]samples{
		"met":          {of(bloomhop, 50), of(flood, 100)},
		"**missed**":   {of(bloomhop, 51), of(flood, 100)},
		"not measured": {of(bloomhop, 1)},
	} {
		_, verdict := half.judge(all)
		require.Equal(t, want, verdict)
	}
}

func TestTheSearchEndsWithinATenthOfTheLimit(t *testing.T) {
	for _, limit := range []float64{30, 100, 777} {
		found, err := highestRate("", load(100, 1, 250), func(_ context.Context, _ *testnet.Network, l testnet.Load) (bool, error) {
			return l.Rate <= limit, nil
		}).run(t.Context(), nil)
		require.NoError(t, err)
		require.LessOrEqual(t, found[txsPerSecond], limit)
		require.Greater(t, found[txsPerSecond], limit/1.1)
	}
}

func TestEverySuiteHasAValidManifest(t *testing.T) {
	for _, s := range suites {
		require.NoError(t, s.manifest.Validate(), s.name)
	}
}

func TestThePagesShowTheStoredSamples(t *testing.T) {
	const docs = "../../../docs"
	rendered := t.TempDir()
	require.NoError(t, os.CopyFS(rendered, os.DirFS(docs)))
	st, err := openStore(filepath.Join(rendered, "benchmarks", "results.jsonl"), false)
	require.NoError(t, err)
	require.NoError(t, render(st.samples, rendered))
	for _, page := range pages {
		want, err := os.ReadFile(filepath.Join(rendered, page))
		require.NoError(t, err)
		got, err := os.ReadFile(filepath.Join(docs, page))
		require.NoError(t, err)
		require.Equal(t, string(want), string(got), "run make bench ARGS=--render-only")
	}
}
