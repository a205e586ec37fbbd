package record

import (
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// unquote returns the content of a valid JSON string. It uses a only where there is an escape.
func unquote(quoted string, a *Arena) string {
	inner := quoted[1 : len(quoted)-1]
	if strings.IndexByte(inner, '\\') < 0 {
		return inner
	}
	return a.Keep(appendUnescaped(a.Buffer(), inner))
}

// appendUnescaped appends the meaning of s, the inside of a valid JSON string. A lone surrogate means U+FFFD.
func appendUnescaped(dst []byte, s string) []byte {
	for {
		i := strings.IndexByte(s, '\\')
		if i < 0 {
			return append(dst, s...)
		}
		dst = append(dst, s[:i]...)
		c := s[i+1]
		s = s[i+2:]
		if c != 'u' {
			dst = append(dst, unescaped[c])
			continue
		}
		r := hex4(s)
		s = s[4:]
		if utf16.IsSurrogate(r) && strings.HasPrefix(s, `\u`) {
			if pair := utf16.DecodeRune(r, hex4(s[2:])); pair != utf8.RuneError {
				r, s = pair, s[6:]
			}
		}
		dst = utf8.AppendRune(dst, r)
	}
}

var (
	unescaped   = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}
	shortEscape = [utf8.RuneSelf]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't'}
)

func hex4(s string) (r rune) {
	for i := range 4 {
		r = r<<4 | rune(s[i]&0xf+s[i]>>6*9) // letters of either case have bit 6 set, and count from 1
	}
	return r
}

// appendQuoted appends s as a JSON string. Group keys store its output, so its choice of escapes never changes.
func appendQuoted(dst []byte, s string) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	copied := 0
	for i := skipPlain(s, 0); i < len(s); i = skipPlain(s, i) {
		c := s[i]
		if c >= utf8.RuneSelf {
			if _, size := utf8.DecodeRuneInString(s[i:]); size > 1 {
				i += size
				continue
			}
		}
		dst = append(dst, s[copied:i]...)
		switch {
		case c >= utf8.RuneSelf:
			dst = append(dst, "\ufffd"...)
		case shortEscape[c] != 0:
			dst = append(dst, '\\', shortEscape[c])
		default:
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&0xf])
		}
		i++
		copied = i
	}
	return append(append(dst, s[copied:]...), '"')
}
