package simcli

import (
	"bytes"
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func execute(args ...string) (string, error) {
	var out bytes.Buffer
	cmd := Command()
	cmd.SetArgs(args)
	cmd.SetOut(&out)
	cmd.SetErr(&out)
	err := cmd.Execute()
	return out.String(), err
}

func TestTableAndDrawing(t *testing.T) {
	svg := filepath.Join(t.TempDir(), "wave.svg")
	args := []string{"--topology", "mesh", "--nodes", "8", "--rate", "20", "--origins", "2", "--svg", svg}
	out, err := execute(args...)
	require.NoError(t, err)
	require.Contains(t, out, "Simulated: 8 nodes, 28 links")
	require.Regexp(t, `copies a node +1\.00 +7\.00\n`, out)
	require.Regexp(t, `deliveries missing +0 +0\n`, out)
	again, _ := execute(args...)
	require.Equal(t, out, again)

	drawn, err := os.ReadFile(svg)
	require.NoError(t, err)
	require.NoError(t, xml.Unmarshal(drawn, new(struct{})))
	require.Equal(t, 8, bytes.Count(drawn, []byte("<circle")))
}

func TestOwnTopology(t *testing.T) {
	out, err := execute("--links", "testdata/links.toml")
	require.NoError(t, err)
	require.Contains(t, out, "5 nodes, 5 links")

	sample, err := os.ReadFile("testdata/links.toml")
	require.NoError(t, err)
	for want, change := range map[string][2]string{
		`unknown key "link.dealy"`:  {"delay", "dealy"},
		`has delay "2"`:             {"2ms", "2"},
		`no path joins "validator"`: {`["validator"]`, `["Validator"]`},
		`"rpc" is linked to itself`: {"archive", "rpc"},
	} {
		path := filepath.Join(t.TempDir(), "links.toml")
		require.NoError(t, os.WriteFile(path, bytes.Replace(sample, []byte(change[0]), []byte(change[1]), 1), 0o600))
		_, err := execute("--links", path)
		require.ErrorContains(t, err, want)
	}
}

func TestWrongFlagsAreNamed(t *testing.T) {
	for args, want := range map[string]string{
		"--nodes 1":       "--nodes",
		"--topology star": `unknown topology "star"`,
		"--min-delay 1s":  "--min-delay",
		"--size 0":        "--size has 0",
		"--kill 30":       "shares from 0 to 1",
		"--position left": `position is "left"`,
		"--rate 1000000":  "lower --rate",
	} {
		_, err := execute(strings.Fields(args)...)
		require.ErrorContains(t, err, want)
	}
}
