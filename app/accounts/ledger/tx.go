package ledger

import (
	"bytes"
	"errors"
	"fmt"
	"hash/fnv"
	"strconv"
)

// maxAccountLen keeps the state, and so a snapshot, small.
const maxAccountLen = 32

// Tx is a transaction. As bytes it is ACCOUNT:SEQUENCE[:FEE[:MEMO]], so that
// one can be typed into curl. An account's sequence starts at 0.
type Tx struct {
	Account  string
	Sequence uint64
	Fee      uint64
	Memo     []byte
}

// ID names a tx in the journal.
type ID uint64

// Bytes encodes tx.
func (tx Tx) Bytes() []byte {
	return append(fmt.Appendf(nil, "%s:%d:%d:", tx.Account, tx.Sequence, tx.Fee), tx.Memo...)
}

// ID depends on the account and the sequence alone.
func (tx Tx) ID() ID {
	hash := fnv.New64a()
	hash.Write(strconv.AppendUint(append([]byte(tx.Account), ':'), tx.Sequence, 10))
	return ID(hash.Sum64())
}

// ParseTx decodes raw. The memo shares raw's memory.
func ParseTx(raw []byte) (Tx, error) {
	fields := bytes.SplitN(raw, []byte{':'}, 4)
	if len(fields) < 2 {
		return Tx{}, errors.New("a tx is ACCOUNT:SEQUENCE[:FEE[:MEMO]], such as alice:0")
	}
	if name := fields[0]; len(name) == 0 || len(name) > maxAccountLen || bytes.ContainsFunc(name, notPrintableASCII) {
		return Tx{}, fmt.Errorf("an account is 1 to %d printable ASCII characters", maxAccountLen)
	}
	tx := Tx{Account: string(fields[0])}
	var err error
	if tx.Sequence, err = strconv.ParseUint(string(fields[1]), 10, 64); err != nil {
		return Tx{}, errors.New("the sequence is not a whole number")
	}
	if len(fields) > 2 {
		if tx.Fee, err = strconv.ParseUint(string(fields[2]), 10, 64); err != nil {
			return Tx{}, errors.New("the fee is not a whole number")
		}
	}
	if len(fields) > 3 {
		tx.Memo = fields[3]
	}
	return tx, nil
}

func notPrintableASCII(r rune) bool { return r <= ' ' || r > '~' }
