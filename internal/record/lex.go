package record

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"unicode/utf8"
	"unsafe"
)

// The check functions validate one piece of JSON that starts at s[i]. They return the position after it, or the
// position of a fault. A fault is a small number rather than an error so that results stay in registers.
type fault uint8

const (
	sound fault = iota
	wantValue
	wantName
	wantColon
	wantObjectEnd
	wantListEnd
	wantDigit
	wantQuote
	wantEscape
	wantHex
	wantEnd
	rawControl
	badUTF8
	tooDeep
)

var wanted = [...]string{
	wantValue:     "a value",
	wantName:      "a name in double quotes",
	wantColon:     "':'",
	wantObjectEnd: "',' or '}'",
	wantListEnd:   "',' or ']'",
	wantDigit:     "a digit",
	wantQuote:     "a closing quote",
	wantEscape:    `one of "\/bfnrtu after a backslash`,
	wantHex:       `four hex digits after \u`,
	wantEnd:       "nothing after the value",
}

// at describes the fault at s[i]. Positions in messages count from 1.
func (f fault) at(s string, i int) error {
	r, size := utf8.DecodeRuneInString(s[i:])
	var cause string
	switch {
	case f == tooDeep:
		cause = fmt.Sprintf("lists and objects nest deeper than the limit of %d", MaxDepth)
	case f == rawControl:
		cause = fmt.Sprintf("control character %q in text must be escaped", r)
	case size == 0:
		cause = "expected " + wanted[f] + ", found the end of the input"
	case r == utf8.RuneError && size == 1:
		cause = fmt.Sprintf("0x%02x is not valid UTF-8", s[i])
	default:
		cause = fmt.Sprintf("expected %s, found %q", wanted[f], r)
	}
	return fmt.Errorf("invalid JSON at byte %d: %s", i+1, cause)
}

const (
	ones  = 0x0101010101010101
	highs = 0x8080808080808080
)

// word loads s[i:i+8]. The caller has checked that it exists.
func word(s string, i int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(unsafe.Pointer(unsafe.StringData(s)), i))[:])
}

// padded loads s[i:i+8] with zeros past the end, which stop any search. From fewer than eight bytes it loads nothing.
func padded(s string, i int) uint64 {
	last := len(s) - 8
	if i <= last {
		return word(s, i)
	}
	if last < 0 {
		return 0
	}
	return word(s, last) >> (8 * uint(i-last))
}

// special sets the high bit of the first byte of w that is a quote, a backslash, a control character or not ASCII.
// Bits above that one mean nothing. Flipping bit 1 moves the quote next to the control characters, and every byte
// from 0x80 keeps its high bit through at least one of the two subtractions.
func special(w uint64) uint64 {
	return (((w ^ 0x02*ones) - 0x21*ones) | ((w ^ '\\'*ones) - ones)) & highs
}

// skipPlainWords is skipPlain for any processor.
func skipPlainWords(s string, i int) int {
	for ; i+8 <= len(s); i += 8 {
		if m := special(word(s, i)); m != 0 {
			return i + bits.TrailingZeros64(m)>>3
		}
	}
	for i < len(s) && s[i]-' ' < 0x60 && s[i] != '"' && s[i] != '\\' {
		i++
	}
	return i
}

