package statuscli

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bloomhop/bloomhop/groupchat/chatapi"
	"github.com/bloomhop/bloomhop/reactor"
)

func TestRemoteNamesStayText(t *testing.T) {
	const name = "\x1b[2J\u009b\u202e\nAdvice 日本語"
	shown := report{
		Broadcast: &broadcast{Status: reactor.Status{Peers: []reactor.PeerStatus{{Moniker: name}}}},
		Chat:      &chatapi.Status{Groups: []chatapi.Group{{Name: name}}},
	}
	var text, encoded strings.Builder
	require.NoError(t, shown.writeText(&text))
	require.NoError(t, shown.writeJSON(&encoded))
	for _, output := range []string{text.String(), encoded.String()} {
		require.False(t, strings.ContainsAny(output, "\x1b\u009b\u202e"), "%q", output)
		require.Equal(t, 2, strings.Count(output, "日本語"))
	}
	require.Equal(t, 1, strings.Count(text.String(), "\nAdvice"), "a name began a line")

	var decoded report
	require.NoError(t, json.Unmarshal([]byte(encoded.String()), &decoded))
	require.Equal(t, name, decoded.Broadcast.Peers[0].Moniker)
}
