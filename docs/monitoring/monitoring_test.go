// Package monitoring checks the dashboard and the alert rules against real nodes.
package monitoring

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/bloomhop/bloomhop/e2e/testnet"
	"github.com/bloomhop/bloomhop/internal/cli"
	"github.com/bloomhop/bloomhop/internal/ports/portstest"
)

const patience = 2 * time.Minute

var (
	selector = regexp.MustCompile(`\b((?:bloomhop|cometbft)_\w+)(?:\{([^}]*)\})?`)
	matcher  = regexp.MustCompile(`(\w+)(?:=~|!=|=)"([^"]*)"`)
	// What Grafana would fill in.
	variables = strings.NewReplacer("$chain", testnet.ChainID, "$node", ".+", "$__rate_interval", "1m")
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"bloomhop": cli.Main}) }

func dashboardQueries(t *testing.T) (panels, pickers []string) {
	var dashboard struct {
		Panels     []struct{ Targets []struct{ Expr string } }
		Templating struct {
			List []struct{ Type, Query string }
		}
	}
	text, err := os.ReadFile("dashboard.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &dashboard))
	for _, panel := range dashboard.Panels {
		require.NotEmpty(t, panel.Targets)
		for _, target := range panel.Targets {
			panels = append(panels, variables.Replace(target.Expr))
		}
	}
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			pickers = append(pickers, variables.Replace(variable.Query))
		}
	}
	require.NotEmpty(t, panels)
	return panels, pickers
}

// alertQueries returns each alert's query by the alert's name.
func alertQueries(t *testing.T) map[string]string {
	var file struct {
		Groups []struct {
			Rules []struct{ Alert, Expr string }
		}
	}
	text, err := os.ReadFile("alerts.yml")
	require.NoError(t, err)
	require.NoError(t, yaml.Unmarshal(text, &file))
	queries := map[string]string{}
	for _, group := range file.Groups {
		for _, rule := range group.Rules {
			queries[rule.Alert] = rule.Expr
		}
	}
	require.NotEmpty(t, queries)
	return queries
}

// needs skips the test without the program, except in CI, which installs it.
func needs(t *testing.T, program string) {
	if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") == "" {
		t.Skip(err)
	}
}

func TestEachAlertFiresOnlyOnTheSickNode(t *testing.T) {
	cases, err := os.ReadFile("alerts_test.yml")
	require.NoError(t, err)
	for alert := range alertQueries(t) {
		require.Contains(t, string(cases), "alertname: "+alert+"\n")
	}
	needs(t, "promtool")
	output, err := exec.Command("promtool", "test", "rules", "alerts_test.yml").CombinedOutput()
	require.NoError(t, err, string(output))
}

func TestQueriesAgainstARealNode(t *testing.T) {
	manifest := testnet.DefaultManifest()
	manifest.Nodes, manifest.Validators = 2, 1
	manifest.Load.Rate, manifest.Load.Duration = 20, time.Second
	net, err := testnet.New(manifest, "bloomhop")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, net.Close()) })
	net.Patience = patience
	require.NoError(t, net.Start(t.Context()))
	node := net.Nodes[0]
	load := func() error {
		_, err := net.Send(t.Context(), manifest.Load)
		return err
	}
	panels, pickers := dashboardQueries(t)

	t.Run("the node exports every metric and label", func(t *testing.T) {
		queries := append(pickers, panels...)
		for _, query := range alertQueries(t) {
			queries = append(queries, query)
		}
		require.EventuallyWithT(t, func(c *assert.CollectT) { // CometBFT exports a metric once it has a value
			require.NoError(c, load())
			metrics, err := node.Metrics(t.Context())
			require.NoError(c, err)
			for _, query := range queries {
				assert.NoError(c, checkSelectors(query, metrics), query)
			}
		}, patience, time.Millisecond)
	})

	t.Run("Prometheus draws every panel", func(t *testing.T) {
		needs(t, "prometheus")
		server := startPrometheus(t, node.MetricsAddr)
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			require.NoError(c, load())
			for _, query := range panels {
				assert.NoError(c, checkHasValue(server, query), query)
			}
		}, patience, time.Millisecond)
	})
}

// checkSelectors reports a metric, label or label value in query that the node does not export.
func checkSelectors(query string, metrics testnet.Metrics) error {
	for _, found := range selector.FindAllStringSubmatch(query, -1) {
		name := strings.TrimSuffix(found[1], "_bucket")
		if metrics[name] == nil {
			return fmt.Errorf("no metric %s", name)
		}
		exported := map[string]bool{"instance=.+": true} // Prometheus adds it
		for _, metric := range metrics[name].GetMetric() {
			for _, label := range metric.GetLabel() {
				exported[label.GetName()+"="+label.GetValue()] = true
			}
		}
		for _, wanted := range matcher.FindAllStringSubmatch(found[2], -1) {
			for value := range strings.SplitSeq(wanted[2], "|") {
				if !exported[wanted[1]+"="+value] {
					return fmt.Errorf("%s has no %s=%q", name, wanted[1], value)
				}
			}
		}
	}
	return nil
}

func startPrometheus(t *testing.T, target string) (address string) {
	address = portstest.Addr(t)
	dir := t.TempDir()
	config := filepath.Join(dir, "prometheus.yml")
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil,
		`scrape_configs: [{job_name: node, scrape_interval: 1s, static_configs: [{targets: [%q]}]}]`, target), 0o600))
	process, err := testnet.StartProcess(exec.Command("prometheus",
		"--config.file", config, "--storage.tsdb.path", dir, "--web.listen-address", address), filepath.Join(dir, "log"))
	require.NoError(t, err)
	t.Cleanup(func() {
		assert.NoError(t, process.Crash())
		process.Kill()
	})
	return address
}

func checkHasValue(server, query string) error {
	response, err := http.PostForm("http://"+server+"/api/v1/query", url.Values{"query": {query}})
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var answer struct {
		Error string
		Data  struct{ Result []json.RawMessage }
	}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
		return err
	}
	if len(answer.Data.Result) == 0 || strings.Contains(string(answer.Data.Result[0]), `"NaN"`) {
		return fmt.Errorf("no value %s", answer.Error)
	}
	return nil
}
