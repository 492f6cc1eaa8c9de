package broadcast

import "slices"

// recent is a map that keeps at least its last size entries and at most twice that.
type recent[K comparable, V any] struct {
	size       int
	young, old map[K]V
}

func (r *recent[K, V]) get(key K) (V, bool) {
	if value, ok := r.young[key]; ok {
		return value, true
	}
	value, ok := r.old[key]
	return value, ok
}

// put returns the entries that it dropped to make room.
func (r *recent[K, V]) put(key K, value V) (dropped map[K]V) {
	if r.young == nil || len(r.young) >= r.size {
		dropped, r.old, r.young = r.old, r.young, make(map[K]V, len(r.young))
	}
	r.young[key] = value
	return dropped
}

func (r *recent[K, V]) len() int { return len(r.young) + len(r.old) }

// fifo is a queue that reuses its array while it stays short.
type fifo[T any] struct {
	buf   []T
	first int
}

func (q *fifo[T]) len() int   { return len(q.buf) - q.first }
func (q *fifo[T]) items() []T { return q.buf[q.first:] }

func (q *fifo[T]) push(item T) {
	if len(q.buf) == cap(q.buf) && q.first > len(q.buf)/2 {
		kept := copy(q.buf, q.items())
		clear(q.buf[kept:])
		q.buf, q.first = q.buf[:kept], 0
	}
	q.buf = append(q.buf, item)
}

func (q *fifo[T]) pop() T {
	var zero T
	item := q.buf[q.first]
	q.buf[q.first] = zero
	q.first++
	if q.len() == 0 {
		q.buf, q.first = q.buf[:0], 0
		if cap(q.buf) > 256 {
			q.buf = nil
		}
	}
	return item
}

func (q *fifo[T]) filter(keep func(T) bool) {
	q.buf = q.buf[:q.first+len(slices.DeleteFunc(q.items(), func(item T) bool { return !keep(item) }))]
}

// linkSet is a set of links that allocates only past 64 of them.
type linkSet struct {
	low  uint64
	high *[]uint64
}

func (s *linkSet) has(l *Link) bool {
	if l.slot < 64 {
		return s.low>>l.slot&1 != 0
	}
	word := l.slot/64 - 1
	return s.high != nil && word < len(*s.high) && (*s.high)[word]>>(l.slot%64)&1 != 0
}

func (s *linkSet) add(l *Link) { *s.word(l) |= 1 << (l.slot % 64) }

func (s *linkSet) remove(l *Link) {
	if s.has(l) {
		*s.word(l) &^= 1 << (l.slot % 64)
	}
}

func (s *linkSet) word(l *Link) *uint64 {
	if l.slot < 64 {
		return &s.low
	}
	if s.high == nil {
		s.high = new([]uint64)
	}
	return grownAt(s.high, l.slot/64-1)
}

// grownAt returns element i of a slice, which it extends with zeros as needed.
func grownAt[T any](slice *[]T, i int) *T {
	if missing := i + 1 - len(*slice); missing > 0 {
		*slice = append(*slice, make([]T, missing)...)
	}
	return &(*slice)[i]
}
