package settings

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/pflag"
)

const (
	// secretType marks a flag whose value no message may quote.
	secretType = "secret"
	// counterpartKey annotates each of a secret's two flags with the name of the other.
	counterpartKey = "counterpart"
	// maxFile is far above any secret or bundle of certificates.
	maxFile = 4 << 20
)

// hidden takes any text, since pflag quotes what a value refuses.
type hidden struct{ target *string }

func (h hidden) String() string { return "" }
func (h hidden) Type() string   { return secretType }

func (h hidden) Set(text string) error {
	*h.target = text
	return nil
}

// Hidden returns a value that is text, and is never shown. The caller checks it.
func Hidden(target *string) pflag.Value { return hidden{target} }

// Secret is a setting that is given as text, by --NAME, or as a file, by --NAME-file.
type Secret struct{ name, text, path string }

// AddSecret adds the two flags of a secret. Of the two, the one from the higher origin counts.
func AddSecret(flags *pflag.FlagSet, name, usage string) *Secret {
	s := &Secret{name: name}
	flags.Var(Hidden(&s.text), name, usage)
	flags.StringVar(&s.path, name+"-file", "", "`FILE` that holds --"+name)
	flags.Lookup(name).Annotations = map[string][]string{counterpartKey: {name + "-file"}}
	flags.Lookup(name + "-file").Annotations = map[string][]string{counterpartKey: {name}}
	return s
}

// Given reports whether the secret is set in either way.
func (s *Secret) Given() bool { return s.text != "" || s.path != "" }

// Read returns the secret, or "" where none is given. A file is read anew each time.
func (s *Secret) Read() (string, error) {
	if s.path == "" {
		return s.text, nil
	}
	if s.text != "" {
		return "", fmt.Errorf("--%s and --%[1]s-file are both given; keep one", s.name)
	}
	content, err := ReadFile(s.name+"-file", s.path)
	if err != nil {
		return "", err
	}
	secret := strings.Trim(string(content), "\r\n")
	if secret == "" || strings.ContainsAny(secret, "\r\n\x00") {
		return "", fmt.Errorf("--%s-file: %s must hold the secret alone, as one line of UTF-8", s.name, s.path)
	}
	return secret, nil
}

// ReadFile returns the small file that a flag names, without a byte-order mark.
func ReadFile(flag, path string) ([]byte, error) {
	if strings.Contains(path, "-----BEGIN") {
		return nil, fmt.Errorf("--%s takes the name of a file, not its content", flag)
	}
	file, err := os.Open(path) //nolint:gosec // the user names the file
	if err != nil {
		return nil, fmt.Errorf("reading --%s: %w", flag, err)
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxFile+1))
	if err != nil {
		return nil, fmt.Errorf("reading --%s: %w", flag, err)
	}
	if len(content) > maxFile {
		return nil, fmt.Errorf("--%s: %s is larger than %d MiB; name the right file", flag, path, maxFile>>20)
	}
	return []byte(strings.TrimPrefix(string(content), "\ufeff")), nil
}

var (
	afterMisspeltFlag = regexp.MustCompile(`(?s)( -[^ =]*=|unknown flag: \S+ ).*`)
	beforeHost        = regexp.MustCompile(`(?s)".*:.*@`)
)

// Discreet returns an error in a setting without what it may quote of a secret: the value after a misspelt
// flag, and a login before an address.
func Discreet(err error) error {
	text := afterMisspeltFlag.ReplaceAllString(err.Error(), "$1...")
	return errors.New(beforeHost.ReplaceAllString(text, `"...@`))
}
