package ledger

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

const (
	entrySize = 17
	// maxJournal holds four million entries between two reads.
	maxJournal = entrySize << 22
)

// Faults are the ways in which a testnet can make the app misbehave.
type Faults struct {
	// CheckDelay is added to the first CheckTx of every tx.
	CheckDelay time.Duration `toml:"check_delay"`
	// RecheckDelay is added to every recheck, and CommitDelay to every commit.
	RecheckDelay time.Duration `toml:"recheck_delay"`
	CommitDelay  time.Duration `toml:"commit_delay"`
	// BlockCheck holds the first CheckTx of every tx until it is lifted.
	BlockCheck bool `toml:"block_check"`
	// AnyOrder makes the app ignore sequences, as kvstore does. On a chain that
	// makes blocks, all nodes must agree on it.
	AnyOrder bool `toml:"any_order"`
	// FailBlocks makes FinalizeBlock fail, which is a consensus failure.
	FailBlocks bool `toml:"fail_blocks"`
	// RejectProposals stops blocks, while consensus goes from round to round.
	RejectProposals bool `toml:"reject_proposals"`
	// EmptyProposals keeps txs out of this validator's blocks.
	EmptyProposals bool `toml:"empty_proposals"`
	// MaxProposalTxs, above 0, caps the txs in this validator's blocks.
	MaxProposalTxs int `toml:"max_proposal_txs"`
	// SortProposals hides the mempool's order, by proposing txs by sequence.
	SortProposals bool `toml:"sort_proposals"`
}

// Entry records one CheckTx other than a recheck.
type Entry struct {
	ID   ID
	At   time.Time
	Code uint32
}

// ParseJournal decodes the answer to QueryJournal.
func ParseJournal(raw []byte) ([]Entry, error) {
	if len(raw)%entrySize != 0 {
		return nil, fmt.Errorf("a journal of %d bytes is cut short", len(raw))
	}
	entries := make([]Entry, 0, len(raw)/entrySize)
	for entry := range slices.Chunk(raw, entrySize) {
		entries = append(entries, Entry{
			ID:   ID(binary.BigEndian.Uint64(entry)),
			At:   time.Unix(0, int64(binary.BigEndian.Uint64(entry[8:]))),
			Code: uint32(entry[16]),
		})
	}
	return entries, nil
}

// Faults returns the faults in force.
func (l *Ledger) Faults() Faults {
	l.probe.mu.Lock()
	defer l.probe.mu.Unlock()
	return l.probe.faults
}

type probe struct {
	enabled bool

	mu         sync.Mutex
	changed    sync.Cond
	faults     Faults
	journal    []byte
	overflowed bool
}

func (p *probe) init(config Config) {
	p.changed.L = &p.mu
	if config.Probe {
		p.enabled, p.faults = true, config.Faults
	}
}

func (p *probe) setFaults(raw []byte) error {
	var faults Faults
	if err := json.Unmarshal(raw, &faults); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.faults = faults
	p.changed.Broadcast()
	return nil
}

func (p *probe) delayCheck(recheck bool) {
	p.mu.Lock()
	for p.faults.BlockCheck && !recheck {
		p.changed.Wait()
	}
	delay := p.faults.CheckDelay
	if recheck {
		delay = p.faults.RecheckDelay
	}
	p.mu.Unlock()
	time.Sleep(delay)
}

func (p *probe) record(tx Tx, code uint32) {
	if !p.enabled {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.journal) >= maxJournal {
		p.overflowed = true
		return
	}
	p.journal = binary.BigEndian.AppendUint64(p.journal, uint64(tx.ID()))
	p.journal = binary.BigEndian.AppendUint64(p.journal, uint64(time.Now().UnixNano()))
	p.journal = append(p.journal, byte(code))
}

func (p *probe) takeJournal() ([]byte, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	journal, overflowed := p.journal, p.overflowed
	p.journal, p.overflowed = nil, false
	if overflowed {
		return nil, errors.New("the journal overflowed: read it more often")
	}
	return journal, nil
}
