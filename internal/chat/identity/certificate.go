package identity

import (
	"errors"
	"fmt"

	"github.com/cometbft/cometbft/crypto"
	"github.com/cometbft/cometbft/crypto/encoding"
	cryptopb "github.com/cometbft/cometbft/proto/tendermint/crypto"

	pb "github.com/bloomhop/bloomhop/proto/bloomhop/groupchat/v1"
)

const certificatePrefix = "bloomhopcert1:"

// certified returns the bytes that a consensus key signs. A vote starts with
// its length, which is never 0, so these cannot pass for one.
func certified(key Key) []byte {
	return append([]byte("\x00bloomhop chat certificate v1"), key[:]...)
}

// Certify returns a one-line certificate that key speaks for consensusKey's validator.
func Certify(consensusKey crypto.PrivKey, key Key) (string, error) {
	public, err := encoding.PubKeyToProto(consensusKey.PubKey())
	if err != nil {
		return "", err
	}
	certificate := new(pb.Certificate)
	if certificate.ConsensusKey, err = public.Marshal(); err != nil {
		return "", err
	}
	if certificate.Signature, err = consensusKey.Sign(certified(key)); err != nil {
		return "", err
	}
	return encodeLine(certificatePrefix, certificate), nil
}

// ParseCertificate reads the one-line form.
func ParseCertificate(line string) (*pb.Certificate, error) {
	certificate := new(pb.Certificate)
	if err := decodeLine(certificatePrefix, line, certificate); err != nil {
		return nil, fmt.Errorf("not a certificate: %w", err)
	}
	return certificate, nil
}

// Certifier returns the address of the validator that certified key.
func Certifier(certificate *pb.Certificate, key Key) (crypto.Address, error) {
	var encoded cryptopb.PublicKey
	if err := encoded.Unmarshal(certificate.ConsensusKey); err != nil {
		return nil, fmt.Errorf("the certificate's consensus key: %w", err)
	}
	public, err := encoding.PubKeyFromProto(encoded)
	if err != nil {
		return nil, fmt.Errorf("the certificate's consensus key: %w", err)
	}
	if !public.VerifySignature(certified(key), certificate.Signature) {
		return nil, errors.New("the certificate is for another chat key: sign this host's own card")
	}
	return public.Address(), nil
}
