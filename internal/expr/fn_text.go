package expr

import (
	"errors"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/weirstream/weir/internal/record"
)

var textFunctions = []function{
	{name: "len", params: params(param{name: "x", accepts: textKind | listKind | 1<<record.Object, wanted: "text, a list or an object"}), run: lengthOf,
		doc: "The number of code points in text, elements in a list or fields in an object."},
	{name: "lower", params: params(text("text")), run: changeCase(unicode.ToLower),
		doc: "The text in lower case."},
	{name: "upper", params: params(text("text")), run: changeCase(unicode.ToUpper),
		doc: "The text in upper case."},
	{name: "initcap", params: params(text("text")), run: initialCapitals,
		doc: "The text with each word capitalised, and its other letters in lower case."},
	{name: "trim", params: params(text("text"), optional(text("characters"))), run: trimming(strings.TrimFunc, strings.Trim),
		doc: "The text without white space, or without any of `characters`, at both ends."},
	{name: "ltrim", params: params(text("text"), optional(text("characters"))), run: trimming(strings.TrimLeftFunc, strings.TrimLeft),
		doc: "The same at the start only."},
	{name: "rtrim", params: params(text("text"), optional(text("characters"))), run: trimming(strings.TrimRightFunc, strings.TrimRight),
		doc: "The same at the end only."},
	{name: "trim_prefix", params: params(text("text"), text("prefix")), run: onTwoTexts(strings.TrimPrefix, record.OfText),
		doc: "The text without `prefix`, if it starts with that."},
	{name: "trim_suffix", params: params(text("text"), text("suffix")), run: onTwoTexts(strings.TrimSuffix, record.OfText),
		doc: "The text without `suffix`, if it ends with that."},
	{name: "starts_with", params: params(text("text"), text("prefix")), run: onTwoTexts(strings.HasPrefix, record.OfBool),
		doc: "`text startsWith prefix`."},
	{name: "ends_with", params: params(text("text"), text("suffix")), run: onTwoTexts(strings.HasSuffix, record.OfBool),
		doc: "`text endsWith suffix`."},
	{name: "contains", params: params(text("text"), text("part")), run: onTwoTexts(strings.Contains, record.OfBool),
		doc: "`text contains part`."},
	{name: "strpos", params: params(text("text"), text("part")), run: onTwoTexts(position, record.OfInt),
		doc: "Where `part` first occurs, counted from 1 as in SQL, or 0."},
	{name: "index_of", params: params(textOrList("x"), value("part")), run: indexOf,
		doc: "Where `part` first occurs in text or a list, counted from 0 as in a slice, or -1."},
	{name: "last_index_of", params: params(text("text"), text("part")), run: onTwoTexts(lastIndex, record.OfInt),
		doc: "Where `part` last occurs, counted from 0, or -1."},
	{name: "substring", params: params(text("text"), integer("start"), optional(integer("count"))), run: substring,
		doc: "`count` code points, or all, from `start`. The first is 1, and the last is -1."},
	{name: "left", params: params(text("text"), integer("n")), run: leftPart,
		doc: "The first `n` code points. A negative `n` gives all but the last `-n`."},
	{name: "right", params: params(text("text"), integer("n")), run: rightPart,
		doc: "The last `n` code points. A negative `n` gives all but the first `-n`."},
	{name: "lpad", params: params(text("text"), integer("length"), optional(text("fill"))), run: padding(true),
		doc: "The text padded at the start to `length`, with spaces or `fill`. Longer text is cut at the end."},
	{name: "rpad", params: params(text("text"), integer("length"), optional(text("fill"))), run: padding(false),
		doc: "The same, padded at the end."},
	{name: "repeat", params: params(text("text"), integer("n")), run: repeatText,
		doc: "The text `n` times."},
	{name: "replace", params: params(text("text"), text("old"), text("new")), run: replace,
		doc: "The text with `new` for each `old`. An empty `old` changes nothing."},
	{name: "split", params: params(text("text"), text("separator")), run: split,
		doc: "The list of parts between separators. An empty separator splits into code points."},
	{name: "split_part", params: params(text("text"), text("separator"), integer("n")), run: splitPart,
		doc: "Part `n`, where the first is 1 and the last is -1, or empty text if there is none."},
	{name: "concat", params: params(repeated(value("x"))), run: concat,
		doc: "The arguments joined as text, or as one list if all are lists."},
	{name: "concat_ws", params: params(text("separator"), repeated(nullable(value("x")))), run: concatWithSeparator,
		doc: "The arguments joined as text with `separator` between. Nulls are skipped."},
}

