package input

import (
	"bufio"
	"bytes"
	"compress/flate"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/snappy"

	"github.com/weirstream/weir/internal/format/avro"
)

const (
	containerMagic = "Obj\x01"
	// Limits on one block. Its bytes do not bound its records, which can take up none.
	maxBlockBytes   = 64 << 20
	maxBlockRecords = 1_000_000
)

var (
	errCutShort   = errors.New("the file is cut short")
	errLargeBlock = fmt.Errorf("the block has more than the limit of %d bytes", maxBlockBytes)
)

// container reads an Avro object container file, and keeps each record's bytes. goavro's reader gives only decoded
// values, which lose the order of maps, and it panics on a decimal that has no scale.
type container struct {
	r      *bufio.Reader
	err    error // the first, after which nothing more is read
	schema *avro.Schema
	codec  string
	marker []byte
}

func isContainer(r *bufio.Reader) bool {
	start, _ := r.Peek(len(containerMagic)) // the next read meets the same error
	return string(start) == containerMagic
}

func (l *Loader) loadContainer(r *bufio.Reader, source *Source) (count int, _ error) {
	c := &container{r: r, codec: "null"}
	if err := c.readHeader(); err != nil {
		return 0, fmt.Errorf("reading the header of the Avro container: %w", err)
	}
	encode, err := source.Producer.Written(c.schema)
	if err != nil {
		return 0, err
	}
	err = c.each(func(body []byte) error {
		value, err := encode(body)
		if err == nil {
			l.Write(l.nextRecord(source, value))
			count++
		}
		return err
	})
	if err != nil {
		return count, fmt.Errorf("record %d of the Avro container: %w", count+1, err)
	}
	return count, nil
}

func (c *container) fail(err error) {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errCutShort
	}
	if c.err == nil {
		c.err = err
	}
}

// number reads one from least to most, and is 0 after an error.
func (c *container) number(least, most int64) int64 {
	if c.err != nil {
		return 0
	}
	n, err := binary.ReadVarint(c.r)
	if err == nil && (n < least || n > most) {
		err = fmt.Errorf("a count or a size is %d, where the limit is %d", n, most)
	}
	c.fail(err)
	if err != nil {
		return 0
	}
	return n
}

// bytes allocates as they arrive, and not by what a size claims.
func (c *container) bytes(n int64) []byte {
	var b bytes.Buffer
	if c.err == nil {
		_, err := io.CopyN(&b, c.r, n)
		c.fail(err)
	}
	return b.Bytes()
}

func (c *container) sized() []byte { return c.bytes(c.number(0, maxBlockBytes)) }

func (c *container) readHeader() (err error) {
	const maxEntries, markerBytes = 1 << 16, 16
	var schema []byte
	c.bytes(int64(len(containerMagic)))
	for n := c.number(-maxEntries, maxEntries); n != 0; n = c.number(-maxEntries, maxEntries) {
		if n < 0 { // the size of the entries follows
			n = -n
			c.number(0, maxBlockBytes)
		}
		for range n {
			switch name, value := c.sized(), c.sized(); string(name) {
			case "avro.schema":
				schema = value
			case "avro.codec":
				c.codec = string(value)
			}
		}
	}
	c.marker = c.bytes(markerBytes)
	switch {
	case c.err != nil:
		return c.err
	case c.codec != "null" && c.codec != "deflate" && c.codec != "snappy":
		return fmt.Errorf("it is compressed with %.40q; write it with deflate, snappy or no codec", c.codec)
	case len(schema) == 0 || len(schema) > maxSchemaBytes:
		return fmt.Errorf("its schema has %d bytes, and needs 1 to %d", len(schema), maxSchemaBytes)
	}
	c.schema, err = avro.Parse(string(schema))
	return err
}

func (c *container) each(visit func(body []byte) error) error {
	reading, err := avro.Resolve(c.schema, nil, false)
	if err != nil {
		return err
	}
	for decoder := reading.NewDecoder(nil); ; {
		if _, err := c.r.Peek(1); errors.Is(err, io.EOF) {
			return nil
		}
		records := c.number(0, maxBlockRecords)
		block, err := c.block()
		if err != nil {
			return err
		}
		for range records {
			n, err := decoder.Length(block)
			if err != nil {
				return err
			}
			if err := visit(block[:n]); err != nil {
				return err
			}
			block = block[n:]
		}
		if len(block) > 0 {
			return fmt.Errorf("the block has %d bytes after its last record", len(block))
		}
	}
}

func (c *container) block() ([]byte, error) {
	switch stored, marker := c.sized(), c.bytes(int64(len(c.marker))); {
	case c.err != nil:
		return nil, c.err
	case !bytes.Equal(marker, c.marker):
		return nil, errors.New("the block does not end with the file's marker, so the file is damaged")
	case c.codec == "deflate":
		return inflate(stored)
	case c.codec == "snappy":
		return unsnap(stored)
	default:
		return stored, nil
	}
}

func inflate(stored []byte) ([]byte, error) {
	block, err := io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(stored)), maxBlockBytes+1))
	if err != nil {
		return nil, fmt.Errorf("decompressing the block: %w", err)
	}
	if len(block) > maxBlockBytes {
		return nil, errLargeBlock
	}
	return block, nil
}

func unsnap(stored []byte) ([]byte, error) {
	end := max(len(stored)-crc32.Size, 0)
	if n, err := snappy.DecodedLen(stored[:end]); err == nil && n > maxBlockBytes {
		return nil, errLargeBlock
	}
	block, err := snappy.Decode(nil, stored[:end])
	if err != nil {
		return nil, fmt.Errorf("decompressing the block: %w", err)
	}
	if crc32.ChecksumIEEE(block) != binary.BigEndian.Uint32(stored[end:]) {
		return nil, errors.New("the block's checksum is wrong, so the file is damaged")
	}
	return block, nil
}
