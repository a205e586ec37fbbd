package spec

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"
)

var jsonNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`)

// AppendJSON appends n as compact JSON, with members in the order written and numbers digit for digit. What is absent
// or wrong gives null. A date is text.
func AppendJSON(n Node, dst []byte) []byte {
	switch y := n.yaml; {
	case !n.readable() || n.isNull():
	case n.IsMapping():
		return appendMembers(n, dst)
	case n.IsList():
		dst = append(dst, '[')
		for i, item := range n.List("") {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = AppendJSON(item, dst)
		}
		return append(dst, ']')
	case isPlain(y) && jsonNumber.MatchString(y.Value):
		return append(dst, y.Value...)
	case y.Tag == "!!bool":
		return append(dst, strings.ToLower(y.Value)...)
	case y.Tag == "!!int" || y.Tag == "!!float":
		n.Errorf("JSON has no number spelt %s; write it in plain digits, or in quotes for text", brief(y.Value))
	default:
		return appendQuoted(dst, y.Value)
	}
	return append(dst, "null"...)
}

func appendMembers(n Node, dst []byte) []byte {
	dst = append(dst, '{')
	for i, p := range n.Pairs("") {
		if isPlain(p.Key.yaml) && isBlank(p.Value.yaml) && strings.Contains(p.Name, ":") {
			p.Key.Errorf("YAML takes %s for one key; put a space after the colon", brief(p.Name))
		}
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = AppendJSON(p.Value, append(appendQuoted(dst, p.Name), ':'))
	}
	return append(dst, '}')
}

func appendQuoted(dst []byte, text string) []byte {
	out := bytes.NewBuffer(dst)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text)         // a string into a buffer cannot fail
	return out.Bytes()[:out.Len()-1] // less the encoder's newline
}
