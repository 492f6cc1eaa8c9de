// Package ledger is the state machine of the example app. It imports nothing
// of CometBFT, so benchmarks can put it behind another ABCI version.
//
// Start with [Open]; [Tx] gives the format of a transaction.
package ledger

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/bloomhop/bloomhop/internal/tomlfile"
)

// Result codes. Those of a wrong sequence and a low fee are the Cosmos SDK's.
const (
	CodeOK            uint32 = 0
	CodeMalformed     uint32 = 2
	CodeLowFee        uint32 = 13
	CodeFull          uint32 = 20
	CodeWrongSequence uint32 = 32
)

const (
	stateVersion = 1
	// maxAccounts keeps a snapshot within one chunk of 16 MB.
	maxAccounts = 50_000
)

// Config is the content of the optional config/accounts.toml.
type Config struct {
	// MinFee is the lowest fee that this node's mempool admits.
	MinFee uint64 `toml:"min_fee"`
	// SnapshotInterval is the blocks between state sync snapshots; 0 takes none.
	SnapshotInterval int64 `toml:"snapshot_interval"`
	// Probe lets any RPC client read the journal and inject faults. It is for
	// testnets alone.
	Probe bool `toml:"probe"`
	// Faults are in force from the start, if Probe is set.
	Faults Faults `toml:"faults"`
}

// ConfigPath returns where the node at home keeps the app's settings.
func ConfigPath(home string) string { return filepath.Join(home, "config", "accounts.toml") }

// Totals counts the txs of all blocks so far. A tx that is committed twice, or
// out of order, counts as failed.
type Totals struct {
	Executed uint64 `json:"executed"`
	Failed   uint64 `json:"failed"`
}

// Books is what the app hash covers. It leaves out the height, so that an
// empty block does not call for another.
type Books struct {
	Totals
	// Sequences holds each account's next sequence.
	Sequences map[string]uint64 `json:"sequences"`
}

// State is the ledger after a block.
type State struct {
	Version int   `json:"version"`
	Height  int64 `json:"height"`
	Books
}

// Hash returns the app hash.
func (b Books) Hash() []byte {
	sum := sha256.Sum256(mustJSON(b))
	return sum[:]
}

// Result is the verdict on one tx.
type Result struct {
	Code uint32
	Log  string
}

// Ledger holds the accounts. Its methods are safe for concurrent use.
type Ledger struct {
	config Config
	path   string
	probe  probe

	mu        sync.Mutex
	committed State
	finalized State
	// pending holds the sequences that Check has advanced since the last
	// commit. As in the Cosmos SDK, a commit drops it and the recheck refills it.
	pending   map[string]uint64
	snapshots []Snapshot
}

// Open loads the ledger of the node at home, or starts an empty one.
func Open(home string) (*Ledger, error) {
	l := &Ledger{
		path:      filepath.Join(home, "data", "accounts.json"),
		committed: State{Version: stateVersion, Books: Books{Sequences: map[string]uint64{}}},
		pending:   map[string]uint64{},
	}
	if err := tomlfile.Read(ConfigPath(home), &l.config); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	l.probe.init(l.config)
	raw, err := os.ReadFile(l.path)
	if errors.Is(err, fs.ErrNotExist) {
		return l, os.MkdirAll(filepath.Dir(l.path), 0o700)
	}
	if err == nil {
		l.committed, err = decodeState(raw)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", l.path, err)
	}
	return l, nil
}

func decodeState(raw []byte) (State, error) {
	var state State
	if err := json.Unmarshal(raw, &state); err != nil {
		return State{}, err
	}
	if state.Version != stateVersion || state.Sequences == nil {
		return State{}, fmt.Errorf("not an accounts state of version %d", stateVersion)
	}
	return state, nil
}

// Info returns the last committed height and its app hash, nil at height 0.
func (l *Ledger) Info() (height int64, appHash []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.committed.Height == 0 {
		return 0, nil
	}
	return l.committed.Height, l.committed.Hash()
}

