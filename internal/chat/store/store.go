// Package store keeps a chat host's logs and state in one bbolt file.
package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"math"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/bloomhop/bloomhop/internal/chat/roster"
	pb "github.com/bloomhop/bloomhop/proto/bloomhop/groupchat/v1"
)

const version = "1"

// ErrLocked means that another process has the store open.
var ErrLocked = errors.New("another chat host is running in this home")

var (
	metaBucket = []byte("meta")
	// logsBucket maps group, kind of log, seat and sequence number to a StoredEntry.
	logsBucket = []byte("logs")
	// indexBucket holds keys of group, Index and Cursor, in the order of history.
	indexBucket = []byte("index")

	versionKey, stateKey, validatorsKey, nameKey = []byte("version"), []byte("state"), []byte("validators"), []byte("name")
	// firstKey sorts before all others, so that a walk backwards always meets a key.
	firstKey = []byte{0}
)

// Store implements core.Store inside one open transaction, which Commit makes
// durable. The first failure sticks, and Commit returns it. A Store is for one goroutine.
type Store struct {
	db                *bolt.DB
	tx                *bolt.Tx
	meta, logs, index *bolt.Bucket
	pending           int
	err               error
}

// Open opens the file at path, or creates it for its owner only.
func Open(path string) (*Store, error) {
	db, err := bolt.Open(path, 0o600, &bolt.Options{Timeout: 100 * time.Millisecond, FreelistType: bolt.FreelistMapType})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, ErrLocked
	}
	if err != nil {
		return nil, err
	}
	s := &Store{db: db}
	if s.begin(); s.err == nil {
		switch found := s.meta.Get(versionKey); {
		case found == nil:
			s.put(s.meta, versionKey, []byte(version))
			s.put(s.logs, firstKey, nil)
			s.put(s.index, firstKey, nil)
		case string(found) != version:
			s.fail(fmt.Errorf("its format is version %q, and this build reads version %s", found, version))
		}
	}
	if err := s.Commit(); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Store) begin() {
	var err error
	if s.tx, err = s.db.Begin(true); err != nil {
		s.fail(err)
		return
	}
	open := func(name []byte) *bolt.Bucket {
		bucket, err := s.tx.CreateBucketIfNotExists(name)
		if s.fail(err); err == nil {
			bucket.FillPercent = 0.9 // keys mostly come in order
		}
		return bucket
	}
	s.meta, s.logs, s.index = open(metaBucket), open(logsBucket), open(indexBucket)
}

func (s *Store) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

// Err returns the store's first failure.
func (s *Store) Err() error { return s.err }

// Pending counts the writes that are not durable yet.
func (s *Store) Pending() int { return s.pending }

// Size returns the bytes of the file that are in use.
func (s *Store) Size() int64 { return s.tx.Size() - int64(s.db.Stats().FreeAlloc) }

// Commit makes all writes durable.
func (s *Store) Commit() error {
	if s.err == nil && s.pending > 0 {
		s.pending = 0
		if s.fail(s.tx.Commit()); s.err == nil {
			s.begin()
		}
	}
	return s.err
}

// Close drops what was not committed.
func (s *Store) Close() {
	if s.tx != nil {
		_ = s.tx.Rollback() // fails only if it is closed already
	}
	s.db.Close()
}

func (s *Store) put(bucket *bolt.Bucket, key, value []byte) {
	s.pending++
	s.fail(bucket.Put(key, value))
}

type message interface {
	Marshal() ([]byte, error)
	Unmarshal([]byte) error
}

func (s *Store) putMessage(bucket *bolt.Bucket, key []byte, value message) {
	data, err := value.Marshal()
	s.fail(err)
	s.put(bucket, key, data)
}

// State returns what SaveState last saved.
func (s *Store) State() *pb.State {
	state := new(pb.State)
	s.fail(state.Unmarshal(s.meta.Get(stateKey)))
	return state
}

// SaveState replaces the state.
func (s *Store) SaveState(state *pb.State) { s.putMessage(s.meta, stateKey, state) }

// Validators returns what SaveValidators last saved.
func (s *Store) Validators() *pb.ValidatorSet {
	set := new(pb.ValidatorSet)
	s.fail(set.Unmarshal(s.meta.Get(validatorsKey)))
	return set
}

