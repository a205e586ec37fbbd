package expr

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/weirstream/weir/internal/record"
)

// Limits on the source. docs/internals/input-limits.md states these and the ones below.
const (
	maxSourceBytes = 65_536
	maxNesting     = 500
	// maxNodes is reached only by operators that repeat an operand, such as a < b < c, nested in one another.
	maxNodes = 100_000
	// maxFoldedBytes bounds the constants that are worked out while one expression is compiled.
	maxFoldedBytes = 4 * record.MaxBytes
)

// Limits on one evaluation.
const (
	// maxWork bounds all the loops of an expression together. Every value that a loop's body yields costs
	// workPerValue plus its bytes, which bounds both time and the growth of the arena.
	maxWork      = 200_000_000
	workPerValue = 16

	maxItems        = 1_000_000 // in a range, in a list that is sorted, or matched by one regular expression
	maxDigits       = 1000      // of a decimal, on either side of the point
	maxPatternBytes = 4096      // of a regular expression
	maxFormatBytes  = 256       // of a time format
	maxSetBytes     = 1024      // of the characters to trim or translate, among which each code point is looked for
	maxCompared     = 1000      // code points of a text whose edit distance is taken, at a quadratic cost
)

var (
	errTooLarge = fmt.Errorf("the result is larger than %d bytes", record.MaxBytes)
	errTooDeep  = fmt.Errorf("the result nests more than %d levels deep", record.MaxDepth)
	errTooMany  = fmt.Errorf("more than %d items", maxItems)
	errTooLong  = fmt.Errorf("loops over lists took more than %d units of work on one record; move work out of the loop with let, or use explode", maxWork)
)

// clip cuts s to at most n bytes and an ellipsis, so that no message grows with the data.
func clip(s string, n int) string {
	if len(s) <= n {
		return s
	}
	for n > 0 && !utf8.RuneStart(s[n]) {
		n--
	}
	return strings.Clone(s[:n]) + "..."
}

func quoted(s string) string { return strconv.Quote(clip(s, 48)) }