func lengthOf(_ *record.Arena, args []record.Value) (record.Value, error) {
	return record.OfInt(length(args[0])), nil
}

func onTwoTexts[T any](f func(a, b string) T, of func(T) record.Value) body {
	return func(_ *record.Arena, args []record.Value) (record.Value, error) {
		return of(f(args[0].Text(), args[1].Text())), nil
	}
}

func changeCase(to func(rune) rune) body {
	var ascii [utf8.RuneSelf]byte
	for c := range ascii {
		ascii[c] = byte(to(rune(c)))
	}
	return func(arena *record.Arena, args []record.Value) (record.Value, error) {
		b := arena.Buffer()
		for _, r := range args[0].Text() {
			if r < utf8.RuneSelf {
				b = append(b, ascii[r])
			} else {
				b = utf8.AppendRune(b, to(r))
			}
		}
		return keepText(arena, b), nil
	}
}

func initialCapitals(arena *record.Arena, args []record.Value) (record.Value, error) {
	b, inWord := arena.Buffer(), false
	for _, r := range args[0].Text() {
		if inWord {
			b = utf8.AppendRune(b, unicode.ToLower(r))
		} else {
			b = utf8.AppendRune(b, unicode.ToTitle(r))
		}
		inWord = unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
	}
	return keepText(arena, b), nil
}

func trimming(trim func(string, func(rune) bool) string, trimSet func(s, set string) string) body {
	return func(_ *record.Arena, args []record.Value) (record.Value, error) {
		switch {
		case len(args) == 1:
			return record.OfText(trim(args[0].Text(), unicode.IsSpace)), nil
		case len(args[1].Text()) > maxSetBytes:
			return record.Value{}, errors.New("the characters to trim take more than 1024 bytes")
		}
		return record.OfText(trimSet(args[0].Text(), args[1].Text())), nil
	}
}

// placeOfByte turns a byte offset, or -1, into a count of code points.
func placeOfByte(s string, i int) int64 {
	if i < 0 {
		return -1
	}
	return int64(utf8.RuneCountInString(s[:i]))
}

func position(s, part string) int64  { return placeOfByte(s, strings.Index(s, part)) + 1 }
func lastIndex(s, part string) int64 { return placeOfByte(s, strings.LastIndex(s, part)) }

func indexOf(arena *record.Arena, args []record.Value) (record.Value, error) {
	switch {
	case args[0].Kind() == record.List:
		return record.OfInt(int64(placeIn(arena, args[0], args[1]))), nil
	case args[1].Kind() != record.Text:
		return record.Value{}, errors.New("cannot look in text for " + aKind(args[1].Kind()))
	}
	return record.OfInt(position(args[0].Text(), args[1].Text()) - 1), nil
}

func substring(_ *record.Arena, args []record.Value) (record.Value, error) {
	start, count := args[1].Int(), intOr(args, 2, math.MaxInt64)
	if count < 0 {
		return record.Value{}, errors.New("the count is negative")
	}
	if start < 0 {
		start += length(args[0]) + 1
	}
	if start < 1 && len(args) > 2 { // as in SQL, places before the text use up the count
		count = max(0, count+start) - 1
	}
	return record.OfText(codePoints(args[0].Text(), max(start, 1)-1, count)), nil
}

func leftPart(_ *record.Arena, args []record.Value) (record.Value, error) {
	s, n := args[0].Text(), args[1].Int()
	if n < 0 {
		n += length(args[0])
	}
	return record.OfText(s[:byteOffset(s, n)]), nil
}

