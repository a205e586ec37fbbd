package sample

import (
	"slices"
	"strings"
)

// leastLetters is the length from which two names that are one edit apart count as nearly identical. Shorter ones, such
// as id and ip, often are.
const leastLetters = 5

var separators = strings.NewReplacer("_", "", "-", "")

// sameWord reports whether two names differ only in letter case, underscores and hyphens.
func sameWord(a, b string) bool {
	return strings.EqualFold(separators.Replace(a), separators.Replace(b))
}

// oneEditApart reports whether adding, removing or replacing one letter, or swapping two neighbours, turns one name into
// the other.
func oneEditApart(a, b string) bool {
	longer, shorter := []rune(a), []rune(b)
	if len(longer) < len(shorter) {
		longer, shorter = shorter, longer
	}
	if len(longer) < leastLetters {
		return false
	}
	for len(shorter) > 0 && longer[0] == shorter[0] {
		longer, shorter = longer[1:], shorter[1:]
	}
	switch {
	case len(longer) == 0:
		return false
	case len(longer) > len(shorter):
		return slices.Equal(longer[1:], shorter)
	case slices.Equal(longer[1:], shorter[1:]):
		return true
	}
	return longer[0] == shorter[1] && longer[1] == shorter[0] && slices.Equal(longer[2:], shorter[2:])
}
