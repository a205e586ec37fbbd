package record

import (
	"math/bits"
	"slices"
	"strings"
)

// ParseJSON returns the value that text spells, which must be JSON by RFC 8259, in UTF-8, and at most MaxDepth deep.
// A leading byte-order mark and surrounding white space are ignored. The value aliases text or a.
func ParseJSON(text string, a *Arena) (Value, error) {
	start := skipLead(text)
	end, f := checkValue(text, start, MaxDepth)
	if f != sound {
		return Value{}, f.at(text, end)
	}
	if i := skipSpace(text, end); i < len(text) {
		return Value{}, wantEnd.at(text, i)
	}
	return valueOf(text[start:end], a), nil
}

func skipLead(s string) int {
	const byteOrderMark = "\ufeff"
	if strings.HasPrefix(s, byteOrderMark) {
		return skipSpace(s, len(byteOrderMark))
	}
	return skipSpace(s, 0)
}

// Scanner validates JSON as ParseJSON does, and in the same pass fills the columns of chosen top-level fields. It serves
// one goroutine.
type Scanner struct {
	depth    int // for checkValue, of a member
	columns  []int
	used     uint64 // the buckets that are not empty
	byBucket [buckets][]Field
	// leads has what began each member when one was last met at that place. Most records repeat it.
	leads []lead
}

// NewScanner returns a Scanner that fills the columns of reads.
func NewScanner(reads []*Field) *Scanner {
	sc := &Scanner{depth: MaxDepth - 1}
	for _, f := range reads {
		if !slices.Contains(sc.byBucket[f.bucket], *f) {
			sc.columns = append(sc.columns, f.Column)
			sc.used |= 1 << f.bucket
			sc.byBucket[f.bucket] = append(sc.byBucket[f.bucket], *f)
		}
	}
	return sc
}

// Clear makes the scanner's columns null.
func (sc *Scanner) Clear(columns []Value) {
	for _, c := range sc.columns {
		columns[c] = Value{}
	}
}

// Scan sets r's Body and the scanner's columns from text. Absent fields are null, and after an error all are.
func (sc *Scanner) Scan(text string, r *Record) (err error) {
	sc.Clear(r.Columns)
	start := skipLead(text)
	if peek(text, start) != '{' {
		r.Body, err = ParseJSON(text, r.Arena)
		return err
	}
	i, f := sc.object(text, start, r)
	if f == sound {
		if i = skipSpace(text, i); i == len(text) {
			return nil
		}
		f = wantEnd
	}
	sc.Clear(r.Columns)
	r.Body = Value{}
	return f.at(text, i)
}

// object is the hottest loop in weir. A name that stands where it did last time is therefore only compared, plain text and
// plain integers are scanned a word or more at a time, and anything else is handed from its start to the check function
// that knows the whole grammar.
func (sc *Scanner) object(s string, open int, r *Record) (int, fault) {
	var seen uint64
	var unusual lead
	i := skipSpace(s, open+1)
	for place, more := 0, peek(s, i) != '}'; more; place++ {
		var l *lead
		if place < len(sc.leads) && sc.leads[place].begins(s, i) {
			l = &sc.leads[place]
		} else if end, f := sc.readLead(s, i, place, &unusual, r.Arena); f == sound {
			l = &unusual
		} else {
			return end, f
		}
		seen |= l.bucket
		var column *Value
		if l.column >= 0 {
			column = &r.Columns[l.column]
		}

		i += l.length
		c := peek(s, i)
		if c <= ' ' {
			i = skipSpace(s, i)
			c = peek(s, i)
		}
		start := i
		switch {
		case c == '"':
			if m := special(padded(s, i+1)); m != 0 {
				i += 1 + bits.TrailingZeros64(m)>>3
			} else {
				i = skipPlain(s, i+9)
			}
			escaped := false
			if peek(s, i) == '"' {
				i++
			} else {
				var f fault
				if i, escaped, f = checkText(s, i-1); f != sound { // resumes: it does not look at its first byte
					return i, f
				}
			}
			if column != nil && escaped {
				*column = OfText(unquote(s[start:i], r.Arena))
			} else if column != nil {
				*column = Value{kind: Text, text: s[start+1 : i-1], plain: true}
			}
		case isDigit(c) || c == '-':
			for ; ; i += 8 {
				if m := nonDigit(padded(s, i)); m != 0 {
					i += bits.TrailingZeros64(m) >> 3
					break
				}
			}
			if next := peek(s, i); c <= '0' || i-start > 16 || next != ',' && next != '}' {
				var f fault
				if i, f = checkNumber(s, start); f != sound {
					return i, f
				}
				if sc.depth == ownText && peek(s, i) == decimalMark {
					i = skipMark(s, i)
					if column != nil {
						*column = markedNumber(s[start:i])
					}
				} else if column != nil {
					*column = numberOf(s[start:i])
				}
			} else if column != nil { // shifting left puts zeros before the digits, to fill the word
				n := eightDigits(padded(s, start) << (uint(start-i) * 8 % 64))
				if i-start > 8 {
					n = n*1e8 + eightDigits(word(s, i-8))
				}
				*column = Value{kind: Int, text: s[start:i], bits: n}
			}
		default:
			var f fault
			if c == '{' || c == '[' {
				i, f = checkValue(s, i, sc.depth)
			} else {
				i, f = checkWord(s, i)
			}
			if f != sound {
				return i, f
			}
			if column != nil {
				*column = valueOf(s[start:i], r.Arena)
			}
		}

		if peek(s, i) != ',' {
			i = skipSpace(s, i)
		}
		if more = peek(s, i) == ','; more {
			i++
		} else if peek(s, i) != '}' {
			return i, wantObjectEnd
		}
	}
	r.Body = Value{kind: Object, text: s[open : i+1], bits: ^seen, plain: sc.depth != ownText}
	return i + 1, sound
}

// nonDigit sets the high bit of the first byte of w that is no digit. Bits above that one mean nothing.
func nonDigit(w uint64) uint64 { return ((w + (0x7f-'9')*ones) | (w - '0'*ones)) & highs }
