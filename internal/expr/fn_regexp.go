package expr

import (
	"errors"
	"fmt"
	"regexp"
	regexpsyntax "regexp/syntax"
	"strings"

	"github.com/weirstream/weir/internal/record"
)

var regexpFunctions = []function{
	{name: "regexp_like", params: params(text("text"), text("pattern")), prepare: withPattern(readRegexp, isMatch),
		doc: "`text matches pattern`."},
	{name: "regexp_extract", params: params(text("text"), text("pattern"), optional(integer("group"))), prepare: withGroup(extract),
		doc: "That group of the first match, or null. The default is group 1 if there is one, else the whole match (0)."},
	{name: "regexp_extract_all", params: params(text("text"), text("pattern"), optional(integer("group"))), prepare: withGroup(extractAll),
		doc: "The same as a list, for every match."},
	{name: "regexp_replace", params: params(text("text"), text("pattern"), text("new")), prepare: withPattern(readRegexp, replaceMatches),
		doc: "The text with `new` for every match. In `new`, `${1}` or `${name}` is a group and `$$` is a dollar sign."},
	{name: "regexp_split", params: params(text("text"), text("pattern")), prepare: withPattern(readRegexp, splitAtMatches),
		doc: "The list of parts between matches."},
	{name: "like", params: params(text("text"), text("pattern")), prepare: withPattern(readLike("(?s)"), isMatch),
		doc: "SQL's `LIKE`: `%` is any text, `_` any one code point, and a backslash escapes the next character."},
	{name: "ilike", params: params(text("text"), text("pattern")), prepare: withPattern(readLike("(?si)"), isMatch),
		doc: "The same, ignoring case."},
}

var errLongPattern = fmt.Errorf("the pattern is longer than %d bytes", maxPatternBytes)

func readRegexp(pattern string) (*regexp.Regexp, error) {
	if len(pattern) > maxPatternBytes {
		return nil, errLongPattern
	}
	re, err := regexp.Compile(pattern)
	if bad, ok := errors.AsType[*regexpsyntax.Error](err); ok {
		return nil, fmt.Errorf("the pattern is not an RE2 regular expression: %s at %s", bad.Code, quoted(bad.Expr))
	}
	return re, err
}

func readLike(flags string) func(string) (*regexp.Regexp, error) {
	return func(pattern string) (*regexp.Regexp, error) {
		if len(pattern) > maxPatternBytes {
			return nil, errLongPattern
		}
		var b strings.Builder
		escaped := false
		for _, r := range pattern {
			switch {
			case escaped || !strings.ContainsRune(`\%_`, r):
				b.WriteString(regexp.QuoteMeta(string(r)))
			case r == '%':
				b.WriteString(".*")
			case r == '_':
				b.WriteString(".")
			}
			escaped = !escaped && r == '\\'
		}
		if escaped {
			return nil, errors.New("the pattern ends in a backslash; double it")
		}
		return regexp.Compile(flags + "^" + b.String() + "$")
	}
}

type patternFunc func(arena *record.Arena, re *regexp.Regexp, args []record.Value) (record.Value, error)

func withPattern(read func(string) (*regexp.Regexp, error), f patternFunc) func([]code) (body, error) {
	return func(known []code) (body, error) {
		pattern, err := newSetting(known, 1, "", read)
		return func(arena *record.Arena, args []record.Value) (record.Value, error) {
			re, err := pattern.get(args)
			if err != nil {
				return record.Value{}, err
			}
			return f(arena, re, args)
		}, err
	}
}

// withGroup also refuses at compile time a constant group that a constant pattern lacks.
func withGroup(f patternFunc) func([]code) (body, error) {
	return func(known []code) (body, error) {
		run, err := withPattern(readRegexp, f)(known)
		if err == nil && len(known) == 3 && known[1].value.Kind() == record.Text && known[2].value.Kind() == record.Int {
			_, err = run(new(record.Arena), []record.Value{record.OfText(""), known[1].value, known[2].value})
		}
		return run, err
	}
}

