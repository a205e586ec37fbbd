// Package codecs holds the table of formats. To add one, implement format.Codec and list it here; CONTRIBUTING.md has
// the rest. The package is unrelated to internal/codec, which reads weir's own stored formats.
package codecs

import (
	"strings"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/format/avro"
)

// all has a row for each format, in the order that messages and the JSON Schema list them.
var all = []format.Codec{
	format.JSON,
	format.Text,
	avro.Codec,
}

// Names returns the name of every format.
func Names() (names []string) {
	for _, codec := range all {
		names = append(names, codec.String())
	}
	return names
}

// Named returns the format of that name, or nil.
func Named(name string) format.Codec {
	for _, codec := range all {
		if codec.String() == name {
			return codec
		}
	}
	return nil
}

// WithSchemas returns the formats that have schemas.
func WithSchemas() (found []format.SchemaCodec) {
	for _, codec := range all {
		if codec, ok := codec.(format.SchemaCodec); ok {
			found = append(found, codec)
		}
	}
	return found
}

// OfSchemaType returns the format for a registry's schemaType, or nil.
func OfSchemaType(schemaType string) format.SchemaCodec {
	for _, codec := range WithSchemas() {
		if strings.EqualFold(codec.Title(), schemaType) {
			return codec
		}
	}
	return nil
}

// SchemaFormats returns the formats that have schemas, for a message: as prose, and as a topology file names them.
func SchemaFormats() (titles, names string) {
	var allTitles, allNames []string
	for _, codec := range WithSchemas() {
		allTitles = append(allTitles, codec.Title())
		allNames = append(allNames, codec.String())
	}
	return strings.Join(allTitles, " or "), strings.Join(allNames, " or ")
}
