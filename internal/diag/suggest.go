package diag

import (
	"fmt"
	"strings"
)

// Suggest returns the fix for a word that is not among names: the nearest of them, or else what there is.
func (l *List) Suggest(word string, names []string) string {
	if l.Full() {
		return ""
	}
	switch meant := Nearest(word, names); {
	case len(names) == 0:
		return "remove it"
	case meant == "":
		return "use " + Join(names, "or")
	case strings.EqualFold(meant, word):
		return fmt.Sprintf("letter case matters, so write %q", meant)
	default:
		return fmt.Sprintf("did you mean %q?", meant)
	}
}

// Join lists names in prose, the last after conjunction, and cuts a long list short.
func Join(names []string, conjunction string) string {
	const most = 16
	switch last := len(names) - 1; {
	case last < 1:
		return strings.Join(names, "")
	case last > most:
		return fmt.Sprintf("%s %s %d more", strings.Join(names[:most], ", "), conjunction, len(names)-most)
	default:
		return strings.Join(names[:last], ", ") + " " + conjunction + " " + names[last]
	}
}

// longestTypo bounds the words that are compared, since a comparison is quadratic.
const longestTypo = 40

// Nearest returns the name of which word is most likely a misspelling, if any.
func Nearest(word string, names []string) string {
	if len(word) > longestTypo {
		return ""
	}
	word = strings.ToLower(word)
	best := ""
	least := min(len(word)/3, 3) + 1
	for _, name := range names {
		lower := strings.ToLower(name)
		if len(lower) > longestTypo || max(len(lower)-len(word), len(word)-len(lower)) >= least {
			continue
		}
		if d := distance(word, lower); d < least {
			best = name
			least = d
		}
	}
	return best
}

// distance counts the insertions, deletions, replacements and swaps of neighbours that turn a into b.
func distance(a, b string) int {
	var rows [3][2 * longestTypo]int // lowering a letter can lengthen it by half
	older := &rows[0]
	old := &rows[1]
	row := &rows[2]
	for j := range len(b) + 1 {
		row[j] = j
	}
	for i := 1; i <= len(a); i++ {
		older, old, row = old, row, older
		row[0] = i
		for j := 1; j <= len(b); j++ {
			row[j] = min(old[j], row[j-1], old[j-1]) + 1
			if a[i-1] == b[j-1] {
				row[j] = min(row[j], old[j-1])
			}
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], older[j-2]+1)
			}
		}
	}
	return row[len(b)]
}
