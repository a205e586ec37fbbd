package yaml

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/format/codecs"
	"github.com/weirstream/weir/internal/spec"
	"github.com/weirstream/weir/topology/internal/check"
)

// MaxSchemaBytes bounds a schema file.
const MaxSchemaBytes = 1 << 20

var (
	unwrappers = []string{"debezium"}
	framings   = []string{"confluent", "none"}
)

type schemaPath struct {
	path  string
	codec format.SchemaCodec
}

type schemaFile struct {
	schema format.Schema
	fault  string
}

// readSchema returns the schema in the file that n names, or nil where n is absent or wrong.
func (p *parser) readSchema(n spec.Node, codec format.SchemaCodec) format.Schema {
	path, ok := spec.ReadScalar(n, "the path of an "+codec.Title()+" schema file, from this file's folder")
	if !ok {
		return nil
	}
	if strings.HasPrefix(strings.TrimSpace(path), "{") {
		n.Errorf("this is a schema, where the path of one is wanted; put it in a file, and name that")
		return nil
	}
	file, read := p.schemas[schemaPath{path, codec}]
	if !read {
		file = p.loadSchema(path, codec)
		p.schemas[schemaPath{path, codec}] = file
	}
	if file.schema == nil {
		n.Errorf("the schema file %q %s", path, file.fault)
	}
	return file.schema
}

func (p *parser) loadSchema(path string, codec format.SchemaCodec) schemaFile {
	text, err := p.ReadFile(path)
	switch {
	case err != nil:
		return schemaFile{fault: "cannot be read: " + err.Error() + "; give its path from this file's folder"}
	case len(text) > MaxSchemaBytes:
		return schemaFile{fault: "is larger than the limit of 1 MiB; name a file that holds only a schema"}
	}
	schema, err := codec.ParseSchema(string(bytes.TrimPrefix(text, []byte("\ufeff"))))
	if err != nil {
		return schemaFile{fault: "is no valid " + codec.Title() + " schema: " + strings.Join(strings.Fields(err.Error()), " ")}
	}
	return schemaFile{schema: schema}
}

// readCodec reads the format of keys or values. It gives JSON for one that is wrong.
func readCodec(m spec.Mapping, part format.Part) (_ format.Codec, ok bool) {
	name, ok := spec.ReadEnum(m.Get(string(part)+"format"), codecs.Names()...)
	if !ok {
		return format.JSON, false
	}
	return codecs.Named(name), true
}

// refuseSchemaOptions reports those of some options that are written although the format has no schemas.
func refuseSchemaOptions(m spec.Mapping, part format.Part, codec format.Codec, options ...string) {
	titles, names := codecs.SchemaFormats()
	for _, option := range options {
		if key := string(part) + option; m.Has(key) {
			m.Key(key).Errorf("`%s` is for %s, and %sformat is %s; set %[3]sformat: %[5]s, or remove it", key, titles, part, codec, names)
		}
	}
}

// readSourcePart reads how a source's keys or values are decoded.
func (p *parser) readSourcePart(m spec.Mapping, part format.Part) format.Input {
	codec, ok := readCodec(m, part)
	in := format.Input{Codec: codec}
	withSchemas, hasSchemas := codec.(format.SchemaCodec)
	if !hasSchemas {
		if ok {
			refuseSchemaOptions(m, part, codec, "schema", "reader_schema")
		}
		return in
	}
	prefix := string(part)
	in.Schema = p.readSchema(m.Get(prefix+"schema"), withSchemas)
	in.Reader = p.readSchema(m.Get(prefix+"reader_schema"), withSchemas)
	if in.Schema != nil && in.Reader != nil {
		if err := withSchemas.CheckReader(in.Schema, in.Reader); err != nil {
			m.Get(prefix+"reader_schema").Errorf("what `%sschema` writes cannot be read with this schema: %v", prefix, err)
		}
	}
	return in
}

// readEncoding reads the keys of a source that say how its messages become records.
func (p *parser) readEncoding(pt *check.Part, m spec.Mapping) {
	s := pt.Source
	s.Values = p.readSourcePart(m, format.Values)
	s.Keys = p.readSourcePart(m, format.Keys)
	_, s.Debezium = spec.ReadEnum(m.Get("unwrap"), unwrappers...)
	s.AsEvents, _ = spec.ReadBool(m.Get("as_events"))
	if s.Debezium && !s.Values.Codec.Structured() {
		m.Key("unwrap").Errorf("text has no change event to unwrap; set format: json or avro, or remove `unwrap`")
	}
	if !pt.Unknown {
		pt.Schema = cmp.Or(s.Values.Reader, s.Values.Schema)
		pt.Wrapped = m.Has("unwrap")
	}
}

// readSinkPart reads how a sink's keys or values are written. It follows the sink's topic.
func (p *parser) readSinkPart(pt *check.Part, m spec.Mapping, part format.Part) (_ format.Output, formatIsKnown bool) {
	codec, ok := readCodec(m, part)
	out := format.Output{Codec: codec}
	withSchemas, hasSchemas := codec.(format.SchemaCodec)
	if !hasSchemas {
		if ok {
			refuseSchemaOptions(m, part, codec, "schema", "subject")
		}
		return out, ok
	}
	prefix := string(part)
	out.Schema = p.readSchema(m.Get(prefix+"schema"), withSchemas)
	framing, _ := spec.ReadEnum(m.Get("framing"), framings...)
	switch subject := prefix + "subject"; {
	case framing == "none" && m.Has(subject):
		m.Key(subject).Errorf("with framing: none there is no registry, and so no subject; remove one of the two")
	case framing == "none" && !m.Has(prefix+"schema") && m.Sound:
		m.Get("framing").Errorf("with framing: none there is no registry to take a schema from; add %sschema: FILE", prefix)
	case framing == "none":
	case m.Has(subject):
		var ok bool
		out.Subject, ok = p.expand(m.Get(subject))
		if ok && strings.Trim(out.Subject, ". ") == "" {
			m.Get(subject).Errorf("%q cannot name a subject; write one such as %s-value", out.Subject, pt.Sink.Topic)
		}
	case part == format.Keys:
		out.Subject = pt.Sink.Topic + "-key"
	default:
		out.Subject = pt.Sink.Topic + "-value"
	}
	return out, true
}

// readSinkEncoding reads the keys of a sink that say how its records become messages.
func (p *parser) readSinkEncoding(pt *check.Part, m spec.Mapping) {
	s := pt.Sink
	var knowsValues, knowsKeys bool
	s.Values, knowsValues = p.readSinkPart(pt, m, format.Values)
	s.Keys, knowsKeys = p.readSinkPart(pt, m, format.Keys)
	pt.BodyAt = m.Get("schema").At()
	if knowsValues && knowsKeys && m.Has("framing") && !format.HasSchemas(s.Values.Codec) && !format.HasSchemas(s.Keys.Codec) {
		titles, names := codecs.SchemaFormats()
		m.Key("framing").Errorf("`framing` is for %s; set format: %s, or remove it", titles, names)
	}
}
