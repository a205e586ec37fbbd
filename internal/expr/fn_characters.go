package expr

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/weirstream/weir/internal/record"
)

var characterFunctions = []function{
	{name: "octet_length", params: params(text("text")), run: octetLength,
		doc: "The length in UTF-8 bytes."},
	{name: "ascii", params: params(text("text")), run: firstCodePoint,
		doc: "The number of the first code point, ASCII or not, or 0 for empty text."},
	{name: "chr", params: params(integer("n")), run: ofCodePoint,
		doc: "The code point with that number, as text."},
	{name: "translate", params: params(text("text"), text("from"), text("to")), run: translate,
		doc: "The text with each code point of `from` replaced by the one at the same index in `to`, or removed if `to` is too short."},
	{name: "mask", params: params(text("text"), optional(integer("keep_first")), optional(integer("keep_last"))), run: maskText,
		doc: "The text with `*` for each letter and digit, except for that many code points at each end (0 by default). Text too short to hide anything that way is fully masked."},
	{name: "levenshtein", params: params(text("a"), text("b")), run: levenshtein,
		doc: "How many code points must be inserted, removed or replaced to turn `a` into `b`."},
}

func octetLength(_ *record.Arena, args []record.Value) (record.Value, error) {
	return record.OfInt(int64(len(args[0].Text()))), nil
}

func firstCodePoint(_ *record.Arena, args []record.Value) (record.Value, error) {
	r, size := utf8.DecodeRuneInString(args[0].Text())
	if size == 0 {
		r = 0
	}
	return record.OfInt(int64(r)), nil
}

func ofCodePoint(arena *record.Arena, args []record.Value) (record.Value, error) {
	n := args[0].Int()
	if n != int64(rune(n)) || !utf8.ValidRune(rune(n)) {
		return record.Value{}, fmt.Errorf("%d is not a code point", n)
	}
	return keepText(arena, utf8.AppendRune(arena.Buffer(), rune(n))), nil
}

func translate(arena *record.Arena, args []record.Value) (record.Value, error) {
	from, to := args[1].Text(), args[2].Text()
	if len(from) > maxSetBytes {
		return record.Value{}, fmt.Errorf("the characters to replace take more than %d bytes", maxSetBytes)
	}
	b := arena.Buffer()
	for _, r := range args[0].Text() {
		if place := placeOfByte(from, strings.IndexRune(from, r)); place >= 0 {
			b = append(b, codePoints(to, place, 1)...)
		} else {
			b = utf8.AppendRune(b, r)
		}
	}
	return keepText(arena, b), nil
}

func maskText(arena *record.Arena, args []record.Value) (record.Value, error) {
	s, first, last := args[0].Text(), intOr(args, 1, 0), intOr(args, 2, 0)
	if first < 0 || last < 0 {
		return record.Value{}, errors.New("the number of code points to keep is negative")
	}
	from, to := byteOffset(s, first), byteOffset(s, length(args[0])-last)
	if from >= to {
		from, to = 0, len(s)
	}
	b := append(arena.Buffer(), s[:from]...)
	for _, r := range s[from:to] {
		if unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) {
			r = '*'
		}
		b = utf8.AppendRune(b, r)
	}
	return keepText(arena, append(b, s[to:]...)), nil
}

func levenshtein(_ *record.Arena, args []record.Value) (record.Value, error) {
	if max(length(args[0]), length(args[1])) > maxCompared {
		return record.Value{}, fmt.Errorf("a text is longer than %d code points; cut it with left()", maxCompared)
	}
	return record.OfInt(int64(editDistance(args[0].Text(), args[1].Text()))), nil
}

// editDistance counts the code points to insert, remove or replace to turn a into b.
func editDistance(a, b string) int {
	var room [128]int
	n := utf8.RuneCountInString(b)
	row := slices.Grow(room[:0], n+1)[:n+1]
	for j := range row {
		row[j] = j
	}
	for _, x := range a {
		diagonal, j := row[0], 0
		row[0]++
		for _, y := range b {
			if x != y {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
			j++
		}
	}
	return row[n]
}
