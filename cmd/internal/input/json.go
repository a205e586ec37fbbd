package input

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/weirstream/weir/internal/record"
)

const jsonSpace = " \t\r\n"

// eachValue is eachLine for a file of JSON, which may also be indented: a list, whose elements are visited, or one
// object after another. With splitList, a file that is one list of objects on one line is taken apart too.
func eachValue(name string, r *bufio.Reader, splitList bool, visit func(value []byte) error) error {
	start, _ := r.Peek(r.Size()) // whoever reads on meets the error again
	if !mayBeDocument(start) {
		return eachLine(name, r, visit)
	}
	// weir dev keeps all its input in memory anyway.
	content, err := io.ReadAll(r)
	if err != nil {
		return fmt.Errorf("reading input: %w", err)
	}
	text := bytes.TrimPrefix(content, []byte(byteOrderMark))
	if hasIndentedValue(text) || hasOnlyCarriageReturns(text) || splitList && isListOfObjects(text) {
		return (&document{name: name, text: text, visit: visit}).read()
	}
	return eachLine(name, bytes.NewReader(content), visit)
}

// cutLine returns the first line that is not blank, without the space around it, and the lines after it.
func cutLine(text []byte) (line, rest []byte) {
	line, rest, _ = bytes.Cut(bytes.TrimLeft(text, jsonSpace), []byte("\n"))
	return bytes.TrimRight(line, jsonSpace), rest
}

// indentedOpening is a line with only a bracket, and then an indented one.
var indentedOpening = regexp.MustCompile(`(?m)^[\[{]\r?\n[ \t]+["{\[]`)

// mayBeDocument reports whether the start of a file is anything but one value a line that is not a list.
func mayBeDocument(start []byte) bool {
	line, _ := cutLine(bytes.TrimPrefix(start, []byte(byteOrderMark)))
	if isUTF16(start) || len(line) == 0 {
		return false
	}
	return line[0] == '[' || line[0] == '{' && !json.Valid(line) || indentedOpening.Match(start)
}

// hasOnlyCarriageReturns reports whether lines end as on old Macs. JSON takes that line end for a space.
func hasOnlyCarriageReturns(text []byte) bool {
	return bytes.Contains(bytes.TrimSpace(text), []byte("\r")) && !bytes.Contains(text, []byte("\n"))
}

// hasIndentedValue tells a value of several lines, sound or not, from a broken record among others.
func hasIndentedValue(text []byte) bool {
	if indentedOpening.Match(text) {
		return true
	}
	first, rest := cutLine(text)
	if !errors.Is(firstValueError(first), io.ErrUnexpectedEOF) {
		return false
	}
	second, _ := cutLine(rest)
	goesOn := bytes.HasPrefix(rest, []byte(" ")) || bytes.HasPrefix(rest, []byte("\t")) || bytes.HasSuffix(second, []byte(","))
	return goesOn || firstValueError(text) == nil
}

func firstValueError(text []byte) error {
	return json.NewDecoder(bytes.NewReader(text)).Decode(new(json.RawMessage))
}

func isListOfObjects(text []byte) bool {
	inside, isList := bytes.CutPrefix(bytes.TrimLeft(text, jsonSpace), []byte("["))
	return isList && bytes.HasPrefix(bytes.TrimLeft(inside, jsonSpace), []byte("{")) && json.Valid(text)
}

// document is a file of JSON values whose line ends mean nothing.
type document struct {
	name  string
	text  []byte
	visit func(value []byte) error
}

func (d *document) read() error {
	decoder := json.NewDecoder(bytes.NewReader(d.text))
	for {
		start := d.skip(int(decoder.InputOffset()), jsonSpace)
		var value json.RawMessage
		err := decoder.Decode(&value)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return d.malformed(start)
		case value[0] == '[':
			err = d.elements(value, start)
		default:
			err = d.compact(value, start)
		}
		if err != nil {
			return err
		}
	}
}

// elements takes a valid list, and its offset in the file.
func (d *document) elements(list []byte, offset int) error {
	decoder := json.NewDecoder(bytes.NewReader(list))
	_, err := decoder.Token()
	for err == nil && decoder.More() {
		start := d.skip(offset+int(decoder.InputOffset()), jsonSpace+",")
		var element json.RawMessage
		err = decoder.Decode(&element)
		if err == nil {
			err = d.compact(element, start)
		}
	}
	return err
}

func (d *document) compact(value []byte, offset int) error {
	var line bytes.Buffer
	err := json.Compact(&line, value)
	if err == nil && line.Len() > record.MaxBytes {
		err = fmt.Errorf("the value is longer than a record's limit of %d bytes", record.MaxBytes)
	}
	if err == nil {
		err = d.visit(line.Bytes())
	}
	if err != nil {
		return d.at(offset, err)
	}
	return nil
}

// malformed blames the line at which the value that begins at start goes wrong.
func (d *document) malformed(start int) error {
	syntax, ok := errors.AsType[*json.SyntaxError](firstValueError(d.text[start:]))
	if !ok {
		return d.at(start, errors.New("the file is indented JSON, and ends within the value that starts here; add what is missing"))
	}
	return d.at(start+int(syntax.Offset)-1,
		errors.New("the file is indented JSON, and is not valid here; look for a comment, a code fence, NaN, or a missing or surplus comma or quote"))
}

func (d *document) skip(offset int, characters string) int {
	return len(d.text) - len(bytes.TrimLeft(d.text[offset:], characters))
}

func (d *document) at(offset int, err error) error {
	return fmt.Errorf("%s:%d: %w", d.name, 1+bytes.Count(d.text[:offset], []byte("\n")), err)
}