func rightPart(_ *record.Arena, args []record.Value) (record.Value, error) {
	s, n := args[0].Text(), args[1].Int()
	skip := -max(n, -math.MaxInt64)
	if n >= 0 {
		skip += length(args[0])
	}
	return record.OfText(s[byteOffset(s, skip):]), nil
}

func padding(atStart bool) body {
	return func(arena *record.Arena, args []record.Value) (record.Value, error) {
		s, want, fill := args[0].Text(), max(args[1].Int(), 0), textOr(args, 2, " ")
		missing := want - length(args[0])
		if missing <= 0 || fill == "" {
			return record.OfText(s[:byteOffset(s, want)]), nil
		}
		each := int64(utf8.RuneCountInString(fill))
		if missing/each > record.MaxBytes/int64(len(fill)) {
			return record.Value{}, errTooLarge
		}
		b := arena.Buffer()
		if !atStart {
			b = append(b, s...)
		}
		for range missing / each {
			b = append(b, fill...)
		}
		b = append(b, codePoints(fill, 0, missing%each)...)
		if atStart {
			b = append(b, s...)
		}
		return keepText(arena, b), nil
	}
}

func repeatText(arena *record.Arena, args []record.Value) (record.Value, error) {
	s, n := args[0].Text(), args[1].Int()
	if s == "" {
		return args[0], nil
	}
	if n > record.MaxBytes/int64(len(s)) {
		return record.Value{}, errTooLarge
	}
	b := arena.Buffer()
	for range n {
		b = append(b, s...)
	}
	return keepText(arena, b), nil
}

func replace(arena *record.Arena, args []record.Value) (record.Value, error) {
	s, old, with := args[0].Text(), args[1].Text(), args[2].Text()
	if old == "" || !strings.Contains(s, old) {
		return args[0], nil
	}
	b := arena.Buffer()
	for len(b) <= record.MaxBytes {
		before, after, found := strings.Cut(s, old)
		if b = append(b, before...); !found {
			return keepText(arena, b), nil
		}
		b, s = append(b, with...), after
	}
	return record.Value{}, errTooLarge
}

func split(arena *record.Arena, args []record.Value) (record.Value, error) {
	b := newList()
	defer b.release()
	for part := range strings.SplitSeq(args[0].Text(), args[1].Text()) {
		b.add(record.OfText(part))
	}
	return b.finish(arena)
}

func splitPart(_ *record.Arena, args []record.Value) (record.Value, error) {
	s, separator, n := args[0].Text(), args[1].Text(), args[2].Int()
	if n == 0 {
		return record.Value{}, errors.New("there is no part 0; the first is 1")
	}
	if separator == "" {
		return record.Value{}, errors.New("the separator is empty")
	}
	if n < 0 {
		n += int64(strings.Count(s, separator)) + 2
	}
	if len(separator) == 1 { // one pass over the parts before is quicker than a search for each
		i := 0
		for ; n > 1 && i < len(s); i++ {
			if s[i] == separator[0] {
				n--
			}
		}
		s = s[i:]
	}
	for found := true; found && n > 0; n-- {
		var part string
		if part, s, found = strings.Cut(s, separator); n == 1 {
			return record.OfText(part), nil
		}
	}
	return record.OfText(""), nil
}

func concat(arena *record.Arena, args []record.Value) (record.Value, error) {
	if !slices.ContainsFunc(args, func(v record.Value) bool { return v.Kind() != record.List }) {
		return joinLists(arena, args)
	}
	return joinTexts(arena, "", args)
}

func concatWithSeparator(arena *record.Arena, args []record.Value) (record.Value, error) {
	return joinTexts(arena, args[0].Text(), args[1:])
}

func joinTexts(arena *record.Arena, separator string, parts []record.Value) (record.Value, error) {
	b, between := arena.Buffer(), ""
	for _, part := range parts {
		if part.IsNull() {
			continue
		}
		if b, between = part.AppendText(append(b, between...)), separator; len(b) > record.MaxBytes {
			return record.Value{}, errTooLarge
		}
	}
	return keepText(arena, b), nil
}