func matchesCode(n *node, left, right code) (code, error) {
	pattern, err := newSetting([]code{right}, 0, "", readRegexp)
	if err != nil {
		return code{}, errorAt(n.args[1].offset, "matches: %v", err)
	}
	return applied(func(_ *record.Arena, a, b record.Value) (record.Value, error) {
		if a.IsNull() || b.IsNull() {
			return record.Value{}, nil
		}
		if a.Kind() != record.Text || b.Kind() != record.Text {
			return record.Value{}, mismatch("matches", a, b)
		}
		re, err := pattern.get([]record.Value{b})
		if err != nil {
			return record.Value{}, during("matches", err)
		}
		return record.OfBool(re.MatchString(a.Text())), nil
	}, left, right), nil
}

func isMatch(_ *record.Arena, re *regexp.Regexp, args []record.Value) (record.Value, error) {
	return record.OfBool(re.MatchString(args[0].Text())), nil
}

func groupOf(re *regexp.Regexp, args []record.Value) (int, error) {
	group := intOr(args, 2, int64(min(re.NumSubexp(), 1)))
	if group < 0 || group > int64(re.NumSubexp()) {
		return 0, fmt.Errorf("the pattern has no group %d; its groups are 0 to %d", group, re.NumSubexp())
	}
	return int(group), nil
}

func groupText(s string, match []int, group int) record.Value {
	if match == nil || match[2*group] < 0 {
		return record.Value{}
	}
	return record.OfText(s[match[2*group]:match[2*group+1]])
}

func extract(_ *record.Arena, re *regexp.Regexp, args []record.Value) (record.Value, error) {
	group, err := groupOf(re, args)
	if err != nil {
		return record.Value{}, err
	}
	return groupText(args[0].Text(), re.FindStringSubmatchIndex(args[0].Text()), group), nil
}

// allMatches counts each group as an item, since each takes memory.
func allMatches(re *regexp.Regexp, s string) ([][]int, error) {
	most := maxItems / (re.NumSubexp() + 1)
	matches := re.FindAllStringSubmatchIndex(s, most+1)
	if len(matches) > most {
		return nil, fmt.Errorf("the matches and their groups are %w", errTooMany)
	}
	return matches, nil
}

func extractAll(arena *record.Arena, re *regexp.Regexp, args []record.Value) (record.Value, error) {
	group, err := groupOf(re, args)
	if err != nil {
		return record.Value{}, err
	}
	matches, err := allMatches(re, args[0].Text())
	if err != nil {
		return record.Value{}, err
	}
	b := newList()
	defer b.release()
	for _, match := range matches {
		b.add(groupText(args[0].Text(), match, group))
	}
	return b.finish(arena)
}

func replaceMatches(arena *record.Arena, re *regexp.Regexp, args []record.Value) (record.Value, error) {
	s, with := args[0].Text(), args[2].Text()
	if len(with) > maxPatternBytes {
		return record.Value{}, fmt.Errorf("the replacement is longer than %d bytes", maxPatternBytes)
	}
	matches, err := allMatches(re, s)
	if err != nil {
		return record.Value{}, err
	}
	b, done, references := arena.Buffer(), 0, strings.Count(with, "$")
	for _, match := range matches {
		// One expansion cannot be stopped midway, so refuse one that could be far too large.
		if len(b) > record.MaxBytes || references*(match[1]-match[0]) > 8*record.MaxBytes {
			return record.Value{}, errTooLarge
		}
		b, done = re.ExpandString(append(b, s[done:match[0]]...), with, s, match), match[1]
	}
	return keepText(arena, append(b, s[done:]...)), nil
}

func splitAtMatches(arena *record.Arena, re *regexp.Regexp, args []record.Value) (record.Value, error) {
	parts := re.Split(args[0].Text(), maxItems+1)
	if len(parts) > maxItems {
		return record.Value{}, errTooMany
	}
	b := newList()
	defer b.release()
	for _, part := range parts {
		b.add(record.OfText(part))
	}
	return b.finish(arena)
}
