package store

import (
	"bytes"
	"encoding/binary"
	"iter"

	"github.com/bloomhop/bloomhop/internal/chat/roster"
	pb "github.com/bloomhop/bloomhop/proto/bloomhop/groupchat/v1"
)

// Cursor is a message's place in history: its clock, its author's seat and its
// sequence number. Cursors sort as bytes.
type Cursor [24]byte

// End is after every message, as the zero Cursor is before all.
var End = Cursor(bytes.Repeat([]byte{0xff}, len(Cursor{})))

// CursorOf returns a message's cursor.
func CursorOf(seat roster.SeatID, stored *pb.StoredEntry) (c Cursor) {
	binary.BigEndian.PutUint64(c[:], stored.Clock)
	binary.BigEndian.PutUint64(c[8:], uint64(seat))
	binary.BigEndian.PutUint64(c[16:], stored.Seq)
	return c
}

// Seat returns the author's seat.
func (c Cursor) Seat() roster.SeatID { return roster.SeatID(binary.BigEndian.Uint64(c[8:])) }

// Seq returns the message's sequence number.
func (c Cursor) Seq() uint64 { return binary.BigEndian.Uint64(c[16:]) }

// Index is a selection of a group's messages.
type Index byte

// The indexes.
const (
	All Index = iota
	RollCalls
	Answers
)

const indexPrefixLen = 8 + 1

func indexKey(group roster.GroupID, index Index, at Cursor) []byte {
	return append(append(groupKey(group), byte(index)), at[:]...)
}

func indexKeys(group roster.GroupID, log roster.LogID, stored *pb.StoredEntry) [][]byte {
	if log.Control {
		return nil
	}
	at := CursorOf(log.Seat, stored)
	keys := [][]byte{indexKey(group, All, at)}
	switch stored.Kind {
	case pb.Kind_KIND_ROLL_CALL:
		keys = append(keys, indexKey(group, RollCalls, at))
	case pb.Kind_KIND_ANSWER:
		keys = append(keys, indexKey(group, Answers, at))
	}
	return keys
}

// After yields the messages after a cursor, oldest first.
func (s *Store) After(group roster.GroupID, index Index, bound Cursor) iter.Seq[Cursor] {
	return func(yield func(Cursor) bool) {
		cursor, start := s.index.Cursor(), indexKey(group, index, bound)
		key, _ := cursor.Seek(append(start, 0))
		for bytes.HasPrefix(key, start[:indexPrefixLen]) && yield(Cursor(key[indexPrefixLen:])) {
			key, _ = cursor.Next()
		}
	}
}

// Before yields the messages before a cursor, newest first.
func (s *Store) Before(group roster.GroupID, index Index, bound Cursor) iter.Seq[Cursor] {
	return func(yield func(Cursor) bool) {
		cursor, end := s.index.Cursor(), indexKey(group, index, bound)
		key, _ := seekBefore(cursor, end)
		for bytes.HasPrefix(key, end[:indexPrefixLen]) && yield(Cursor(key[indexPrefixLen:])) {
			key, _ = previous(cursor)
		}
	}
}
