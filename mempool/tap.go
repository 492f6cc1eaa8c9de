package mempool

import (
	"math"

	"github.com/cometbft/cometbft/p2p"
	protomem "github.com/cometbft/cometbft/proto/tendermint/mempool"
)

// tapID is well formed, and no key hashes to it.
const tapID p2p.ID = "0000000000000000000000000000000000000000"

// tap is a virtual peer. The stock reactor floods it like any other, which is
// the one public way to hear of every admitted tx in the mempool's order.
type tap struct {
	p2p.Peer // nil: the stock reactor calls only the methods below
	receive  func(tx []byte)
	quit     chan struct{}
}

func newTap(receive func(tx []byte)) *tap { return &tap{receive: receive, quit: make(chan struct{})} }

func (t *tap) ID() p2p.ID            { return tapID }
func (t *tap) String() string        { return "bloomhop tap" }
func (t *tap) IsPersistent() bool    { return false }
func (t *tap) Quit() <-chan struct{} { return t.quit }

func (t *tap) IsRunning() bool {
	select {
	case <-t.quit:
		return false
	default:
		return true
	}
}

// Get returns the peer's consensus state, which is the tap itself.
func (t *tap) Get(string) any { return t }

// GetHeight keeps the stock reactor from waiting for the tap to catch up.
func (t *tap) GetHeight() int64 { return math.MaxInt64 }

func (t *tap) Send(e p2p.Envelope) bool {
	for _, tx := range e.Message.(*protomem.Txs).Txs {
		t.receive(tx)
	}
	return true
}
