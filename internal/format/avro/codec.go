package avro

import (
	"fmt"

	"github.com/weirstream/weir/internal/format"
)

// Codec is Avro, with or without Confluent's framing.
var Codec format.SchemaCodec = codec{}

type codec struct{}

func (codec) String() string { return "avro" }

func (codec) Title() string { return "Avro" }

func (codec) Structured() bool { return true }

func (codec) ParseSchema(text string, references ...string) (format.Schema, error) {
	schema, err := Parse(text, references...)
	if err != nil {
		return nil, err
	}
	return schema, nil
}

func (codec) CheckReader(writer, reader format.Schema) error {
	_, err := Resolve(writer.(*Schema), reader.(*Schema), false)
	return err
}

// Codec implements format.Schema.
func (*Schema) Codec() format.SchemaCodec { return Codec }

// fromRegistry refuses a registry's schema that is of another format.
func fromRegistry(id int32, schema format.Schema) (*Schema, error) {
	own, ok := schema.(*Schema)
	if !ok {
		return nil, fmt.Errorf("the schema with id %d is %s, not Avro", id, schema.Codec().Title())
	}
	return own, nil
}
