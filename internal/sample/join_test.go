package sample_test

import (
	"testing"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/sample"
)

func TestAJoinsConditionSeesTheOtherSideUnderItsName(t *testing.T) {
	values := map[string]string{"in": `{"id":1,"Price":2}`, "other": `{"id":1,"price":3,"amount":4}`}
	for where, want := range map[string]string{"o.price > Price": "", "o.amonut > 1": `they have "amount"`} {
		g := parse(t, "", "{id: j, join: {with: other, key: id, as: o, type: anti, where: "+where+"}}")
		s := sample.New(g)
		for _, source := range g.Sources {
			if value, ok := values[source.Name]; ok {
				if err := s.Source(source).Add(0, &record.Message{Value: []byte(value)}, nil); err != nil {
					t.Fatal(err)
				}
			}
		}
		_, err := s.Check()
		wantMistake(t, where, err, want)
	}
}
