package topology

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"unicode/utf8"
)

const maxSecretBytes = 64 << 10

// secretsBeside returns the reader of secret(name) for the topology at that path. A name with a slash is a file. Any
// other is a variable, or failing that the variable NAME_FILE names a file.
func secretsBeside(topology string) func(name string) (string, error) {
	return func(name string) (string, error) {
		if strings.Contains(name, "/") {
			return secretInFile(beside(topology)(name))
		}
		value := os.Getenv(name)
		if value != "" {
			return checkedSecret(value)
		}
		path := os.Getenv(name + "_FILE")
		if path == "" {
			return "", fmt.Errorf("set the variable %.200s, or name a file in %.200[1]s_FILE", name)
		}
		return secretInFile(beside(".")(path))
	}
}

// secretInFile leaves out the byte-order mark and the line end that editors add.
func secretInFile(content []byte, err error) (string, error) {
	if err != nil {
		return "", fmt.Errorf("reading its file: %w", err)
	}
	return checkedSecret(strings.TrimRight(strings.TrimPrefix(string(content), "\ufeff"), "\r\n"))
}

func checkedSecret(value string) (string, error) {
	switch {
	case value == "":
		return "", errors.New("its file is empty; put the secret there")
	case len(value) > maxSecretBytes || !utf8.ValidString(value):
		return "", fmt.Errorf("a secret is UTF-8 text of at most %d bytes; give other bytes in hexadecimal or Base64", maxSecretBytes)
	}
	return value, nil
}
