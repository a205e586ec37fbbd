package expr

import (
	"crypto/pbkdf2"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	// digestRounds makes each guess at a weak secret cost as much as a check of a password: tens of milliseconds.
	digestRounds = 200_000
	digestBytes  = 12
	// maxSecrets bounds the time that the digests of one file take.
	maxSecrets = 100
)

// Secrets holds the secrets of one topology: the values of secret("NAME"), and keys that are written out in the file.
//
// The canonical spelling of an expression has a digest in place of each, so that the spelling can be stored and
// printed, and still changes when a secret does. The digest depends on the value and not on where it came from.
type Secrets struct {
	// Salt keeps one value from having the same digest in two topologies.
	Salt string
	// Read returns the value of secret(name), or why there is none.
	Read func(name string) (string, error)

	known   []secret
	missing []error
}

type secret struct {
	value    string
	name     string // empty for a key that is written out
	spelling string
}

func formatSecret(name string) string { return "secret(" + quote(name) + ")" }

// spelling returns what stands for value in the canonical spelling.
func (s *Secrets) spelling(name, value string) (string, error) {
	i := slices.IndexFunc(s.known, func(known secret) bool { return known.value == value })
	if i >= 0 {
		return s.known[i].spelling, nil
	}
	if len(s.known) == maxSecrets {
		return "", fmt.Errorf("the file has more than %d secrets and keys; look keys up in a table instead", maxSecrets)
	}
	digest, err := pbkdf2.Key(sha256.New, value, []byte("weir secret of "+s.Salt), digestRounds, digestBytes)
	if err != nil {
		return "", fmt.Errorf("taking the digest of a secret: %w", err)
	}
	spelling := formatSecret(fmt.Sprintf("digest:%x", digest))
	s.known = append(s.known, secret{value: value, name: name, spelling: spelling})
	return spelling, nil
}

// read returns a secret's value. It notes a failure for Missing.
func (s *Secrets) read(name string) (value string, err error) {
	err = errors.New("no secrets are available")
	if s.Read != nil {
		value, err = s.Read(name)
	}
	if err != nil {
		err = fmt.Errorf("%s has no value: %w", formatSecret(clip(name, 200)), err)
		s.missing = append(s.missing, err)
	}
	return value, err
}

// Missing has an error for each use of a secret that could not be read. Such an expression can be checked and planned,
// but fails when it is evaluated.
func (s *Secrets) Missing() []error { return s.missing }

// Named returns a canonical spelling with the names of secrets in place of their digests, for people to read.
func (s *Secrets) Named(spelling string) string {
	for _, known := range s.known {
		shown := `"***"`
		if known.name != "" {
			shown = formatSecret(known.name)
		}
		spelling = strings.ReplaceAll(spelling, known.spelling, shown)
	}
	return spelling
}

// Revealed returns a canonical spelling with the secrets written out, as releases before secret() spelled their keys.
// It serves to recognise what those releases stored, and must itself never be stored or printed.
func (s *Secrets) Revealed(spelling string) string {
	for _, known := range s.known {
		spelling = strings.ReplaceAll(spelling, known.spelling, quote(known.value))
	}
	return spelling
}
