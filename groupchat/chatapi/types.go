package chatapi

import "time"

// Limits on what one call may carry.
const (
	// MaxText is the most bytes in a message, notice, question or note.
	MaxText = 16 << 10
	// MaxName is the most bytes in the name of a group or member.
	MaxName = 64
	// MaxPage is the most messages that one History call returns.
	MaxPage = 10_000
	// MaxBatch is the most messages that one SendBatch call takes.
	MaxBatch = 1000
)

// Person names a member. Anyone can choose any name: only ID is unique.
type Person struct {
	// ID is the fingerprint of the member's chat key, in hex. A unique prefix
	// of it, a unique name or a card picks a member in calls.
	ID   string `json:"id"`
	Name string `json:"name"`
	Tie  Tie    `json:"tie"`
}

// TieKind says how a chat key is tied to a validator.
type TieKind string

// The ties. TieChain and TieCertificate are proof, and TieVouched is trust.
const (
	TieNone        TieKind = "none"
	TieChain       TieKind = "chain"
	TieCertificate TieKind = "certificate"
	TieVouched     TieKind = "vouched"
)

// Proven reports whether the tie is proof rather than trust.
func (k TieKind) Proven() bool { return k == TieChain || k == TieCertificate }

// Tie is the validator that a member speaks for.
type Tie struct {
	Kind TieKind `json:"kind"`
	// Validator is the consensus address in upper-case hex.
	Validator string `json:"validator,omitempty"`
	Moniker   string `json:"moniker,omitempty"`
	// Power is 0 for a validator outside the set that this host knows.
	Power int64 `json:"power"`
	// VouchedBy is the name of the leader who vouched.
	VouchedBy string `json:"vouched_by,omitempty"`
}

// Identity is the host's own member.
type Identity struct {
	Person
	// Card is the one-line contact card that others pass to Invite.
	Card string `json:"card"`
	// ChainTag is the text to put in a validator's on-chain description.
	ChainTag string `json:"chain_tag"`
	// Address is where others can dial this host, and empty if it is hidden.
	Address string `json:"address,omitempty"`
}

// State is where the host stands in a group.
type State string

// The states. History stays readable after StateLeft and StateRemoved.
const (
	StateJoining State = "joining"
	StateMember  State = "member"
	StateLeft    State = "left"
	StateRemoved State = "removed"
)

// Role is what a member may do.
type Role string

// The roles. The root is also a leader, and a relay can neither read nor write.
const (
	RoleRoot   Role = "root"
	RoleLeader Role = "leader"
	RoleMember Role = "member"
	RoleRelay  Role = "relay"
)

// Group describes a group. Its name, or a unique prefix of its ID, picks it in calls.
type Group struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Notice      string `json:"notice,omitempty"`
	State       State  `json:"state"`
	Role        Role   `json:"role"`
	Members     int    `json:"members"`
	Online      int    `json:"online"`
	Messages    int    `json:"messages"`
	// Links counts this host's live links in the group's tree.
	Links int `json:"links"`
}

// Member is one row of a group's member list, and one node of its two trees.
type Member struct {
	Person
	Role   Role `json:"role"`
	Self   bool `json:"self"`
	Online bool `json:"online"`
	// Hidden members show no address.
	Hidden bool `json:"hidden"`
	// Inviter is the ID of the member's lasting parent, who may have left. The root has none.
	Inviter string `json:"inviter,omitempty"`
	// Parent is the ID of the member's temporary parent. It is empty for the
	// acting root and for those who are offline.
	Parent string `json:"parent,omitempty"`
	// Fallback marks a temporary parent that is not the inviter.
	Fallback bool `json:"fallback"`
}

// Invitation is an invitation that is neither accepted nor declined.
type Invitation struct {
	GroupID     string `json:"group_id"`
	Group       string `json:"group"`
	Description string `json:"description,omitempty"`
	From        Person `json:"from"`
	To          Person `json:"to"`
	Relay       bool   `json:"relay"`
	// Outgoing marks one that this host sent. Delivered says that this host
	// handed it to the contact; another member may have done so unseen.
	Outgoing  bool `json:"outgoing"`
	Delivered bool `json:"delivered"`
}

// MessageKind says what a line of history is.
type MessageKind string

// The kinds of message.
const (
	KindText     MessageKind = "text"
	KindRollCall MessageKind = "roll_call"
	KindAnswer   MessageKind = "answer"
)

