package broadcast

// rowSize places of a stream share a map entry, since every peer's summary reads
// them in runs.
const rowSize = 8

// row holds fingerprints by number, with 0 for none.
type row [rowSize]uint64

// fingerprints remembers which tx we dealt with at each recent place.
type fingerprints struct{ rows recent[place, row] }

func (f *fingerprints) put(at place, fingerprint uint64) {
	key := place{at.stream, at.seq / rowSize}
	held, _ := f.rows.get(key)
	held[at.seq%rowSize] = fingerprint
	f.rows.put(key, held)
}

// sum returns the digest of a run, or false if one of its places is unknown.
func (f *fingerprints) sum(r run, salt uint64) (digest uint64, known bool) {
	var held row
	for n := range r.count {
		seq := r.first.seq + n
		if n == 0 || seq%rowSize == 0 {
			held, _ = f.rows.get(place{r.first.stream, seq / rowSize})
		}
		if held[seq%rowSize] == 0 {
			return 0, false
		}
		digest += salted(salt, held[seq%rowSize])
	}
	return digest, true
}

func (f *fingerprints) len() (places int) {
	for _, rows := range []map[place]row{f.rows.young, f.rows.old} {
		for _, held := range rows {
			for _, fingerprint := range held {
				if fingerprint != 0 {
					places++
				}
			}
		}
	}
	return places
}
