package identity

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"net"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/cosmos/gogoproto/proto"

	pb "github.com/bloomhop/bloomhop/proto/bloomhop/groupchat/v1"
)

const (
	// MaxName is the most bytes in the name of a member or group.
	MaxName    = 64
	maxAddress = 400
	cardPrefix = "bloomhop1:"
)

// Card is what one needs to invite someone and to reach them.
type Card struct {
	Key  Key
	Box  [32]byte
	Name string
	// Address is empty for a hidden host.
	Address string
}

// Proto returns the card as it travels.
func (c Card) Proto() *pb.Card {
	return &pb.Card{Key: c.Key[:], Box: c.Box[:], Name: c.Name, Address: c.Address}
}

// CardFromProto checks a card from the wire.
func CardFromProto(card *pb.Card) (Card, error) {
	if len(card.GetKey()) != len(Key{}) || len(card.Box) != 32 {
		return Card{}, errors.New("a key has the wrong length")
	}
	return Card{Key: Key(card.Key), Box: [32]byte(card.Box), Name: card.Name, Address: card.Address}, CheckProfile(card.Name, card.Address)
}

// String returns the one-line form.
func (c Card) String() string { return encodeLine(cardPrefix, c.Proto()) }

// ParseCard reads the one-line form.
func ParseCard(line string) (Card, error) {
	var card pb.Card
	if err := decodeLine(cardPrefix, line, &card); err != nil {
		return Card{}, fmt.Errorf("not a contact card: %w; copy the whole line that `bloomhop chat id` prints", err)
	}
	return CardFromProto(&card)
}

// CheckProfile checks a member's name and its address, which may be empty.
func CheckProfile(name, address string) error {
	if address != "" {
		if _, err := ParseAddress(address); err != nil {
			return err
		}
	}
	return CheckName(name)
}

// CheckName checks the name of a member or group.
func CheckName(name string) error {
	switch {
	case strings.TrimSpace(name) == "":
		return errors.New("the name is empty")
	case len(name) > MaxName:
		return fmt.Errorf("the name has %d bytes, and the limit is %d", len(name), MaxName)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return fmt.Errorf("the name %q is not one line of UTF-8 text", name)
	}
	return nil
}

// Address is where a host takes links: HOST:PORT for a standalone host, and
// NODEID@HOST:PORT/NETWORK for a node.
type Address struct {
	HostPort string
	NodeID   string
	Network  string
}

func (a Address) String() string {
	if a.NodeID == "" {
		return a.HostPort
	}
	return a.NodeID + "@" + a.HostPort + "/" + a.Network
}

// ParseAddress reads the form that String writes.
func ParseAddress(text string) (Address, error) {
	address := Address{HostPort: text}
	if id, rest, isNode := strings.Cut(text, "@"); isNode {
		address.NodeID = id
		address.HostPort, address.Network, _ = strings.Cut(rest, "/")
		if id == "" || address.Network == "" {
			return Address{}, fmt.Errorf("the address %q is not NODEID@HOST:PORT/NETWORK", text)
		}
	}
	host, port, err := net.SplitHostPort(address.HostPort)
	number, portErr := strconv.ParseUint(port, 10, 16)
	unprintable := strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
	if err != nil || portErr != nil || number == 0 || host == "" || strings.ContainsAny(host, " /") || unprintable || len(text) > maxAddress {
		return Address{}, fmt.Errorf("the address %q is not HOST:PORT", text)
	}
	return address, nil
}

func encodeLine(prefix string, message proto.Message) string {
	raw, err := proto.Marshal(message)
	if err != nil {
		panic(err) // generated encoders do not fail
	}
	return prefix + base64.RawURLEncoding.EncodeToString(binary.BigEndian.AppendUint32(raw, crc32.ChecksumIEEE(raw)))
}

// decodeLine ignores white space, which terminals and mail add to a long line.
func decodeLine(prefix, line string, into proto.Message) error {
	encoded, ok := strings.CutPrefix(strings.Join(strings.Fields(line), ""), prefix)
	if !ok {
		return fmt.Errorf("it does not start with %q", prefix)
	}
	raw, err := base64.RawURLEncoding.DecodeString(encoded)
	end := len(raw) - crc32.Size
	if err != nil || end < 0 || binary.BigEndian.Uint32(raw[end:]) != crc32.ChecksumIEEE(raw[:end]) {
		return errors.New("it is cut short or mistyped")
	}
	return proto.Unmarshal(raw[:end], into)
}
