package host

import (
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/cometbft/cometbft/crypto"

	"github.com/bloomhop/bloomhop/groupchat/chatapi"
	"github.com/bloomhop/bloomhop/internal/chat/identity"
	"github.com/bloomhop/bloomhop/internal/chat/roster"
	pb "github.com/bloomhop/bloomhop/proto/bloomhop/groupchat/v1"
)

const validatorsEvery = 3 * time.Second

// Validators is one reading of the active set.
type Validators struct {
	List []*pb.Validator
	// Described means that List has the descriptions. Otherwise those remembered hold.
	Described bool
	// Initial marks a set that is of use only while none is remembered.
	Initial bool
}

// ValidatorSource reads the active set. It may return a set beside an error.
type ValidatorSource func(context.Context) (Validators, error)

func (h *Host) followValidators(ctx context.Context) {
	for pause := validatorsEvery / 16; ; pause = min(2*pause, validatorsEvery) {
		var set Validators
		err := contain(func() (err error) {
			ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
			defer cancel()
			set, err = h.options.Validators(ctx)
			return err
		})
		h.warnings.set("validators", "")
		if err != nil {
			h.warnings.set("validators", "the chat uses the validators that it remembers, as it cannot read them: "+err.Error())
		}
		if len(set.List) > 0 {
			h.post(ctx, func() { h.adoptValidators(set) })
		}
		if sleep(ctx, pause) != nil {
			return
		}
	}
}

func (h *Host) adoptValidators(set Validators) {
	if set.Initial && len(h.ties.validators) > 0 {
		return
	}
	list := make([]*pb.Validator, len(set.List))
	for i, validator := range set.List {
		copied := *validator
		if known := h.ties.byAddress[string(validator.Address)]; known != nil && !set.Described {
			copied.Moniker, copied.Description = cmp.Or(known.Moniker, copied.Moniker), known.Description
		}
		list[i] = &copied
	}
	slices.SortFunc(list, func(a, b *pb.Validator) int {
		return cmp.Or(cmp.Compare(b.Power, a.Power), bytes.Compare(a.Address, b.Address))
	})
	same := func(a, b *pb.Validator) bool {
		return bytes.Equal(a.Address, b.Address) && a.Power == b.Power && a.Moniker == b.Moniker && a.Description == b.Description
	}
	if slices.EqualFunc(list, h.ties.validators, same) {
		return
	}
	h.ties.setValidators(list)
	h.store.SaveValidators(&pb.ValidatorSet{Validators: list})
	for _, g := range h.listedGroups() {
		h.broadcast(chatapi.Event{Kind: chatapi.EventGroup, GroupID: g.ID().String()})
	}
}

// ties works out who speaks for which validator.
type ties struct {
	// validators has the most powerful first.
	validators []*pb.Validator
	totalPower int64
	byAddress  map[string]*pb.Validator
	byTag      map[string][]*pb.Validator
	// keys saves hashing and verifying again for each line of a listing.
	keys map[identity.Key]*keyFacts
}

type keyFacts struct {
	fingerprint string
	certificate *pb.Certificate
	certifier   crypto.Address
}

var chainTag = regexp.MustCompile(`(?i)` + identity.ChainTagPrefix + `([0-9a-f]{32})`)

func (t *ties) setValidators(list []*pb.Validator) {
	*t = ties{validators: list, byAddress: map[string]*pb.Validator{}, byTag: map[string][]*pb.Validator{}, keys: t.keys}
	for _, validator := range list {
		t.totalPower += validator.Power
		t.byAddress[string(validator.Address)] = validator
		for _, match := range chainTag.FindAllStringSubmatch(validator.Description, -1) {
			tag := strings.ToLower(match[1])
			t.byTag[tag] = append(t.byTag[tag], validator)
		}
	}
}

func (t *ties) facts(key identity.Key) *keyFacts {
	const mostKeys = 1 << 14
	if t.keys == nil || len(t.keys) > mostKeys {
		t.keys = map[identity.Key]*keyFacts{}
	}
	if t.keys[key] == nil {
		t.keys[key] = &keyFacts{fingerprint: key.Fingerprint()}
	}
	return t.keys[key]
}

func (t *ties) fingerprint(key identity.Key) string { return t.facts(key).fingerprint }

// person names a seat with its strongest tie. Vouches need the seat's roster, which may be nil.
func (t *ties) person(r *roster.Roster, seat *roster.Seat) chatapi.Person {
	facts := t.facts(seat.Key)
	person := chatapi.Person{ID: facts.fingerprint, Name: seat.Name, Tie: chatapi.Tie{Kind: chatapi.TieNone}}
	if seat.Relay {
		return person
	}
	if facts.certificate != seat.Certificate {
		facts.certificate, facts.certifier = seat.Certificate, nil
		if seat.Certificate != nil {
			facts.certifier, _ = identity.Certifier(seat.Certificate, seat.Key) // a bad one ties nothing
		}
	}
	// Any validator can put any tag in its description, so the member's own certificate decides between them.
	tagged := t.byTag[facts.fingerprint]
	certified := t.byAddress[string(facts.certifier)]
	switch {
	case certified != nil && slices.Contains(tagged, certified):
		person.Tie = t.tie(chatapi.TieChain, certified.Address)
	case certified == nil && len(tagged) > 0:
		person.Tie = t.tie(chatapi.TieChain, tagged[0].Address)
	case facts.certifier != nil:
		person.Tie = t.tie(chatapi.TieCertificate, facts.certifier)
	case r != nil:
		if address, by := r.Vouch(seat.ID); len(address) == crypto.AddressSize {
			person.Tie = t.tie(chatapi.TieVouched, address)
			person.Tie.VouchedBy = by.Name
		}
	}
	return person
}

func (t *ties) tie(kind chatapi.TieKind, address crypto.Address) chatapi.Tie {
	validator := t.byAddress[string(address)]
	return chatapi.Tie{Kind: kind, Validator: address.String(), Moniker: validator.GetMoniker(), Power: validator.GetPower()}
}

// findValidator returns nothing for no text. A whole address need not be in the set.
func (t *ties) findValidator(text string) ([]byte, error) {
	if address, err := hex.DecodeString(text); err == nil && (len(address) == 0 || len(address) == crypto.AddressSize) {
		return address, nil
	}
	validator, err := pick(text, t.validators, func(v *pb.Validator) (string, string) { return hex.EncodeToString(v.Address), v.Moniker })
	if errors.Is(err, errNoMatch) {
		err = fmt.Errorf("no validator %q: give its consensus address, as 40 hex digits", text)
	}
	return validator.GetAddress(), err
}
