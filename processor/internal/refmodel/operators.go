package refmodel

import (
	"errors"
	"fmt"
	"time"

	"github.com/weirstream/weir/topology/operator"
)

// operators are what the engine runs for `use`. Each does all its work and only then fails a record whose a is text,
// so that nothing of a failed call may last.
var operators = []operator.Definition{
	operator.Define("copies", func(p copies) (operator.Operator, error) { return p, nil }),
	operator.Define("serial", func(struct{}) (operator.Operator, error) { return operator.Func(serial), nil }),
	operator.Define("buckets", func(p buckets) (operator.Operator, error) { return p, nil }),
}

func refuseText(r operator.Record) error {
	if _, isText := r.Text("a"); isText {
		return errKind
	}
	return nil
}

func increment(c operator.Context, entry operator.Entry[int]) (int, error) {
	n, err := entry.Get(c)
	return n + 1, errors.Join(err, entry.Put(c, n+1))
}

// copies emits a record several times, numbered.
type copies struct{ Times int }

func (o copies) Process(c operator.Context, r operator.Record) error {
	for i := range o.Times {
		r.Set("d", i)
		c.Emit(r)
	}
	return refuseText(r)
}

// serial numbers the records of a key as they arrive.
func serial(c operator.Context, r operator.Record) error {
	n, err := increment(c, "n")
	r.Set("d", n)
	c.Emit(r)
	return errors.Join(err, refuseText(r))
}

// buckets counts a key's records by stretches of event time, and emits each count a while after its stretch began.
type buckets struct{ Width, Delay int64 }

func (o buckets) Process(c operator.Context, r operator.Record) error {
	start := r.Time().UnixMilli() / o.Width * o.Width
	_, err := increment(c, operator.Entry[int](fmt.Sprint(start)))
	c.SetTimer(fmt.Sprint(start), time.UnixMilli(start+o.Delay))
	return errors.Join(err, refuseText(r))
}

func (buckets) Timer(c operator.Context, name string, r operator.Record) error {
	n, err := operator.Entry[int](name).Get(c)
	c.Delete(name)
	r.Set("rank", n)
	c.Emit(r)
	return err
}
