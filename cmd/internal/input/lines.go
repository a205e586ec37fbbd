package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/weirstream/weir/internal/record"
)

const byteOrderMark = "\xef\xbb\xbf"

var errLongLine = fmt.Errorf("the line is longer than a record's limit of %d bytes; put each record on a line of its own", record.MaxBytes)

// eachLine visits every line that is not blank, without its ending. The line is valid only during the visit. An
// error is prefixed with name and the line's number.
func eachLine(name string, r io.Reader, visit func(line []byte) error) error {
	reader := bufio.NewReaderSize(r, 64<<10)
	var line []byte
	for number := 1; ; number++ {
		var err error
		line, err = readLine(reader, line[:0])
		if number == 1 {
			if isUTF16(line) {
				return fmt.Errorf("%s: the file is UTF-16; convert it to UTF-8, as with iconv -f UTF-16 -t UTF-8", name)
			}
			line = bytes.TrimPrefix(line, []byte(byteOrderMark))
		}
		last := errors.Is(err, io.EOF)
		if err != nil && !last && !errors.Is(err, errLongLine) {
			return fmt.Errorf("reading input: %w", err)
		}
		text := bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))
		if len(text) > record.MaxBytes {
			return fmt.Errorf("%s:%d: %w", name, number, errLongLine)
		}
		if len(bytes.Trim(text, " \t\r")) > 0 {
			if err := visit(text); err != nil {
				return fmt.Errorf("%s:%d: %w", name, number, err)
			}
		}
		if last {
			return nil
		}
	}
}

// readLine appends a line and its ending. It gives up as soon as the line is sure to be too long.
func readLine(reader *bufio.Reader, line []byte) ([]byte, error) {
	for len(line) <= record.MaxBytes+len(byteOrderMark)+len("\r\n") {
		part, err := reader.ReadSlice('\n')
		line = append(line, part...)
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
	return line, errLongLine
}

// isUTF16 knows a file by its byte-order mark, or by the zero beside each of two first characters from ASCII.
func isUTF16(start []byte) bool {
	if bytes.HasPrefix(start, []byte("\xff\xfe")) || bytes.HasPrefix(start, []byte("\xfe\xff")) {
		return true
	}
	if len(start) < 4 {
		return false
	}
	zeros := [4]bool{start[0] == 0, start[1] == 0, start[2] == 0, start[3] == 0}
	return zeros == [4]bool{false, true, false, true} || zeros == [4]bool{true, false, true, false}
}
