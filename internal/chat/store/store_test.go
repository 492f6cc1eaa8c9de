package store_test

import (
	"io/fs"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"

	"github.com/bloomhop/bloomhop/internal/chat/roster"
	"github.com/bloomhop/bloomhop/internal/chat/sim"
	"github.com/bloomhop/bloomhop/internal/chat/store"
	pb "github.com/bloomhop/bloomhop/proto/bloomhop/groupchat/v1"
)

func open(tb testing.TB, path string) *store.Store {
	s, err := store.Open(path)
	require.NoError(tb, err)
	tb.Cleanup(s.Close)
	return s
}

func entry(seq, clock uint64) *pb.StoredEntry {
	return &pb.StoredEntry{Seq: seq, Clock: clock, Kind: pb.Kind(seq % 3), Anchor: &pb.Anchor{}, Entry: &pb.Entry{Body: make([]byte, 200)}}
}

func sequence(entries iter.Seq[*pb.StoredEntry]) (seqs []uint64) {
	for stored := range entries {
		seqs = append(seqs, stored.Seq)
	}
	return seqs
}

// The simulator's results hold for real hosts only if its disk behaves as this store does.
func TestStoreAgreesWithTheSimulatorsDisk(t *testing.T) {
	actual, model := open(t, filepath.Join(t.TempDir(), "chat.db")), sim.NewDisk()
	random := rand.New(rand.NewPCG(1, 0))
	for step := range 3000 {
		group, log := roster.GroupID(random.IntN(2)), roster.LogID{Seat: roster.SeatID(random.IntN(2)), Control: random.IntN(3) == 0}
		last := model.Last(group, log).GetSeq()
		if random.IntN(150) == 0 {
			through := last - min(last, random.Uint64N(3)*5)
			actual.Drop(group, log, through)
			model.Drop(group, log, through)
		} else {
			stored := entry(last+1, random.Uint64N(100))
			actual.Append(group, log, stored)
			model.Append(group, log, stored)
		}
		require.Equal(t, model.Last(group, log), actual.Last(group, log))
		if step%50 != 0 {
			continue
		}
		require.ElementsMatch(t, model.Logs(group), actual.Logs(group))
		require.Equal(t, sequence(model.Entries(group, log, last/2)), sequence(actual.Entries(group, log, last/2)))
		var want []store.Cursor
		for _, seat := range []roster.SeatID{0, 1} {
			for stored := range model.Entries(group, roster.LogID{Seat: seat}, 0) {
				want = append(want, store.CursorOf(seat, stored))
			}
		}
		slices.SortFunc(want, func(a, b store.Cursor) int { return slices.Compare(a[:], b[:]) })
		require.Equal(t, want, slices.Collect(actual.After(group, store.All, store.Cursor{})))
		slices.Reverse(want)
		require.Equal(t, want, slices.Collect(actual.Before(group, store.All, store.End)))
		if step%500 == 0 {
			require.NoError(t, actual.Commit())
		}
	}
}

func TestLastSeesPastALogThatWasJustDropped(t *testing.T) {
	s := open(t, filepath.Join(t.TempDir(), "chat.db"))
	first, second := roster.LogID{Seat: 1}, roster.LogID{Seat: 2}
	for seq := uint64(1); seq <= 500; seq++ {
		s.Append(1, first, entry(seq, seq))
		s.Append(1, second, entry(seq, 1000+seq))
		s.Append(2, first, entry(seq, seq))
	}
	require.NoError(t, s.Commit())
	s.Drop(1, second, 500)
	require.Equal(t, uint64(500), s.Last(1, first).GetSeq())
	require.Len(t, slices.Collect(s.Before(1, store.All, store.End)), 500)
	require.Len(t, slices.Collect(s.After(1, store.All, store.Cursor{})), 500)
}

func TestOnlyWhatWasCommittedIsKept(t *testing.T) {
	path := filepath.Join(t.TempDir(), "chat.db")
	s, log := open(t, path), roster.LogID{Seat: 7}
	s.Append(1, log, entry(1, 1))
	require.NoError(t, s.Commit())
	s.Append(1, log, entry(2, 2))
	_, err := store.Open(path)
	require.ErrorIs(t, err, store.ErrLocked)
	s.Close()
	require.Equal(t, []uint64{1}, sequence(open(t, path).Entries(1, log, 0)))
	info, err := os.Stat(path)
	require.NoError(t, err)
	require.Equal(t, fs.FileMode(0o600), info.Mode().Perm())
}

func TestAnotherVersionIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "chat.db")
	open(t, path).Close()
	db, err := bolt.Open(path, 0o600, nil)
	require.NoError(t, err)
	require.NoError(t, db.Update(func(tx *bolt.Tx) error { return tx.Bucket([]byte("meta")).Put([]byte("version"), []byte("2")) }))
	require.NoError(t, db.Close())
	_, err = store.Open(path)
	require.ErrorContains(t, err, `version "2"`)
}

func BenchmarkAppend(b *testing.B) {
	s := open(b, filepath.Join(b.TempDir(), "chat.db"))
	b.ReportAllocs()
	for seq := uint64(1); b.Loop(); seq++ {
		if s.Append(1, roster.LogID{Seat: 1}, entry(seq, seq)); seq%4096 == 0 {
			require.NoError(b, s.Commit())
		}
	}
}
