package testnet

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAWrongManifestNamesItsKey(t *testing.T) {
	for text, named := range map[string]string{
		`node = 4`:                                 `unknown key "node"`,
		`nodes = 1`:                                "nodes: must be 2 to",
		`topology = "ring"`:                        `topology: "ring" is none of`,
		`topology = "sentries"`:                    "nodes: must be at least 12",
		`stock_share = 50`:                         "stock_share: must be 0 to 1",
		`stock_share = nan`:                        "stock_share: must be 0 to 1",
		`links.max_delay = 60`:                     `links.max_delay: must be 0 or at least 1 ms, with its unit`,
		`links = {direct = true, upload = 5}`:      "links.direct: rules out",
		`load.origins = [4]`:                       "load.origins: no node 4",
		`load.origins = [1, 1]`:                    "load.origins: names node 1 twice",
		`load.sizes = []`:                          "load.sizes",
		`config = "mempool.sise = 5"`:              "sise",
		`fault = [{action = "melt", nodes = [0]}]`: `fault.action: "melt" is none of`,
		`fault = [{action = "kill"}]`:              "fault.nodes",
	} {
		path := filepath.Join(t.TempDir(), "net.toml")
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		_, err := ReadManifest(path)
		require.ErrorContains(t, err, named)
	}
}

func TestTheShippedManifestsAreValid(t *testing.T) {
	for _, pattern := range []string{"../manifests/*.toml", "../manifests/faults/*.toml"} {
		paths, err := filepath.Glob(pattern)
		require.NoError(t, err)
		require.NotEmpty(t, paths)
		for _, path := range paths {
			_, err := ReadManifest(path)
			require.NoError(t, err)
		}
	}
}

func degrees(t *testing.T, m Manifest) []int {
	edges := m.edges(rand.New(rand.NewPCG(m.Seed, 0)))
	require.True(t, connected(m.Nodes, edges), "%+v", m)
	links := make([]int, m.Nodes)
	for i, e := range edges {
		require.Less(t, e[0], e[1])
		require.False(t, slices.Contains(edges[:i], e), "a double link")
		links[e[0]]++
		links[e[1]]++
	}
	return links
}

func TestARandomGraphIsConnectedAndRegular(t *testing.T) {
	for nodes := 2; nodes <= 17; nodes++ {
		for degree := 2; degree <= nodes; degree++ {
			want := slices.Repeat([]int{min(degree, nodes-1)}, nodes)
			want[nodes-1] -= nodes * want[0] % 2
			require.Equal(t, want, degrees(t, Manifest{Topology: Random, Nodes: nodes, Degree: degree, Seed: uint64(degree)}))
		}
	}
}

func TestTheOtherTopologies(t *testing.T) {
	require.Equal(t, []int{3, 3, 3, 3}, degrees(t, Manifest{Topology: Mesh, Nodes: 4}))
	require.Equal(t, []int{1, 2, 2, 1}, degrees(t, Manifest{Topology: Line, Nodes: 4}))
	require.Equal(t, []int{2, 2, 4, 4, 4, 4, 3, 3}, degrees(t, Manifest{Topology: Sentries, Nodes: 8, Validators: 2, Degree: 3}))
}
