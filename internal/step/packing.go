package step

import "github.com/weirstream/weir/internal/record"

// Packing says what a step leaves out of the rows of one input, in its shuffle and in its state. The zero value keeps all.
//
// A retraction must pack to the bytes of its insertion, so a Packing changes only when the step is rebuilt.
type Packing struct {
	// Fields, unless it is nil, lists the only fields that are kept, by name.
	Fields []*record.Field
	// Topic, unless it is empty, is a topic whose name is not spelled out.
	Topic string
	// Anonymous says that nothing can read the rows' topics or headers.
	Anonymous bool
}

// FieldNames returns the names of Fields. It is nil where that is.
func (p Packing) FieldNames() []string {
	if p.Fields == nil {
		return nil
	}
	names := make([]string, len(p.Fields))
	for i, f := range p.Fields {
		names[i] = f.Name
	}
	return names
}

func (p *Packing) pack(dst []byte, r *record.Record) []byte {
	topic := r.Topic
	headers := r.Headers
	switch {
	case p.Anonymous:
		r.Topic = r.Origin // which takes no room
		r.Headers = nil
	case topic == p.Topic && topic != "" && topic != r.Origin:
		r.Topic = record.UsualTopic
	}
	if p.Fields != nil && r.IsObject() {
		dst = r.PackOnly(dst, p.Fields)
	} else {
		dst = r.Pack(dst)
	}
	r.Topic = topic
	r.Headers = headers
	return dst
}
