package steps

import (
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/record"
)

// TestOperators runs the steps that are advised here.
func TestDropFieldsAdvisesAStepThatRemovesHiddenFields(t *testing.T) {
	d := dropFields{fields: []*record.Field{{Name: "a"}, {Name: "b"}}}
	for kind, want := range map[record.Kind]string{
		record.List: `select: {value: 'map($value, omit(#, ["a", "b"]))'}`,
		record.Text: `select: {value: 'omit(from_json($value), ["a", "b"])'}`,
	} {
		if err := d.hiddenFieldsError(kind); !strings.HasSuffix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