// Check admits raw if it is its account's next tx and pays the fee floor.
func (l *Ledger) Check(raw []byte, recheck bool) Result {
	l.probe.delayCheck(recheck)
	tx, err := ParseTx(raw)
	if err != nil {
		return Result{CodeMalformed, err.Error()}
	}
	result := l.admit(tx)
	if !recheck {
		l.probe.record(tx, result.Code)
	}
	return result
}

func (l *Ledger) admit(tx Tx) Result {
	if tx.Fee < l.config.MinFee {
		return Result{CodeLowFee, fmt.Sprintf("insufficient fee: got %d, required %d", tx.Fee, l.config.MinFee)}
	}
	if l.Faults().AnyOrder {
		return Result{}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	next, ok := l.pending[tx.Account]
	if !ok {
		next = l.committed.Sequences[tx.Account]
	}
	return advance(l.pending, tx, next, len(l.committed.Sequences))
}

// advance moves tx's account on in sequences if tx carries the sequence next.
func advance(sequences map[string]uint64, tx Tx, next uint64, accounts int) Result {
	if tx.Sequence != next {
		return Result{CodeWrongSequence, fmt.Sprintf("account sequence mismatch, expected %d, got %d", next, tx.Sequence)}
	}
	if next == 0 && accounts >= maxAccounts {
		return Result{CodeFull, fmt.Sprintf("no room for more than %d accounts", maxAccounts)}
	}
	sequences[tx.Account] = next + 1
	return Result{}
}

// Finalize executes a block. Its effect shows after Commit.
func (l *Ledger) Finalize(height int64, txs [][]byte) (results []Result, appHash []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	state := l.committed
	state.Height, state.Sequences = height, maps.Clone(state.Sequences)
	results = make([]Result, len(txs))
	anyOrder := l.Faults().AnyOrder
	for i, raw := range txs {
		if tx, err := ParseTx(raw); err != nil {
			results[i] = Result{CodeMalformed, err.Error()}
		} else {
			next := state.Sequences[tx.Account]
			if anyOrder {
				tx.Sequence = next
			}
			results[i] = advance(state.Sequences, tx, next, len(state.Sequences))
		}
		if results[i].Code == CodeOK {
			state.Executed++
		} else {
			state.Failed++
		}
	}
	l.finalized = state
	return results, state.Hash()
}

// Commit stores the finalized block's state.
func (l *Ledger) Commit() error {
	time.Sleep(l.Faults().CommitDelay)
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.adopt(l.finalized)
}

func (l *Ledger) adopt(state State) error {
	raw := mustJSON(state)
	if err := replaceFile(l.path, raw); err != nil {
		return err
	}
	l.committed = state
	clear(l.pending)
	l.keepSnapshot(state.Height, raw)
	return nil
}

func replaceFile(path string, content []byte) error {
	file, err := os.Create(path + ".next")
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// The paths that Query answers. The last two need Config.Probe.
const (
	// QueryState gives the committed State as JSON.
	QueryState = "/state"
	// QuerySequence gives the next committed sequence of the account in data.
	QuerySequence = "/sequence"
	// QueryJournal gives and forgets the journal; see ParseJournal.
	QueryJournal = "/probe/journal"
	// QueryFaults puts the Faults in data, as JSON, in force.
	QueryFaults = "/probe/faults"
)

// Query answers an ABCI query.
func (l *Ledger) Query(path string, data []byte) ([]byte, error) {
	l.mu.Lock()
	state := l.committed
	l.mu.Unlock()
	switch {
	case path == QueryState:
		return mustJSON(state), nil
	case path == QuerySequence:
		return mustJSON(state.Sequences[string(data)]), nil
	case path == QueryJournal && l.config.Probe:
		return l.probe.takeJournal()
	case path == QueryFaults && l.config.Probe:
		return nil, l.probe.setFaults(data)
	}
	return nil, fmt.Errorf("unknown path %q: try %s or %s", path, QueryState, QuerySequence)
}

func mustJSON[T State | Books | uint64](value T) []byte {
	raw, err := json.Marshal(value)
	if err != nil {
		panic(err) // these types always encode
	}
	return raw
}