// Message is a line of history. Text is as its author wrote it, so escape it
// before it reaches a terminal.
type Message struct {
	// ID is the same at every member. A unique prefix is not enough.
	ID string `json:"id"`
	// Cursor sorts as history does, when compared as a string.
	Cursor  string      `json:"cursor"`
	GroupID string      `json:"group_id"`
	Group   string      `json:"group"`
	Author  Person      `json:"author"`
	Own     bool        `json:"own"`
	Time    time.Time   `json:"time"` // by the author's clock
	Kind    MessageKind `json:"kind"`
	// Text is the message, the question, or an answer's note.
	Text   string `json:"text"`
	Urgent bool   `json:"urgent,omitempty"`
	// Height and BinaryHash belong to a roll call; RollCall and Ready to an answer.
	Height     int64  `json:"height,omitempty"`
	BinaryHash string `json:"binary_hash,omitempty"`
	RollCall   string `json:"roll_call,omitempty"`
	Ready      bool   `json:"ready,omitempty"`
	// Unreadable marks a message whose key has not come, or that does not decrypt.
	Unreadable bool `json:"unreadable,omitempty"`
}

// Page picks a part of history.
type Page struct {
	// Limit defaults to 50 and is at most MaxPage.
	Limit int `json:"limit,omitempty"`
	// Before gives the newest messages before a cursor, and After the oldest
	// after one ("0" is before all). With neither, the page is the newest.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
}

// Receipts says who has a message on disk. Relays and the author are left out.
type Receipts struct {
	Message  Message  `json:"message"`
	Received []Person `json:"received"`
	// Missing members lack the message, or could not be asked.
	Missing []Person `json:"missing"`
}

// Question opens a roll call.
type Question struct {
	Text       string `json:"text"`
	Height     int64  `json:"height,omitempty"`
	BinaryHash string `json:"binary_hash,omitempty"`
}

// Answer is a member's latest answer to a roll call.
type Answer struct {
	Member Person    `json:"member"`
	Ready  bool      `json:"ready"`
	Note   string    `json:"note,omitempty"`
	Time   time.Time `json:"time"`
}

// Power is voting power, split by how it is tied to chat keys.
type Power struct {
	Proven  int64 `json:"proven"`
	Vouched int64 `json:"vouched"`
}

// Validator is a validator that has not answered.
type Validator struct {
	Address string `json:"address"`
	Moniker string `json:"moniker,omitempty"`
	Power   int64  `json:"power"`
}

// RollCall is a question and its tally. Each validator counts once.
type RollCall struct {
	// Asked.ID is the roll call's id.
	Asked    Message  `json:"asked"`
	Answers  []Answer `json:"answers"`
	Ready    Power    `json:"ready"`
	NotReady Power    `json:"not_ready"`
	// Total is the power of the whole validator set, or 0 if the host knows none.
	Total int64 `json:"total"`
	// Needed is the least power that is more than two thirds of Total.
	Needed int64 `json:"needed"`
	// Missing are the members that have not answered, and MissingValidators the
	// validators, in the group or not, for which no one has.
	Missing           []Person    `json:"missing"`
	MissingValidators []Validator `json:"missing_validators"`
}

// Status sums up a host.
type Status struct {
	// Host is "node" or "standalone".
	Host        string   `json:"host"`
	Identity    Identity `json:"identity"`
	Groups      []Group  `json:"groups"`
	Invitations int      `json:"invitations"`
	// Peers counts the links that speak the chat's protocol.
	Peers int `json:"peers"`
	// Validators and TotalPower describe the validator set that the host knows.
	Validators int      `json:"validators"`
	TotalPower int64    `json:"total_power"`
	Counters   Counters `json:"counters"`
	// Warnings each name something that hurts the chat, and what to do.
	Warnings []string `json:"warnings"`
}

// Counters count from the host's start. Bytes are of frames, without the link's overhead.
type Counters struct {
	// Copies counts the messages received, and Fresh those that were new.
	Copies        uint64 `json:"copies"`
	Fresh         uint64 `json:"fresh"`
	BytesSent     uint64 `json:"bytes_sent"`
	BytesReceived uint64 `json:"bytes_received"`
	// Dropped counts frames lost to a full queue or a rate limit. Sync repairs them.
	Dropped uint64 `json:"dropped"`
	// Rejected counts frames that were malformed or forged.
	Rejected uint64 `json:"rejected"`
	// KnownIDs is the size of the expiring id set.
	KnownIDs int `json:"known_ids"`
}

// EventKind says what changed.
type EventKind string

// The kinds of event.
const (
	// EventMessage carries a new Message, which may sort before ones already seen.
	EventMessage EventKind = "message"
	// EventGroup says that members, presence, ties, the notice or the state changed.
	EventGroup EventKind = "group"
	// EventHistory says to read history again: messages were withdrawn or became
	// readable. With no GroupID, the watcher fell behind and missed events.
	EventHistory EventKind = "history"
	// EventInvitations says that the list of invitations changed.
	EventInvitations EventKind = "invitations"
)

// Event is one live update.
type Event struct {
	Kind    EventKind `json:"kind"`
	GroupID string    `json:"group_id,omitempty"`
	Message *Message  `json:"message,omitempty"`
}
