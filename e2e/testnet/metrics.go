package testnet

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
)

// Metrics is one scrape of a node's Prometheus endpoint.
type Metrics map[string]*dto.MetricFamily

// Metrics scrapes the node.
func (n *Node) Metrics(ctx context.Context) (Metrics, error) {
	text, err := fetch(ctx, http.MethodGet, "http://"+n.MetricsAddr+"/metrics", nil)
	if err != nil {
		return nil, err
	}
	metrics := Metrics{}
	// A decoder, since TextParser is made differently from release to release.
	decoder := expfmt.NewDecoder(bytes.NewReader(text), expfmt.NewFormat(expfmt.TypeTextPlain))
	for {
		family := new(dto.MetricFamily)
		if err := decoder.Decode(family); errors.Is(err, io.EOF) {
			return metrics, nil
		} else if err != nil {
			return nil, err
		}
		metrics[family.GetName()] = family
	}
}

// LiveHeap collects the node's garbage and returns the bytes that are left.
func (n *Node) LiveHeap(ctx context.Context) (float64, error) {
	profile, err := fetch(ctx, http.MethodGet, "http://"+n.PprofAddr+"/debug/pprof/heap?gc=1&debug=1", nil)
	if err != nil {
		return 0, err
	}
	_, stats, _ := bytes.Cut(profile, []byte("# HeapAlloc = "))
	var live float64
	_, err = fmt.Sscan(string(stats), &live)
	return live, err
}

// Sum adds up the counters or gauges of one name that have all the labels,
// each given as name=value.
func (m Metrics) Sum(name string, labels ...string) float64 {
	return m.sumWhere(name, func(has []string) bool {
		return !slices.ContainsFunc(labels, func(label string) bool { return !slices.Contains(has, label) })
	})
}

func (m Metrics) sumWhere(name string, keep func(labels []string) bool) (sum float64) {
	for _, metric := range m[name].GetMetric() {
		var labels []string
		for _, label := range metric.GetLabel() {
			labels = append(labels, label.GetName()+"="+label.GetValue())
		}
		if keep(labels) {
			sum += metric.GetCounter().GetValue() + metric.GetGauge().GetValue()
		}
	}
	return sum
}

// Traffic is what nodes received. Bytes are message bytes as CometBFT's p2p
// layer counts them.
type Traffic struct {
	// Flooded is the bytes of stock tx messages, and Gossip those of everything
	// that spreads txs: stock messages, bloomhop's channel and DOG's control.
	Flooded, Gossip   float64
	BlockParts, Votes float64
	// Bodies counts the txs that came on bloomhop's channel, Duplicates included.
	Bodies, Duplicates float64
}

// Traffic reads the node's counters.
func (m Metrics) Traffic() Traffic {
	// A type's label starts with its Go package, which differs by release.
	received := func(types ...string) float64 {
		return m.sumWhere("cometbft_p2p_message_receive_bytes_total", func(labels []string) bool {
			return slices.ContainsFunc(labels, func(label string) bool {
				name, isType := strings.CutPrefix(label, "message_type=")
				return isType && slices.Contains(types, name)
			})
		})
	}
	t := Traffic{
		Flooded:    received("mempool_Txs", "v2_Txs"),
		BlockParts: received("consensus_BlockPart", "v2_BlockPart"),
		Votes:      received("consensus_Vote", "v2_Vote"),
		Duplicates: m.Sum("bloomhop_broadcast_duplicate_txs_total"),
	}
	const bodies = "bloomhop_broadcast_received_txs_total"
	t.Bodies = m.Sum(bodies, "via=wave") + m.Sum(bodies, "via=repair")
	t.Gossip = t.Flooded + received("v2_HaveTx", "v2_ResetRoute") + m.Sum("cometbft_p2p_peer_receive_bytes_total", "chID=0x3b")
	return t
}

func (t *Traffic) add(other Traffic, sign float64) {
	t.Flooded += sign * other.Flooded
	t.Gossip += sign * other.Gossip
	t.BlockParts += sign * other.BlockParts
	t.Votes += sign * other.Votes
	t.Bodies += sign * other.Bodies
	t.Duplicates += sign * other.Duplicates
}
