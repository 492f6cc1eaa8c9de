package reactor

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/bloomhop/bloomhop/internal/broadcast"
)

// serveMetrics puts the metrics on the default registerer, which the node's
// own endpoint serves.
func (r *reactor) serveMetrics() {
	if !r.node.Config().Instrumentation.Prometheus {
		return
	}
	metrics := &collector{r}
	if err := prometheus.Register(metrics); err != nil {
		r.Logger.Error("The broadcast's metrics are not exported", "err", err)
		return
	}
	r.closers = append(r.closers, func() { prometheus.Unregister(metrics) })
}

// collector reads the counts at each scrape, so the hot path pays nothing.
type collector struct{ *reactor }

func (c *collector) Describe(out chan<- *prometheus.Desc) { prometheus.DescribeByCollect(c, out) }

func (c *collector) desc(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("bloomhop_broadcast_"+name, help, labels, prometheus.Labels{"chain_id": c.node.GenesisDoc().ChainID})
}

func (c *collector) Collect(out chan<- prometheus.Metric) {
	now := c.read()
	counter := func(desc *prometheus.Desc, value uint64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(value), labels...)
	}
	gauge := func(desc *prometheus.Desc, value int, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	}

	received := c.desc("received_txs_total", "Tx bodies received, duplicates included.", "via")
	counter(received, now.WaveTxs, "wave")
	counter(received, now.RepairTxs, "repair")
	counter(received, now.FloodedTxs, "flood")
	counter(c.desc("duplicate_txs_total", "Received tx bodies that the node already had."), now.DuplicateTxs)
	counter(c.desc("admitted_txs_total", "Txs that entered the mempool."), now.AdmittedTxs)
	counter(c.desc("originated_txs_total", "Admitted txs that came from clients."), now.OriginatedTxs)
	counter(c.desc("rejected_txs_total", "Peers' txs that the mempool rejected at first."), now.RejectedTxs)
	counter(c.desc("retried_txs_total", "Further tries of rejected txs."), now.RetriedTxs)
	counter(c.desc("repairs_total", "Missing txs that a pull brought."), now.Repairs)
	counter(c.desc("pull_timeouts_total", "Pulls that a peer did not answer in time."), now.PullTimeouts)
	counter(c.desc("expanded_summaries_total", "Summaries that did not check out."), now.Expands)
	counter(c.desc("pool_full_total", "Times that the mempool had no room for a peer's tx."), now.poolFull)
	counter(c.desc("flooding_estimate_bytes_total", "Bytes that capable peers would have sent by flooding."), now.FloodingBytes)

	bytes := c.desc("bytes_total", "Message bytes on the broadcast's channel, and txs from stock peers.", "direction", "kind")
	for direction, by := range map[string]broadcast.Bytes{"in": now.Received, "out": now.Sent} {
		counter(bytes, by.Wave, direction, "wave")
		counter(bytes, by.Repair, direction, "repair")
		counter(bytes, by.Control, direction, "control")
	}
	counter(bytes, now.floodBytes, "in", "flood")

	drops := c.desc("drops_total", "What was let go at a limit.", "reason")
	for reason, count := range now.drops() {
		counter(drops, count, reason)
	}

	capable := 0
	for _, p := range now.peers {
		if p.Capable {
			capable++
		}
	}
	peers := c.desc("peers", "Connected peers.", "kind")
	gauge(peers, capable, "capable")
	gauge(peers, len(now.peers)-capable, "stock")
	gauge(c.desc("streams", "Streams that the node follows."), now.Streams)
	gauge(c.desc("backlog_txs", "Txs named by peers that wait to arrive or for their turn."), now.Backlog)
	gauge(c.desc("buffered_bytes", "Txs held outside the mempool."), now.BufferedBytes+now.ParkedBytes)

	var waves, sum uint64
	buckets := map[float64]uint64{}
	for level, count := range now.Levels {
		waves, sum = waves+count, sum+count*uint64(level)
		if level < broadcast.MaxCountedLevel {
			buckets[float64(level)] = waves
		}
	}
	out <- prometheus.MustNewConstHistogram(c.desc("wave_level", "The level at which a wave brought a new tx."), waves, float64(sum), buckets)
}
