package core

import (
	"time"

	"github.com/bloomhop/bloomhop/internal/chat/roster"
)

// knownID names a message, or with no seat a query.
type knownID struct {
	group, seat roster.SeatID
	number      uint64
}

type expiringID struct {
	id     knownID
	expiry time.Duration
}

// idSet remembers ids for IDLifetime, or until MaxKnownIDs newer ones have come.
type idSet struct {
	ids   map[knownID]struct{}
	queue []expiringID
}

func (s *idSet) has(id knownID) bool {
	_, ok := s.ids[id]
	return ok
}

// add reports whether the id is new.
func (s *idSet) add(now time.Duration, id knownID) bool {
	if s.has(id) {
		return false
	}
	if s.ids == nil {
		s.ids = map[knownID]struct{}{}
	}
	if len(s.queue) == MaxKnownIDs {
		s.dropOldest()
	}
	s.ids[id] = struct{}{}
	s.queue = append(s.queue, expiringID{id: id, expiry: now + IDLifetime})
	return true
}

func (s *idSet) expire(now time.Duration) {
	for len(s.queue) > 0 && s.queue[0].expiry <= now {
		s.dropOldest()
	}
	if len(s.queue) == 0 {
		*s = idSet{}
	}
}

func (s *idSet) dropOldest() {
	delete(s.ids, s.queue[0].id)
	s.queue = s.queue[1:]
}
