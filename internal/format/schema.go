package format

import "github.com/weirstream/weir/internal/record"

// SchemaCodec is a Codec whose data can be read and written only with a schema, from a file or a registry.
type SchemaCodec interface {
	Codec
	// Title returns the format's name in prose, as in "Avro". In capitals it is the registry's schemaType.
	Title() string
	// ParseSchema returns the schema in text, which may use the types that references define.
	ParseSchema(text string, references ...string) (Schema, error)
	// CheckReader returns why data that was written with one schema cannot be read with another, or nil.
	CheckReader(writer, reader Schema) error
	// InferSchema returns the text of a schema under which v reads back as it is. It is for test input.
	InferSchema(v record.Value, a *record.Arena) string
}

// HasSchemas reports whether c is a SchemaCodec.
func HasSchemas(c Codec) bool {
	_, has := c.(SchemaCodec)
	return has
}

// Schema is a parsed schema. It never changes, and can be compared with ==.
type Schema interface {
	Codec() SchemaCodec
	// Text returns the schema in a form that refers to no other.
	Text() string
	// Fields returns the fields of the schema's values, or false unless it names all of them.
	Fields() ([]Field, bool)
	// Required returns the fields without which no value fits.
	Required() []string
	// Takes reports whether some value of one of kinds can be written to a field. It is true of an unknown field.
	Takes(name string, kinds []record.Kind) bool
	// AppendFramed appends a valid encoding that has no frame, in the form that it has with the frame for id.
	AppendFramed(dst []byte, id int32, encoded []byte) []byte
}

// Field describes a field that a schema declares.
type Field struct {
	Name string
	// Kinds has each kind that the field can give, with or without Debezium's types. The text that stands for a
	// float's NaN or infinity is left out.
	Kinds []record.Kind
	// Fields is nil unless the schema names all fields of every object that the field can give, and none encloses it.
	Fields []Field
}