// peek returns s[i], or past the end a zero, which is valid nowhere in JSON.
func peek(s string, i int) byte {
	if uint(i) < uint(len(s)) {
		return s[i]
	}
	return 0
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func isSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\t' || c == '\r') }

func skipSpace(s string, i int) int {
	for uint(i) < uint(len(s)) && isSpace(s[i]) {
		i++
	}
	return i
}

func skipDigits(s string, i int) int {
	for uint(i) < uint(len(s)) && isDigit(s[i]) {
		i++
	}
	return i
}

// checkText starts at the opening quote, and also reports whether the text has an escape.
func checkText(s string, i int) (end int, escaped bool, f fault) {
	i++
	for {
		i = skipPlain(s, i)
		switch c := peek(s, i); {
		case c == '"':
			return i + 1, escaped, sound
		case c == '\\':
			if i, f = checkEscape(s, i); f != sound {
				return i, true, f
			}
			escaped = true
		case c >= utf8.RuneSelf:
			for peek(s, i) >= utf8.RuneSelf {
				_, size := utf8.DecodeRuneInString(s[i:])
				if size == 1 {
					return i, escaped, badUTF8
				}
				i += size
			}
		case i == len(s):
			return i, escaped, wantQuote
		default:
			return i, escaped, rawControl
		}
	}
}

func checkEscape(s string, i int) (int, fault) {
	switch peek(s, i+1) {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		return i + 2, sound
	case 'u':
		for j := i + 2; j < i+6; j++ {
			if c := peek(s, j); !isDigit(c) && (c|0x20)-'a' > 5 {
				return j, wantHex
			}
		}
		return i + 6, sound
	}
	return i + 1, wantEscape
}

func checkNumber(s string, i int) (int, fault) {
	if peek(s, i) == '-' {
		i++
	}
	switch c := peek(s, i); {
	case c == '0':
		i++
	case isDigit(c):
		i = skipDigits(s, i+1)
	default:
		return i, wantDigit
	}
	if peek(s, i) == '.' {
		if i++; !isDigit(peek(s, i)) {
			return i, wantDigit
		}
		i = skipDigits(s, i)
	}
	if peek(s, i)|0x20 == 'e' {
		if i++; peek(s, i) == '+' || peek(s, i) == '-' {
			i++
		}
		if !isDigit(peek(s, i)) {
			return i, wantDigit
		}
		i = skipDigits(s, i)
	}
	return i, sound
}

// checkWord checks for true, false or null.
func checkWord(s string, i int) (int, fault) {
	switch rest := s[i:]; {
	case len(rest) >= 4 && (rest[:4] == "true" || rest[:4] == "null"):
		return i + 4, sound
	case len(rest) >= 5 && rest[:5] == "false":
		return i + 5, sound
	}
	return i, wantValue
}

// checkName checks a member's name and colon, and returns where its value starts.
func checkName(s string, i int) (int, fault) {
	if peek(s, i) != '"' {
		return i, wantName
	}
	i, _, f := checkText(s, i)
	if f != sound {
		return i, f
	}
	if i = skipSpace(s, i); peek(s, i) != ':' {
		return i, wantColon
	}
	return skipSpace(s, i+1), sound
}

// ownText is the depth at which to check what weir wrote itself. That is typed JSON, and has no limit on its nesting,
// since a step may have wrapped a record that was MaxDepth deep.
const ownText = -1

// checkValue checks any value with at most depth levels of nesting. It keeps its own stack and never recurses.
func checkValue(s string, i, depth int) (int, fault) {
	var room [MaxDepth + 12]byte
	closers := room[:0]
	for {
		var f fault
		if n := len(closers); n > 0 && closers[n-1] == '}' {
			if i, f = checkName(s, i); f != sound {
				return i, f
			}
		}
		switch c := peek(s, i); {
		case c == '"':
			i, _, f = checkText(s, i)
		case isDigit(c) || c == '-':
			i, f = checkNumber(s, i)
			if depth == ownText && peek(s, i) == decimalMark {
				i = skipMark(s, i)
			}
		case c == '{' || c == '[':
			if len(closers) == depth {
				return i, tooDeep
			}
			closer := c + 2 // holds for both pairs in ASCII
			if i = skipSpace(s, i+1); peek(s, i) != closer {
				closers = append(closers, closer)
				continue
			}
			i++
		default:
			i, f = checkWord(s, i)
		}
		if f != sound {
			return i, f
		}
		for {
			if len(closers) == 0 {
				return i, sound
			}
			i = skipSpace(s, i)
			c, closer := peek(s, i), closers[len(closers)-1]
			if c == ',' {
				break
			}
			if c != closer && closer == '}' {
				return i, wantObjectEnd
			}
			if c != closer {
				return i, wantListEnd
			}
			i, closers = i+1, closers[:len(closers)-1]
		}
		i = skipSpace(s, i+1)
	}
}
