package record

import "encoding/binary"

// A packed record is how a whole record crosses a shuffle and lies in state, so these bytes never change: the flags,
// the time, how far behind it the watermark is, origin, topic, partition, offset, place, the key, the group, the
// headers, and then the body. A body that is an object is its tag and its typed JSON, with no length, so that it can be
// rendered in place; any other is a stored value.
//
// The flags are a varint. Version 1 had only those of its first byte, and so a record that needs no later one is still
// packed as it was then.
const (
	packedTombstone = 1 << iota
	packedResult
	packedWatermark
	packedTopic // it differs from the origin
	packedRawKey
	packedKey // it is not simply the raw key as text
	packedGroup
	packedNanos       // they follow the time
	packedSinceNewest // it follows those, in a record that is behind its watermark and so may be late
	packedFlags       = packedSinceNewest<<1 - 1
)

// UsualTopic can be packed in place of a topic that the Unpacker will be told. Kafka allows no topic of this name.
const UsualTopic = "."

// continuation is the bit of a varint's byte which says that another follows.
const continuation = 0x80

// Pack appends r as it now is, with all its Meta, for an Unpacker. It does not use the Arena.
func (r *Record) Pack(dst []byte) []byte {
	dst = r.packMeta(dst)
	switch {
	case r.Tombstone:
		return AppendValue(dst, Value{})
	case r.edited():
		return r.appendEdited(append(dst, byte(Object)), true)
	case r.Decoded().kind == Object:
		return append(append(dst, byte(Object)), r.Body.text...)
	}
	return AppendValue(dst, r.Body)
}

// PackOnly is Pack with a body of just those fields of keep that are not null, taken from their columns. A tombstone
// stays one.
func (r *Record) PackOnly(dst []byte, keep []*Field) []byte {
	if r.Tombstone {
		return r.Pack(dst)
	}
	dst = append(r.packMeta(dst), byte(Object), '{')
	for _, f := range keep {
		if v := r.Columns[f.Column]; !v.IsNull() {
			dst = append(v.AppendTyped(append(dst, f.label...)), ',')
		}
	}
	return closeObject(dst)
}

// PackOnlyBound returns a length that PackOnly does not exceed, in much less time than that takes.
func (r *Record) PackOnlyBound(keep []*Field) int {
	const escaped, framing = 6, 64 // the most for one byte of text, and around a value or in place of one
	size := 4*framing + len(r.Origin) + len(r.Topic) + len(r.Place) + len(r.RawKey) + len(r.Key.text) + len(r.Group.text)
	for _, h := range r.Headers {
		size += framing + len(h.Name) + len(h.Value)
	}
	for _, f := range keep {
		size += framing + len(f.label) + escaped*len(r.Columns[f.Column].text)
	}
	return size
}

func (r *Record) packMeta(dst []byte) []byte {
	at, flags := len(dst), byte(0)
	var later uint // the flags of the second byte
	if r.Nanos != 0 {
		later |= packedNanos
	}
	if r.Watermark > r.Time && r.SinceNewest != 0 {
		later |= packedSinceNewest
	}
	dst = append(dst, 0)
	if later != 0 {
		flags = continuation
		dst = append(dst, byte(later>>7))
	}
	dst = binary.AppendVarint(dst, r.Time)
	if later&packedNanos != 0 {
		dst = binary.AppendVarint(dst, int64(r.Nanos))
	}
	if later&packedSinceNewest != 0 {
		dst = binary.AppendVarint(dst, r.SinceNewest)
	}
	if r.Tombstone {
		flags |= packedTombstone
	}
	if r.Result {
		flags |= packedResult
	}
	if r.Watermark != NoTime {
		flags, dst = flags|packedWatermark, binary.AppendVarint(dst, r.Time-r.Watermark)
	}
	if dst = appendText(dst, r.Origin); r.Topic != r.Origin {
		flags, dst = flags|packedTopic, appendText(dst, r.Topic)
	}
	dst = appendText(binary.AppendVarint(binary.AppendVarint(dst, int64(r.Partition)), r.Offset), String(r.Place))
	if r.RawKey != nil {
		flags, dst = flags|packedRawKey, appendText(dst, String(r.RawKey))
	}
	if plain := r.RawKey != nil && r.Key.kind == Text && r.Key.text == String(r.RawKey); !plain && (r.RawKey != nil || !r.Key.IsNull()) {
		flags, dst = flags|packedKey, AppendValue(dst, r.Key)
	}
	if !r.Group.IsNull() {
		flags, dst = flags|packedGroup, AppendValue(dst, r.Group)
	}
	dst[at] = flags
	dst = binary.AppendVarint(dst, int64(len(r.Headers)))
	for _, h := range r.Headers {
		if dst = appendText(dst, h.Name); h.Value == nil {
			dst = binary.AppendVarint(dst, -1)
		} else {
			dst = appendText(dst, String(h.Value))
		}
	}
	return dst
}

func appendText(dst []byte, s string) []byte {
	return append(binary.AppendVarint(dst, int64(len(s))), s...)
}
