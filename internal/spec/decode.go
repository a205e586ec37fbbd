package spec

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// decode returns the one document of the file, or nil once it has reported why there is none.
func (f *File) decode(content []byte) *yaml.Node {
	top := position{Line: 1, Column: 1}
	if len(content) > MaxBytes {
		f.errorf(top, "the file is larger than the limit of %d MiB; split it into several topologies", MaxBytes>>20)
		return nil
	}
	source := lineEnds.Replace(strings.TrimPrefix(string(content), "\ufeff"))
	f.text = newText(source)
	if !f.checkCharacters(source) {
		return nil
	}

	var root *yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(source))
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			if root == nil {
				f.errorf(top, "the file is empty; a topology needs name, sources and sinks")
			}
			return root
		case err != nil:
			f.syntaxError(decoder, err)
			return nil
		case isBlank(document.Content[0]):
		case root == nil:
			root = document.Content[0]
		default:
			f.errorf(positionOf(&document), "a second YAML document starts here; give each topology a file of its own")
			return root
		}
	}
}

// checkCharacters refuses what the YAML library would refuse without a position.
func (f *File) checkCharacters(source string) bool {
	index := 0
	for offset, r := range source {
		switch {
		case r == utf8.RuneError && !strings.HasPrefix(source[offset:], "\ufffd"):
			f.errorf(f.text.position(index), "byte 0x%02X is not UTF-8; save the file as UTF-8", source[offset])
			return false
		case unicode.IsControl(r) && r != '\t' && !isBreak(r), r == 0xfffe, r == 0xffff:
			f.errorf(f.text.position(index), "YAML does not allow the character %U; remove it", r)
			return false
		}
		index++
	}
	return true
}

const quoteIt = "put the whole expression in single quotes"

// syntaxFixes is searched in order for a part of the library's message. Where opening is set, the library notices
// the fault far from its cause, and the start of the construct is the better place to show.
var syntaxFixes = []struct {
	problem, fix string
	opening      bool
}{
	{"exceeded max depth", "nest less deeply", false},
	{"unknown anchor", "define the anchor with & before its alias, or, if this is no alias, use quotes", false},
	{"unexpected end of stream", "close the quote that opens here", true},
	{"could not find expected ':'", "write key: value, with a space after the colon", true},
	{"expected ',' or", "close the bracket, or quote an expression that holds any of , [ ] { } ? :", false},
	{"mapping values are not allowed", `check the indentation, or, where an expression holds ": ", ` + quoteIt, false},
	{"escape", "use single quotes, inside which a backslash is plain text", false},
	{"", "check the indentation, or, if this is an expression, " + quoteIt, false},
}

var (
	libraryPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)
	startsWithTag = regexp.MustCompile(`^[^"'#]*:\s+!`)
)

func (f *File) syntaxError(decoder *yaml.Decoder, err error) {
	problem := libraryPrefix.ReplaceAllString(err.Error(), "")
	at := mark(decoder, "parser", "problem_mark")
	if strings.HasPrefix(problem, "unknown anchor") {
		at = mark(decoder, "event", "start_mark")
	}
	var fix string
	for _, m := range syntaxFixes {
		if strings.Contains(problem, m.problem) {
			fix = m.fix
			if m.opening || strings.HasPrefix(m.problem, "expected ','") && mark(decoder, "parser", "context_mark").Line < at.Line {
				at = mark(decoder, "parser", "context_mark")
			}
			break
		}
	}
	start := f.text.index(position{Line: at.Line, Column: 1})
	switch line := string(f.text.runes[start:f.text.skip(start, notBreak)]); {
	case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
		fix = "indent with spaces, not tabs"
	case strings.HasPrefix(line, "```"):
		fix = "remove this line, which is a code fence of Markdown"
	case startsWithTag.MatchString(line):
		fix = tagFix
	}
	// A key without a plain space after it is noticed only on a later line.
	if i := slices.Index(f.text.runes[:f.text.skip(start, notBreak)], '\u00a0'); i >= 0 {
		fix += fmt.Sprintf(", and note that line %d has a no-break space, which YAML takes for a letter", f.text.position(i).Line)
	}
	f.errorf(at, "invalid YAML: %s; %s", problem, fix)
}

// mark reads a position out of the library's parser. Its errors give no column, and a line that is often that of
// the enclosing block, although it knows both. TestSyntaxErrors fails if an upgrade moves these fields.
func mark(decoder *yaml.Decoder, owner, name string) position {
	m := reflect.ValueOf(decoder).Elem().FieldByName("parser").Elem().FieldByName(owner).FieldByName(name)
	return position{Line: int(m.FieldByName("line").Int()) + 1, Column: int(m.FieldByName("column").Int()) + 1}
}
