package testnet

import (
	"context"
	"errors"
	"time"
)

// Figures describe one load. Each is a mean over the running nodes, for the
// txs that a node did not originate.
type Figures struct {
	Delivery
	Txs int
	// Copies is the bodies received of each tx.
	Copies float64
	// MessageBytes is the bytes of all tx gossip, control included, over the
	// txs' size. BlockParts and Votes are those messages' bytes on the same scale.
	MessageBytes, BlockParts, Votes float64
	// TCPBytes is all that the links carried, on the same scale.
	TCPBytes float64
	// CPUPerTx is one node's whole CPU time over all txs sent, and Cores is
	// how many cores the nodes kept busy together.
	CPUPerTx time.Duration
	Cores    float64
}

// Counters is a reading of the running nodes and the links.
type Counters struct {
	At       time.Time
	Traffic  Traffic
	TCPBytes int64
	CPU      time.Duration
}

// Counters reads the network's counters. Traffic leaves out nodes without
// Prometheus, and TCPBytes direct links.
func (net *Network) Counters(ctx context.Context) (Counters, error) {
	c := Counters{At: time.Now(), TCPBytes: net.TCPBytes()}
	var scraped []*Node
	for _, node := range net.Running() {
		c.CPU += node.process.Load().CPU()
		if node.config.GetBool("instrumentation.prometheus") {
			scraped = append(scraped, node)
		}
	}
	scrapes, err := gather(ctx, scraped, (*Node).Metrics)
	for _, metrics := range scrapes {
		c.Traffic.add(metrics.Traffic(), 1)
	}
	return c, err
}

// Measure sends load to a settled network and waits for it to settle again. No
// node may start or stop meanwhile. The figures hold with ErrLost too.
func (net *Network) Measure(ctx context.Context, load Load) (Figures, error) {
	if err := net.drainLinks(ctx); err != nil {
		return Figures{}, err
	}
	before, err := net.Counters(ctx)
	if err != nil {
		return Figures{}, err
	}
	sent, err := net.Send(ctx, load)
	if err != nil {
		return Figures{}, err
	}
	if sent.Txs() == 0 {
		return Figures{}, errors.New("the load sent no tx: raise load.rate or load.duration")
	}
	lost := net.Settle(ctx)
	if lost != nil && !errors.Is(lost, ErrLost) {
		return Figures{}, lost
	}
	if err := net.drainLinks(ctx); err != nil {
		return Figures{}, err
	}
	after, err := net.Counters(ctx)
	if err != nil {
		return Figures{}, err
	}
	nodes := net.Running()
	f := figures(sent, len(nodes), before, after)
	f.Delivery, err = net.Delivery(ctx, sent, nodes)
	if err != nil {
		return Figures{}, err
	}
	return f, lost
}

// drainLinks lets the last duplicates arrive, so that they count for their own load.
func (net *Network) drainLinks(ctx context.Context) error {
	return Sleep(ctx, net.CounterLag+net.Manifest.Links.MaxDelay+net.Manifest.Links.Jitter)
}

func figures(sent Sent, nodes int, before, after Counters) Figures {
	var txBytes, floodBytes float64
	for _, a := range sent.accounts {
		txBytes += float64(a.bytes * (nodes - 1))
		floodBytes += float64(a.floodBytes * (nodes - 1))
	}
	traffic := after.Traffic
	traffic.add(before.Traffic, -1)
	cpu := after.CPU - before.CPU
	return Figures{
		Txs: sent.Txs(),
		// A stock message holds one tx, so its bytes give its copies.
		Copies:       traffic.Flooded/floodBytes + traffic.Bodies/float64(sent.Txs()*(nodes-1)),
		MessageBytes: traffic.Gossip / txBytes,
		BlockParts:   traffic.BlockParts / txBytes,
		Votes:        traffic.Votes / txBytes,
		TCPBytes:     float64(after.TCPBytes-before.TCPBytes) / txBytes,
		CPUPerTx:     cpu / time.Duration(nodes*sent.Txs()),
		Cores:        cpu.Seconds() / after.At.Sub(before.At).Seconds(),
	}
}
