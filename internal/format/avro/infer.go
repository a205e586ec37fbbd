package avro

import (
	"strings"

	"github.com/weirstream/weir/internal/record"
)

// anyScalar takes any JSON scalar: the decimal is for integers beyond 64 bits.
const anyScalar = `"null","boolean","long","double","string",{"type":"bytes","logicalType":"decimal","precision":1000}`

// nesting says how lists and objects lie within each other.
type nesting struct{ inList, inObject *nesting }

// InferSchema returns a schema under which v reads back as it is. Objects become maps, which take any names. The schema
// depends only on how v is nested, so that a whole input needs few.
func (codec) InferSchema(v record.Value, a *record.Arena) string {
	var n nesting
	var text strings.Builder
	n.add(v, a)
	n.write(&text)
	return text.String()
}

func (n *nesting) add(v record.Value, a *record.Arena) {
	if v.Kind() == record.List && n.inList == nil {
		n.inList = &nesting{}
	}
	if v.Kind() == record.Object && n.inObject == nil {
		n.inObject = &nesting{}
	}
	elements := v.Elements()
	members := v.Members()
	for element, ok := elements.Next(a); ok; element, ok = elements.Next(a) {
		n.inList.add(element, a)
	}
	for _, member, ok := members.Next(a); ok; _, member, ok = members.Next(a) {
		n.inObject.add(member, a)
	}
}

func (n *nesting) write(text *strings.Builder) {
	text.WriteString("[" + anyScalar)
	if n.inList != nil {
		text.WriteString(`,{"type":"array","items":`)
		n.inList.write(text)
		text.WriteByte('}')
	}
	if n.inObject != nil {
		text.WriteString(`,{"type":"map","values":`)
		n.inObject.write(text)
		text.WriteByte('}')
	}
	text.WriteByte(']')
}
