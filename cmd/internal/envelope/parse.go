// Package envelope reads and writes a Kafka record as one line of JSON. It does no I/O and imports no other package
// of weir.
package envelope

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/record"
)

// NoPartition is the partition of an envelope that names none.
const NoPartition = -1

// maxTimestamp is in the year 2262, the last that the Kafka client can count in nanoseconds.
const maxTimestamp = math.MaxInt64 / int64(time.Millisecond)

// Envelope is a record as a line describes it. Its Timestamp is zero where the line gives none.
type Envelope struct {
	kgo.Record
	// Quoted says that Value is a JSON string, quotes included, that was given as value and not as raw.
	Quoted bool
	// ExactKey and ExactValue say that bytes were given, which are not to be encoded for their topic.
	ExactKey, ExactValue bool
	// QuotedKey says that Key is the content of a JSON string.
	QuotedKey bool
}

// Text returns the value for a topic that holds plain text, where a JSON string stands for its content.
func (e *Envelope) Text() []byte {
	if e.Quoted {
		return content(e.Value)
	}
	return e.Value
}

// Parse reads one envelope. The result shares no memory with line.
func Parse(line []byte) (*Envelope, error) {
	if !utf8.Valid(line) {
		return nil, errors.New("the line is not valid UTF-8; convert the file, or give such bytes as \"raw_base64\"")
	}
	if !json.Valid(line) {
		cause := json.Unmarshal(line, new(json.RawMessage))
		return nil, fmt.Errorf(`the line is not valid JSON (%w); write each envelope on one line, and give a broken value as "raw"`, cause)
	}
	object := bytes.Clone(bytes.TrimSpace(line))
	if object[0] != '{' {
		return nil, errors.New(`an envelope is an object, such as {"topic": "t", "value": {"a": 1}}`)
	}
	e := &Envelope{Record: kgo.Record{Partition: NoPartition}}
	seen := make([]string, 0, 8)
	err := eachMember(object, func(name string, value []byte) error {
		if slices.Contains(seen, name) {
			return fmt.Errorf("%q is given twice; keep one", name)
		}
		seen = append(seen, name)
		return e.set(name, value)
	})
	switch {
	case err != nil:
		return nil, err
	case !slices.Contains(seen, "topic"):
		return nil, errors.New(`the envelope has no "topic"; add the one that the record belongs in`)
	case slices.Contains(seen, "value") && slices.Contains(seen, "raw"):
		return nil, errors.New(`both "value" and "raw" are given; keep "value" for JSON, or "raw" for exact bytes`)
	case slices.Contains(seen, "value") && e.ExactValue:
		return nil, errors.New(`both "value" and "raw_base64" are given; keep "value" for JSON, or "raw_base64" for exact bytes`)
	}
	return e, nil
}

func (e *Envelope) set(name string, value []byte) error {
	switch name {
	case "topic":
		if !isString(value) {
			return errors.New(`"topic" must be text in quotes`)
		}
		e.Topic = string(content(value))
	case "key":
		if !e.ExactKey { // a printed envelope has both, and can be loaded again
			e.Key = content(value)
			e.QuotedKey = isString(value)
		}
	case "key_base64":
		e.ExactKey = true
		return fromBase64(&e.Key, name, value)
	case "raw_base64":
		e.ExactValue = true
		return fromBase64(&e.Value, name, value)
	case "value":
		if !isNull(value) {
			e.Value = value
			e.Quoted = isString(value)
		}
	case "raw":
		if !isString(value) {
			return errors.New(`"raw" must be text in quotes; give JSON, or null for a tombstone, as "value"`)
		}
		if !e.ExactValue {
			e.Value = content(value)
			e.ExactValue = true
		}
	case "partition":
		if n, ok := wholeNumber(value, math.MaxInt32); ok {
			e.Partition = int32(n)
		} else if !isNull(value) {
			return errors.New(`"partition" must be a whole number, counted from 0`)
		}
	case "timestamp":
		return e.setTimestamp(value)
	case "headers":
		return e.setHeaders(value)
	default:
		return fmt.Errorf(`unknown key %.40q; an envelope has topic, partition, key, value or raw, timestamp and headers (load bare values with --input)`, name)
	}
	return nil
}

func (e *Envelope) setTimestamp(value []byte) error {
	if isNull(value) {
		return nil
	}
	ms, err := record.KafkaTimestamp(string(content(value)))
	if err != nil || ms < 0 || ms > maxTimestamp {
		return errors.New(`"timestamp" must be a time from 1970 to 2262, such as 1700000000000 or "2024-01-15T08:00:00Z"`)
	}
	e.Timestamp = time.UnixMilli(ms)
	return nil
}

func fromBase64(into *[]byte, name string, value []byte) (err error) {
	*into, err = base64.StdEncoding.AppendDecode([]byte{}, content(value))
	if err != nil || !isString(value) {
		return fmt.Errorf(`%q must be padded standard Base64 in quotes, such as "AAAAAAE="`, name)
	}
	return nil
}

func (e *Envelope) setHeaders(object []byte) error {
	if isNull(object) {
		return nil
	}
	if object[0] != '{' {
		return errors.New(`"headers" must be an object, such as {"name": "text"}`)
	}
	return eachMember(object, func(name string, value []byte) error {
		e.Headers = append(e.Headers, kgo.RecordHeader{Key: name, Value: content(value)})
		return nil
	})
}

func wholeNumber(value []byte, most int64) (int64, bool) {
	n, err := strconv.ParseInt(string(value), 10, 64)
	return n, err == nil && n >= 0 && n <= most
}
