package digest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/cespare/xxhash/v2"
)

// AddJSON adds a row given as a JSON object with no object or list inside. The standard library judges its syntax;
// decoding by it too would take longer than the race that is being checked.
func (d *Digest) AddJSON(object []byte) error {
	rest := skipSpace(object)
	if !json.Valid(object) || rest[0] != '{' {
		return fmt.Errorf("the result %.200q is not a JSON object", object)
	}
	var row Field
	for rest = skipSpace(rest[1:]); rest[0] != '}'; {
		var name uint64
		name, rest = cutString(rest)
		rest = skipSpace(skipSpace(rest)[1:])
		if rest[0] == '{' || rest[0] == '[' {
			return fmt.Errorf("the result %.200q is not flat", object)
		}
		var f Field
		f, rest = cutValue(name, rest)
		row += f
		rest = skipSpace(rest)
		if rest[0] == ',' {
			rest = skipSpace(rest[1:])
		}
	}
	d.Add(row)
	return nil
}

// The functions below are given only valid JSON, within an object, so they always find an end.

func skipSpace(b []byte) []byte {
	for len(b) > 0 && b[0] <= ' ' {
		b = b[1:]
	}
	return b
}

func cutString(b []byte) (hash uint64, rest []byte) {
	end := 1 + bytes.IndexByte(b[1:], '"')
	if bytes.IndexByte(b[:end], '\\') < 0 {
		return xxhash.Sum64(b[1:end]), b[end+1:]
	}
	var text string
	decoder := json.NewDecoder(bytes.NewReader(b))
	_ = decoder.Decode(&text) // a valid string always decodes
	return xxhash.Sum64String(text), b[decoder.InputOffset():]
}

func cutValue(name uint64, b []byte) (Field, []byte) {
	if b[0] == '"' {
		text, rest := cutString(b)
		return field(name, typeText, text), rest
	}
	end := 0
	whole := true
	for ; b[end] > ' ' && b[end] != ',' && b[end] != '}'; end++ {
		whole = whole && b[end] != '.'
	}
	word := b[:end]
	rest := b[end:]
	if whole {
		if n, err := strconv.ParseInt(string(word), 10, 64); err == nil {
			return field(name, typeInt, uint64(n)), rest
		}
	}
	if f, err := strconv.ParseFloat(string(word), 64); err == nil {
		return float(name, f), rest
	}
	return field(name, typeWord, xxhash.Sum64(word)), rest
}
