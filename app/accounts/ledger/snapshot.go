package ledger

import (
	"bytes"
	"errors"
	"slices"
)

const keptSnapshots = 10

// Snapshot is the whole state at a height, in one chunk.
type Snapshot struct {
	Height int64
	Chunk  []byte
}

// ErrBadSnapshot marks a chunk that is not the state that was asked for.
var ErrBadSnapshot = errors.New("the snapshot does not match the trusted height and app hash")

func (l *Ledger) keepSnapshot(height int64, state []byte) {
	if l.config.SnapshotInterval <= 0 || height%l.config.SnapshotInterval != 0 {
		return
	}
	l.snapshots = append(l.snapshots, Snapshot{height, state})
	l.snapshots = l.snapshots[max(0, len(l.snapshots)-keptSnapshots):]
}

// Snapshots returns the latest snapshots taken since the start.
func (l *Ledger) Snapshots() []Snapshot {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.snapshots)
}

// Restore replaces the state with the snapshot's, if that has the app hash.
func (l *Ledger) Restore(snapshot Snapshot, appHash []byte) error {
	state, err := decodeState(snapshot.Chunk)
	if err != nil || state.Height != snapshot.Height || !bytes.Equal(state.Hash(), appHash) {
		return ErrBadSnapshot
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.adopt(state)
}
