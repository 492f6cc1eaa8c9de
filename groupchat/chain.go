package groupchat

import "context"

// Chain supplies what CometBFT does not know of its validators: their on-chain
// descriptions. A member whose chain tag stands in one speaks for that validator.
type Chain interface {
	// Validators returns the active set. The host calls it from its own
	// goroutine every few seconds, and keeps the last good answer on disk, so an
	// error at start or during a halt does no harm.
	Validators(ctx context.Context) ([]Validator, error)
}

// Validator is one validator of the active set.
type Validator struct {
	// Address is the 20-byte consensus address.
	Address []byte
	Moniker string
	// Description is text that only the validator's operator can set.
	Description string
	// Power is the consensus voting power.
	Power int64
}
