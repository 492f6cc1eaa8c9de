package roster_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bloomhop/bloomhop/internal/chat/identity"
	"github.com/bloomhop/bloomhop/internal/chat/roster"
	pb "github.com/bloomhop/bloomhop/proto/bloomhop/groupchat/v1"
)

var charter = roster.Charter{ID: 1, Name: "ops", Root: identity.Card{Name: "root"}}

type logs = map[roster.SeatID][]roster.Change

// randomLogs has every seat write anything, whether or not it may.
func randomLogs(random *rand.Rand, entries int) (logs, []roster.SeatID) {
	all, seats := logs{}, []roster.SeatID{charter.ID}
	var order []roster.SeatID
	early := func() roster.SeatID { return seats[random.IntN(1+random.IntN(len(seats)))] }
	for i := range entries {
		author, body := early(), &pb.Body{Time: random.Uint64N(50)}
		var head roster.Position
		if log := all[author]; len(log) > 0 {
			head = log[len(log)-1].End
		}
		switch choice := random.IntN(40); {
		case head.Seq == 0 && (choice > 2 || i == 0):
			body.Change = &pb.Body_Join{Join: &pb.Profile{Name: "member"}}
		case choice < 20:
			card := identity.Card{Key: identity.Key{byte(random.IntN(entries / 5))}, Name: "guest"}
			body.Change = &pb.Body_Invite{Invite: &pb.Invite{Card: card.Proto(), Relay: choice == 19}}
		case choice < 28:
			body.Change = &pb.Body_Remove{Remove: &pb.Remove{Seat: uint64(early()), Control: &pb.Cut{Seq: random.Uint64N(8)}, Messages: &pb.Cut{Seq: uint64(i)}}}
		case choice < 29:
			body.Change = &pb.Body_Leave{Leave: &pb.Leave{}}
		case choice < 34:
			body.Change = &pb.Body_Notice{Notice: &pb.Notice{}}
		default:
			body.Change = &pb.Body_Vouch{Vouch: &pb.Vouch{Seat: uint64(early()), Validator: []byte{byte(i)}}}
		}
		encoded, _ := body.Marshal()
		end := head.Next(charter.ID, roster.LogID{Seat: author, Control: true}, encoded)
		all[author], order = append(all[author], roster.Change{End: end, Body: body, Bytes: end.Bytes - head.Bytes}), append(order, author)
		if body.GetInvite() != nil {
			seats = append(seats, roster.SeatOf(end.Hash))
		}
	}
	return all, order
}

func summary(r *roster.Roster) []string {
	lines := []string{fmt.Sprint(r.Notice.End.Hash, r.Bytes, len(r.Departures))}
	for _, seat := range r.Seats {
		validator, _ := r.Vouch(seat.ID)
		lines = append(lines, fmt.Sprint(seat.ID, seat.Standing, seat.Current, seat.Limit(true), seat.Limit(false), string(validator)))
	}
	return lines
}

func checkArrivalOrders(t *testing.T, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 0))
	all, order := randomLogs(random, 80)
	whole := roster.New(charter, maps.Clone(all))
	for range 3 {
		r := roster.New(charter, logs{})
		for _, author := range order {
			r.Append(author, all[author][len(r.Log(author))])
		}
		require.Equal(t, summary(whole), summary(r), "seed %d", seed)
		random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	}
	for i, seat := range whole.Seats {
		require.True(t, i == 0 || whole.Seats[i-1].Outranks(seat) && !seat.Inviter.Relay && seat.InvitedAt <= seat.Inviter.Limit(true))
		if seat.Standing == roster.Removed {
			by := seat.End.By
			require.True(t, by.Leader() && by.Outranks(seat) && seat.End.At <= by.Limit(true), "seed %d", seed)
		}
	}
}

func TestEveryArrivalOrderGivesTheSameRoster(t *testing.T) {
	for seed := range uint64(200) {
		checkArrivalOrders(t, seed)
	}
}

func FuzzCredentials(f *testing.F) {
	root := identity.New(identity.Seed{})
	card := identity.Card{Key: root.Key, Box: root.Box, Name: "root"}.Proto()
	founding, _ := (&pb.Charter{Name: "ops", Root: card}).Marshal()
	invite, _ := (&pb.Body{Change: &pb.Body_Invite{Invite: &pb.Invite{Card: card}}}).Marshal()
	seed, _ := (&pb.Credentials{Charter: founding, Invites: []*pb.Run{{After: 1, Entries: []*pb.Entry{{Body: invite}}}}}).Marshal()
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		var proof pb.Credentials
		if proof.Unmarshal(data) != nil {
			return
		}
		if claim, err := roster.Check(&proof, func(identity.Key, roster.Hash, []byte) bool { return true }); err == nil {
			require.Len(t, proof.Invites, claim.Seat.Depth)
			require.NoError(t, identity.CheckName(claim.Seat.Name))
		}
	})
}

func BenchmarkRebuild(b *testing.B) {
	all, _ := randomLogs(rand.New(rand.NewPCG(1, 0)), 1000)
	b.ReportAllocs()
	for b.Loop() {
		roster.New(charter, all)
	}
}
