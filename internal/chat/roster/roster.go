package roster

import (
	"cmp"
	"slices"

	"github.com/bloomhop/bloomhop/internal/chat/identity"
	pb "github.com/bloomhop/bloomhop/proto/bloomhop/groupchat/v1"
)

// MaxDepth is the longest chain of invitations, which keeps credentials small.
const MaxDepth = 64

// Change is a verified entry of a control log.
type Change struct {
	End   Position
	Body  *pb.Body
	Bytes uint64
}

// Signed is a change that counts, with its author.
type Signed struct {
	By *Seat
	Change
}

func compareAge(a, b Signed) int {
	return cmp.Or(cmp.Compare(Clock(a.Body), Clock(b.Body)), cmp.Compare(a.By.ID, b.By.ID), cmp.Compare(a.End.Seq, b.End.Seq))
}

// Roster is what a group's control logs add up to.
//
// A seat's entries bear only on seats that rank after it, so reading the logs
// in rank order settles every seat before its own log is read.
type Roster struct {
	Charter Charter
	// Seats is in rank order.
	Seats []*Seat
	// Notice is the latest notice, if By is set.
	Notice Signed
	// Keys are the entries that made content keys.
	Keys []Signed
	// Departures are the removals and leavings that a content key must be newer than.
	Departures []*pb.Mark
	// Bytes is the size of the control entries that count.
	Bytes uint64
	// Rebuilds counts the times that entries may have stopped or started counting.
	Rebuilds int

	// logs keeps entries that no longer count too, since a removal can itself be undone.
	logs     map[SeatID][]Change
	byID     map[SeatID]*Seat
	byKey    map[identity.Key][]*Seat
	removals map[SeatID][]Signed
	vouches  map[SeatID][]Signed
}

// New returns the roster of a charter and its control logs, which it takes over.
func New(charter Charter, logs map[SeatID][]Change) *Roster {
	r := &Roster{Charter: charter, logs: logs}
	r.rebuild()
	return r
}

// Seat returns the seat with this id, or nil.
func (r *Roster) Seat(id SeatID) *Seat { return r.byID[id] }

// SeatsOf returns every seat of a key, in no fixed order.
func (r *Roster) SeatsOf(key identity.Key) []*Seat { return r.byKey[key] }

// Member returns the seat in which key is a member now, or nil.
func (r *Roster) Member(key identity.Key) *Seat {
	for _, seat := range r.byKey[key] {
		if seat.Current {
			return seat
		}
	}
	return nil
}

// elect marks the seat that a key last joined, of those that it still holds.
func (r *Roster) elect(key identity.Key) {
	var latest *Seat
	for _, seat := range r.byKey[key] {
		seat.Current = false
		if seat.Standing == Joined && (latest == nil || cmp.Or(cmp.Compare(seat.joinedAt, latest.joinedAt), compareRank(latest, seat)) > 0) {
			latest = seat
		}
	}
	if latest != nil {
		latest.Current = true
	}
}

// Log returns the entries held of a seat's control log, whether they count or not.
func (r *Roster) Log(id SeatID) []Change { return r.logs[id] }

// Vouch returns the latest word on a seat from a leader who has not been removed.
func (r *Roster) Vouch(id SeatID) (validator []byte, by *Seat) {
	var latest Signed
	for _, vouch := range r.vouches[id] {
		if vouch.By.Standing != Removed && (latest.By == nil || compareAge(vouch, latest) > 0) {
			latest = vouch
		}
	}
	return latest.Body.GetVouch().GetValidator(), latest.By
}

// Append adds the next entry of a seat's control log.
func (r *Roster) Append(id SeatID, change Change) {
	r.logs[id] = append(r.logs[id], change)
	seat := r.byID[id]
	if seat == nil || change.End.Seq > seat.Limit(true) {
		return
	}
	invitee := r.apply(seat, change)
	switch {
	case change.Body.GetRemove() != nil && seat.Leader(), invitee != nil && len(r.logs[invitee.ID]) > 0:
		r.rebuild()
	case invitee != nil:
		r.read(invitee)
	}
}

// Forget drops a seat's control log, so that another branch of it can be fetched.
func (r *Roster) Forget(id SeatID) {
	delete(r.logs, id)
	r.rebuild()
}

