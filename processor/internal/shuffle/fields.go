package shuffle

import (
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/graph"
)

// Fields says, at the head of a block, which fields its records carry.
type Fields string

// Whole is for records that are not pruned, and for rows that are no records.
const Whole Fields = ""

// FieldsOf returns the fields that a step needs of the records in its shuffle.
func FieldsOf(node *graph.Node) Fields {
	if node.Projection == nil {
		return Whole
	}
	encoded := []byte{'o'}
	for _, name := range node.ProjectedNames() {
		encoded = codec.AppendBytes(encoded, name)
	}
	return Fields(encoded)
}

func (f Fields) names() (names []string, err error) {
	in := codec.Read([]byte(f[1:]))
	for in.More() {
		names = append(names, string(in.Bytes()))
	}
	return names, in.Err()
}

// Lacking is the error for a block that was written before an edit made the topology read more of its records.
type Lacking struct{ what string }

func (l *Lacking) Error() string {
	return "it still holds records that an earlier version of the topology sent without " + l.what +
		"; run that version once more and stop it with SIGTERM, which drains its shuffles, and then start this one"
}

// within returns an error unless a block that carries those fields has all of f.
func (f Fields) within(carried []byte) error {
	if len(carried) == 0 || string(carried) == string(f) {
		return nil
	}
	has, err := Fields(carried).names()
	if err != nil {
		return err
	}
	if f == Whole {
		return &Lacking{"all their fields"}
	}
	needs, err := f.names()
	for _, name := range needs {
		if _, found := slices.BinarySearch(has, name); !found {
			return &Lacking{fmt.Sprintf("the field %q", name)}
		}
	}
	return err
}
