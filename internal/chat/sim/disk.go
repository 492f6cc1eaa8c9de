package sim

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/bloomhop/bloomhop/internal/chat/roster"
	pb "github.com/bloomhop/bloomhop/proto/bloomhop/groupchat/v1"
)

type logKey struct {
	group roster.GroupID
	log   roster.LogID
}

// Disk is a core.Store in memory that loses what was not committed.
type Disk struct {
	state, committedState []byte
	logs                  map[logKey][]*pb.StoredEntry
	// committed holds, for each log written since the last commit, what it was then.
	committed map[logKey][]*pb.StoredEntry
}

// NewDisk returns an empty disk.
func NewDisk() *Disk {
	return &Disk{logs: map[logKey][]*pb.StoredEntry{}, committed: map[logKey][]*pb.StoredEntry{}}
}

// Clone returns a backup of all that was written.
func (d *Disk) Clone() *Disk {
	clone := NewDisk()
	clone.state, clone.committedState, clone.logs = d.state, d.state, maps.Clone(d.logs)
	for key, entries := range clone.logs {
		clone.logs[key] = slices.Clip(entries)
	}
	return clone
}

func (d *Disk) commit() {
	d.committedState = d.state
	clear(d.committed)
}

func (d *Disk) crash() {
	d.state = d.committedState
	for key, entries := range d.committed {
		d.logs[key] = slices.Clip(entries)
	}
	clear(d.committed)
}

func (d *Disk) replace(key logKey, entries []*pb.StoredEntry) {
	if _, ok := d.committed[key]; !ok {
		d.committed[key] = d.logs[key]
	}
	d.logs[key] = entries
}

// State implements core.Store.
func (d *Disk) State() *pb.State {
	state := new(pb.State)
	must(state.Unmarshal(d.state))
	return state
}

// SaveState implements core.Store.
func (d *Disk) SaveState(state *pb.State) {
	var err error
	d.state, err = state.Marshal()
	must(err)
}

// Logs implements core.Store.
func (d *Disk) Logs(group roster.GroupID) []roster.LogID {
	var logs []roster.LogID
	for key, entries := range d.logs {
		if key.group == group && len(entries) > 0 {
			logs = append(logs, key.log)
		}
	}
	slices.SortFunc(logs, func(a, b roster.LogID) int {
		if a.Seat == b.Seat && a.Control {
			return -1
		}
		return cmp.Or(cmp.Compare(a.Seat, b.Seat), 1)
	})
	return logs
}

func from(entries []*pb.StoredEntry, seq uint64) []*pb.StoredEntry {
	if len(entries) == 0 || seq <= entries[0].Seq {
		return entries
	}
	return entries[min(seq-entries[0].Seq, uint64(len(entries))):]
}

// Entries implements core.Store.
func (d *Disk) Entries(group roster.GroupID, log roster.LogID, seq uint64) iter.Seq[*pb.StoredEntry] {
	return slices.Values(from(d.logs[logKey{group, log}], seq))
}

// Last implements core.Store.
func (d *Disk) Last(group roster.GroupID, log roster.LogID) *pb.StoredEntry {
	if entries := d.logs[logKey{group, log}]; len(entries) > 0 {
		return entries[len(entries)-1]
	}
	return nil
}

// Append implements core.Store.
func (d *Disk) Append(group roster.GroupID, log roster.LogID, stored *pb.StoredEntry) {
	key := logKey{group, log}
	d.replace(key, append(d.logs[key], stored))
}

// Drop implements core.Store.
func (d *Disk) Drop(group roster.GroupID, log roster.LogID, through uint64) {
	key := logKey{group, log}
	d.replace(key, from(d.logs[key], max(through, through+1)))
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}
