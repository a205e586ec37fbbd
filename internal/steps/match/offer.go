package match

import (
	"fmt"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

var errAttempts = fmt.Errorf("its group has the limit of %d open attempts, and it would start one more; "+
	"narrow the first element or `by`, or shorten `within`", maxAttempts)

// verdict is what a record would do.
type verdict struct {
	starts bool
	// fitting counts the attempts that wait for it, and ending those of them that wait at the last element.
	fitting, ending int
}

// offer gives a record to the group's attempts. Everything is tested before anything changes, so that a record that
// fails has no part in any.
func (v *receiver) offer(r *record.Record) {
	as := &v.attempts
	last := len(v.elements) - 1
	would, err := v.judge(r)
	v.typedKey = v.typedKey[:0]
	if would.starts {
		v.typedKey = v.by.TypedKey(v.typedKey, v.queue.key[step.SlotBytes:], r)
	}
	completes := would.ending > 0 && last < len(v.names)
	switch {
	case as.damage != nil:
	case err != nil:
		v.env.Fail(r, step.Eval, err)
	case would.starts && last == 0:
		v.emit(&attempt{taken: [maxElements]uint64{as.number()}}, r.Time, r.Nanos, r.Body)
	case completes && !v.overlap:
		for i := range as.open {
			if a := &as.open[i]; a.fits && a.stage == last {
				v.emit(a, r.Time, r.Nanos, r.Body)
				break
			}
		}
		as.releaseAll()
	case would.starts && len(as.open)-would.ending >= maxAttempts:
		v.env.Fail(r, step.TooLarge, errAttempts)
	case would.starts || would.fitting > 0:
		v.advance(r, would)
	}
}

func (v *receiver) judge(r *record.Record) (would verdict, err error) {
	would.starts, err = v.test(r, &attempt{})
	if err != nil {
		return would, err
	}
	var known, fits [maxElements]bool // of the elements that read no other, and so are tested once
	for i := range v.attempts.open {
		a := &v.attempts.open[i]
		if !known[a.stage] {
			fits[a.stage], err = v.test(r, a)
			if err != nil {
				return would, err
			}
			known[a.stage] = len(v.elements[a.stage].sees) == 0
		}
		a.fits = fits[a.stage]
		if a.fits {
			would.fitting++
			if a.stage == len(v.elements)-1 {
				would.ending++
			}
		}
	}
	return would, nil
}

// test evaluates the element that an attempt waits for. The earlier records go straight into the columns, and are no
// edits, so $value stays the record itself.
func (v *receiver) test(r *record.Record, a *attempt) (bool, error) {
	e := &v.elements[a.stage]
	built := r.Arena.Mark()
	var own [maxElements]record.Value
	for _, i := range e.sees {
		column := &r.Columns[v.names[i].Column]
		own[i] = *column
		*column, _, _ = v.attempts.held(a.taken[i])
	}
	v.work += len(e.sees)
	fits, err := e.when.Test(r)
	if err != nil {
		err = fmt.Errorf("%s: %w", v.label(a.stage), err)
	}
	for _, i := range e.sees {
		r.Columns[v.names[i].Column] = own[i]
	}
	r.Arena.Release(built)
	return fits, err
}

// advance lets the attempts that a record fits take it, or end on it.
func (v *receiver) advance(r *record.Record, would verdict) {
	as := &v.attempts
	number := v.queue.number()
	holders := would.fitting - would.ending
	if would.fitting > 0 {
		kept := as.open[:0]
		for i := range as.open {
			a := &as.open[i]
			if a.fits && a.stage == len(v.elements)-1 {
				if a.stage < len(v.names) {
					v.emit(a, r.Time, r.Nanos, r.Body)
				}
				as.release(a)
				continue
			}
			if a.fits {
				a.taken[a.stage] = number
				a.stage++
			}
			kept = append(kept, *a)
		}
		as.open = kept
		v.work = v.work + would.ending
	}
	if would.starts {
		as.open = append(as.open, attempt{deadline: r.Time + v.within, stage: 1, taken: [maxElements]uint64{number}})
		holders++
	}
	as.changed = true
	if holders > 0 {
		as.hold(number, uint64(holders), r.Body, v.typedKey)
	}
}
