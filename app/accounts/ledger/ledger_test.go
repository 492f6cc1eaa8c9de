package ledger_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bloomhop/bloomhop/app/accounts/ledger"
)

func open(t *testing.T, config string) (*ledger.Ledger, string) {
	home := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(home, "config"), 0o700))
	require.NoError(t, os.WriteFile(ledger.ConfigPath(home), []byte(config), 0o600))
	l, err := ledger.Open(home)
	require.NoError(t, err)
	return l, home
}

func commit(t *testing.T, l *ledger.Ledger, height int64, txs ...string) (appHash []byte) {
	var raw [][]byte
	for _, tx := range txs {
		raw = append(raw, []byte(tx))
	}
	_, appHash = l.Finalize(height, raw)
	require.NoError(t, l.Commit())
	return appHash
}

func check(l *ledger.Ledger, tx string) uint32 { return l.Check([]byte(tx), false).Code }

func TestAnAccountsTxsAreAdmittedOnlyInOrder(t *testing.T) {
	l, _ := open(t, "")
	require.Equal(t, ledger.CodeWrongSequence, check(l, "alice:1"))
	require.Equal(t, ledger.CodeOK, check(l, "alice:0"))
	require.Equal(t, ledger.CodeWrongSequence, check(l, "alice:0:0:again"))
	require.Equal(t, ledger.CodeOK, check(l, "alice:1"))
	require.Equal(t, ledger.CodeOK, check(l, "bob:0"))

	commit(t, l, 1, "alice:0")
	require.Equal(t, ledger.CodeWrongSequence, check(l, "alice:2"), "a commit drops what was pending")
	require.Equal(t, ledger.CodeOK, l.Check([]byte("alice:1"), true).Code)
	require.Equal(t, ledger.CodeOK, check(l, "alice:2"))
}

func TestARepeatedOrEarlyTxFailsInABlock(t *testing.T) {
	l, _ := open(t, "")
	commit(t, l, 1, "alice:0", "alice:0", "alice:2", "alice:1", "junk")
	state, err := l.Query(ledger.QueryState, nil)
	require.NoError(t, err)
	require.JSONEq(t, `{"version":1,"height":1,"executed":2,"failed":3,"sequences":{"alice":2}}`, string(state))
}

func TestTheFeeFloorHoldsInTheMempoolAlone(t *testing.T) {
	l, _ := open(t, "min_fee = 5")
	require.Equal(t, ledger.CodeLowFee, check(l, "alice:0:4"))
	commit(t, l, 1, "alice:0:4")
	require.Equal(t, ledger.CodeOK, check(l, "alice:1:5"))
}

func TestStateSurvivesARestartAndEmptyBlocksKeepItsHash(t *testing.T) {
	l, home := open(t, "")
	want := commit(t, l, 1, "alice:0")
	require.Equal(t, want, commit(t, l, 2))

	reopened, err := ledger.Open(home)
	require.NoError(t, err)
	height, appHash := reopened.Info()
	require.EqualValues(t, 2, height)
	require.Equal(t, want, appHash)
}

func TestASnapshotRestoresOnlyUnderItsAppHash(t *testing.T) {
	source, _ := open(t, "snapshot_interval = 2")
	otherHash := commit(t, source, 1, "alice:0")
	appHash := commit(t, source, 2, "alice:1")
	snapshots := source.Snapshots()
	require.Len(t, snapshots, 1)

	joiner, _ := open(t, "")
	require.ErrorIs(t, joiner.Restore(snapshots[0], otherHash), ledger.ErrBadSnapshot)
	require.NoError(t, joiner.Restore(snapshots[0], appHash))
	require.Equal(t, ledger.CodeOK, check(joiner, "alice:2"))
}

func TestTheProbeIsOffByDefault(t *testing.T) {
	l, _ := open(t, "faults.reject_proposals = true")
	_, err := l.Query(ledger.QueryFaults, []byte(`{"RejectProposals":true}`))
	require.ErrorContains(t, err, "unknown path")
	require.Zero(t, l.Faults())
}

func TestTheJournalHoldsEachFirstCheckOnce(t *testing.T) {
	l, _ := open(t, "probe = true")
	check(l, "alice:1")
	check(l, "alice:0")
	l.Check([]byte("alice:0"), true)

	raw, err := l.Query(ledger.QueryJournal, nil)
	require.NoError(t, err)
	entries, err := ledger.ParseJournal(raw)
	require.NoError(t, err)
	require.Len(t, entries, 2)
	require.Equal(t, ledger.CodeWrongSequence, entries[0].Code)
	require.Equal(t, ledger.Tx{Account: "alice"}.ID(), entries[1].ID)

	raw, err = l.Query(ledger.QueryJournal, nil)
	require.NoError(t, err)
	require.Empty(t, raw)
}

func FuzzParseTx(f *testing.F) {
	for _, seed := range []string{"alice:0", "a:1:2:me:mo", ":", "a:-1", "\xff:0"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		tx, err := ledger.ParseTx(raw)
		if err != nil {
			return
		}
		again, err := ledger.ParseTx(tx.Bytes())
		require.NoError(t, err)
		require.Equal(t, tx.Bytes(), again.Bytes())
	})
}
