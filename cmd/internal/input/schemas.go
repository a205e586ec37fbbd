package input

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/format/avro"
)

const maxSchemaBytes = 1 << 20

// Schemas holds Avro schemas by the topic, or the name of the source, that they were given for.
type Schemas map[string]format.Schema

// Add reads a schema, given as TOPIC=FILE.
func (s Schemas) Add(text string) error {
	topic, path, _ := strings.Cut(text, "=")
	if topic == "" || path == "" {
		return errors.New("use TOPIC=FILE")
	}
	if s[topic] != nil {
		return fmt.Errorf("topic %s is given twice; keep one", topic)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxSchemaBytes+1))
	if err != nil {
		return err
	}
	if len(content) > maxSchemaBytes {
		return fmt.Errorf("a schema file may have %d bytes", maxSchemaBytes)
	}
	s[topic], err = avro.Codec.ParseSchema(strings.TrimPrefix(string(content), byteOrderMark))
	return err
}
