package step

// NullKey is the Kafka key under which an updating aggregate writes its null group, since a compacted topic takes no
// record without a key.
const NullKey = "null"

// ResemblesNullKey reports whether text is NullKey inside any number of pairs of quotes, including none. A group with
// such text is written with one more pair, so that no two groups share a key.
func ResemblesNullKey(text string) bool {
	for len(text) > len(NullKey) && text[0] == '"' && text[len(text)-1] == '"' {
		text = text[1 : len(text)-1]
	}
	return text == NullKey
}