// SaveValidators remembers the validator set.
func (s *Store) SaveValidators(set *pb.ValidatorSet) { s.putMessage(s.meta, validatorsKey, set) }

// Name returns what SaveName last saved.
func (s *Store) Name() string { return string(s.meta.Get(nameKey)) }

// SaveName remembers the member's name, for a later host that is given none.
func (s *Store) SaveName(name string) { s.put(s.meta, nameKey, []byte(name)) }

const logPrefixLen = 8 + 1 + 8

func groupKey(group roster.GroupID) []byte {
	return binary.BigEndian.AppendUint64(make([]byte, 0, 40), uint64(group))
}

func entryKey(group roster.GroupID, log roster.LogID, seq uint64) []byte {
	kind := byte(1)
	if log.Control {
		kind = 0
	}
	key := binary.BigEndian.AppendUint64(append(groupKey(group), kind), uint64(log.Seat))
	return binary.BigEndian.AppendUint64(key, seq)
}

// Logs lists a group's logs that have entries.
func (s *Store) Logs(group roster.GroupID) []roster.LogID {
	var logs []roster.LogID
	cursor, prefix := s.logs.Cursor(), groupKey(group)
	for key, _ := cursor.Seek(prefix); bytes.HasPrefix(key, prefix); {
		log := roster.LogID{Control: key[8] == 0, Seat: roster.SeatID(binary.BigEndian.Uint64(key[9:]))}
		logs = append(logs, log)
		key, _ = cursor.Seek(entryKey(group, log, math.MaxUint64))
	}
	return logs
}

func (s *Store) decode(value []byte) *pb.StoredEntry {
	stored := new(pb.StoredEntry)
	if err := stored.Unmarshal(value); err != nil || stored.Entry == nil || stored.Anchor == nil {
		s.fail(errors.New("a stored entry is damaged"))
		return &pb.StoredEntry{Entry: new(pb.Entry), Anchor: new(pb.Anchor)}
	}
	return stored
}

// Entries yields a log's entries from a sequence number on.
func (s *Store) Entries(group roster.GroupID, log roster.LogID, from uint64) iter.Seq[*pb.StoredEntry] {
	return func(yield func(*pb.StoredEntry) bool) {
		cursor, start := s.logs.Cursor(), entryKey(group, log, from)
		for key, value := cursor.Seek(start); bytes.HasPrefix(key, start[:logPrefixLen]); key, value = cursor.Next() {
			if !yield(s.decode(value)) {
				return
			}
		}
	}
}

// Last returns a log's last entry, or nil.
func (s *Store) Last(group roster.GroupID, log roster.LogID) *pb.StoredEntry {
	end := entryKey(group, log, math.MaxUint64)
	key, value := seekBefore(s.logs.Cursor(), end)
	if !bytes.HasPrefix(key, end[:logPrefixLen]) {
		return nil
	}
	return s.decode(value)
}

func seekBefore(cursor *bolt.Cursor, bound []byte) (key, value []byte) {
	if key, _ := cursor.Seek(bound); key == nil {
		return cursor.Last()
	}
	return previous(cursor)
}

// previous steps over the pages that this transaction has emptied, where bbolt's Prev finds nothing.
func previous(cursor *bolt.Cursor) (key, value []byte) {
	const mostEmptyPages = 1 << 20
	for range mostEmptyPages {
		if key, value = cursor.Prev(); key != nil {
			break
		}
	}
	return key, value
}

// Append adds an entry to a log.
func (s *Store) Append(group roster.GroupID, log roster.LogID, stored *pb.StoredEntry) {
	s.putMessage(s.logs, entryKey(group, log, stored.Seq), stored)
	for _, key := range indexKeys(group, log, stored) {
		s.put(s.index, key, nil)
	}
}

// Drop deletes a log's entries up to and including a sequence number.
func (s *Store) Drop(group roster.GroupID, log roster.LogID, through uint64) {
	var entries, indexed [][]byte
	for stored := range s.Entries(group, log, 0) {
		if stored.Seq > through {
			break
		}
		entries = append(entries, entryKey(group, log, stored.Seq))
		indexed = append(indexed, indexKeys(group, log, stored)...)
	}
	for _, key := range entries {
		s.fail(s.logs.Delete(key))
	}
	for _, key := range indexed {
		s.fail(s.index.Delete(key))
	}
	s.pending += len(entries)
}