func (r *Roster) rebuild() {
	size := len(r.logs)
	*r = Roster{
		Charter: r.Charter, logs: r.logs, Rebuilds: r.Rebuilds + 1,
		byID: make(map[SeatID]*Seat, size), byKey: make(map[identity.Key][]*Seat, size),
		removals: map[SeatID][]Signed{}, vouches: map[SeatID][]Signed{},
	}
	r.add(&Seat{ID: r.Charter.ID, Card: r.Charter.Root})
	for i := 0; i < len(r.Seats); i++ { // grows behind i only
		r.read(r.Seats[i])
	}
}

func (r *Roster) add(seat *Seat) {
	at, _ := slices.BinarySearchFunc(r.Seats, seat, compareRank)
	r.Seats = slices.Insert(r.Seats, at, seat)
	r.byID[seat.ID] = seat
	r.byKey[seat.Key] = append(r.byKey[seat.Key], seat)
}

// read applies as much of a seat's log as counts. Of several removals, the
// first by the earliest leader holds.
func (r *Roster) read(seat *Seat) {
	if removals := r.removals[seat.ID]; len(removals) > 0 && removals[0].By.Outranks(seat) {
		remove := removals[0].Body.GetRemove()
		seat.End = &End{By: removals[0].By, At: removals[0].End.Seq, Control: remove.Control, Messages: remove.Messages}
		seat.Standing = Removed
	}
	for _, change := range r.logs[seat.ID] {
		if change.End.Seq > seat.Limit(true) {
			break
		}
		r.apply(seat, change)
	}
}

// apply gives a change its effect, which is none if its author may not make
// it. It returns the seat that the change made, if any.
func (r *Roster) apply(seat *Seat, change Change) *Seat {
	r.Bytes += change.Bytes
	signed := Signed{By: seat, Change: change}
	if change.End.Seq == 1 {
		r.answer(signed)
		return nil
	}
	switch body := change.Body.Change.(type) {
	case *pb.Body_Profile:
		seat.setProfile(body.Profile)
	case *pb.Body_Leave:
		seat.end(Left, change, body.Leave.Messages)
		r.elect(seat.Key)
		r.Departures = append(r.Departures, &pb.Mark{Seat: uint64(seat.ID), Seq: change.End.Seq})
	case *pb.Body_Invite:
		if invitee := seat.invite(change); invitee != nil && r.byID[invitee.ID] == nil {
			r.add(invitee)
			return invitee
		}
	case *pb.Body_NewKey:
		if !seat.Relay {
			r.Keys = append(r.Keys, signed)
		}
	default:
		if seat.Leader() {
			r.lead(signed)
		}
	}
	return nil
}

// answer applies a seat's first entry. Anything but a join declines.
func (r *Roster) answer(first Signed) {
	seat, join := first.By, first.Body.GetJoin()
	if join == nil {
		seat.end(Declined, first.Change, nil)
		return
	}
	seat.accepted, seat.joinedAt = true, Clock(first.Body)
	seat.setProfile(join)
	if seat.Standing == Invited {
		seat.Standing = Joined
		r.elect(seat.Key)
	}
}

func (r *Roster) lead(signed Signed) {
	switch body := signed.Body.Change.(type) {
	case *pb.Body_Remove:
		target := SeatID(body.Remove.Seat)
		r.removals[target] = append(r.removals[target], signed)
		r.Departures = append(r.Departures, &pb.Mark{Seat: uint64(signed.By.ID), Seq: signed.End.Seq})
	case *pb.Body_Vouch:
		r.vouches[SeatID(body.Vouch.Seat)] = append(r.vouches[SeatID(body.Vouch.Seat)], signed)
	case *pb.Body_Notice:
		if r.Notice.By == nil || compareAge(signed, r.Notice) > 0 {
			r.Notice = signed
		}
	}
}

func (s *Seat) setProfile(profile *pb.Profile) {
	if identity.CheckProfile(profile.Name, profile.Address) == nil {
		s.Name, s.Address, s.Certificate = profile.Name, profile.Address, profile.Certificate
	}
}

func (s *Seat) end(standing Standing, change Change, messages *pb.Cut) {
	s.Standing = standing
	s.End = &End{By: s, At: change.End.Seq, Control: change.End.Cut(), Messages: messages}
}

// invite returns the seat that a change by s makes, or nil if it makes none.
func (s *Seat) invite(change Change) *Seat {
	invite := change.Body.GetInvite()
	card, err := identity.CardFromProto(invite.GetCard())
	if err != nil || s.Relay || s.Depth >= MaxDepth {
		return nil
	}
	return &Seat{ID: SeatOf(change.End.Hash), Card: card, Relay: invite.Relay, Inviter: s, InvitedAt: change.End.Seq, Depth: s.Depth + 1}
}
