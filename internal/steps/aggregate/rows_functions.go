package aggregate

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// retractingForm is how a function takes rows back. It subtracts, or keeps a bag, or both.
type retractingForm struct {
	// subtracts says that the count and the sum which the function's add gives a row are added up, times its weight.
	subtracts bool
	// item, unless nil, appends what a row puts in the call's bag. It may leave the name empty, for nothing. Rows with
	// one name must have one value.
	item func(it *bagItem, in *input)
	// ranked says that the result depends on the item with the least name, which is therefore kept in the group's entry.
	ranked bool
	// compares says that a name starts with the class of a value that is compared.
	compares bool
	// finish, unless nil, brings the accumulator in line with the bag, for the function's result.
	finish func(c *accumulator, b *bag) error
}

var (
	countForm    = retractingForm{subtracts: true}
	sumForm      = retractingForm{subtracts: true, item: scaleItem, ranked: true, finish: finishScale}
	distinctForm = retractingForm{item: distinctItem, finish: finishCount}
	listForm     = retractingForm{item: listItem, finish: finishCount}
)

func chosenForm(item func(*bagItem, *input), compares bool) retractingForm {
	return retractingForm{item: item, ranked: true, compares: compares, finish: finishChosen}
}

// input is what one call has of a row. None of its arguments is null.
type input struct {
	args  [2]record.Value
	order []byte       // for a function that is ordered
	added *accumulator // by the function's add
	env   *step.Env
	arena *record.Arena
	text  []byte // working space
}

// scaleItem counts the decimals of each scale, since their sum has the greatest.
func scaleItem(it *bagItem, in *input) {
	if in.args[0].Kind() == record.Decimal {
		it.name = binary.BigEndian.AppendUint16(it.name, ^uint16(in.added.sum.Scale()))
	}
}

func finishScale(c *accumulator, b *bag) error {
	scale := 0
	if b.headCopies > 0 {
		if len(b.head.name) != 2 {
			return codec.ErrBroken
		}
		scale = int(^binary.BigEndian.Uint16(b.head.name))
	}
	c.sum.Rescale(scale)
	return nil
}

func distinctItem(it *bagItem, in *input) {
	it.name = distinctName(it.name, in.env, in.args[0], in.arena)
}

func finishCount(c *accumulator, b *bag) error {
	c.reset()
	c.count = b.names
	return nil
}

func listItem(it *bagItem, in *input) {
	it.value = in.args[0].AppendTyped(it.value)
	it.name = appendPlace(it.name, in.order, it.value)
}

// appendPlace appends bytes that sort by event-time order, and that tell apart the values which a join has given one place.
func appendPlace(dst, order, typedJSON []byte) []byte {
	return binary.BigEndian.AppendUint64(append(append(dst, order...), 0), xxhash.Sum64(typedJSON))
}

func (in *input) appendPlace(dst []byte) []byte {
	in.text = in.args[0].AppendTyped(in.text[:0])
	return appendPlace(dst, in.order, in.text)
}

// The classes of values. Only those of one class can be compared.
const (
	numberClass = iota
	textClass
	boolClass
)

// appendRank appends bytes that sort the least value first, or with a positive sign the greatest.
func appendRank(dst []byte, v record.Value, sign int) []byte {
	switch v.Kind() {
	case record.Text:
		dst = append(dst, textClass)
	case record.Bool:
		dst = append(dst, boolClass)
	default:
		dst = append(dst, numberClass)
	}
	start := len(dst)
	dst = record.AppendSortKey(dst, v)
	reverseIfPositive(dst[start:], sign)
	return dst
}

func reverseIfPositive(sortKey []byte, sign int) {
	if sign > 0 {
		for i := range sortKey {
			sortKey[i] = ^sortKey[i]
		}
	}
}

// itemByValue, itemByKey and itemByOrder sort as the rankings byValue, byKey and byOrder choose.
func itemByValue(sign int) func(*bagItem, *input) {
	return func(it *bagItem, in *input) {
		v := in.args[0]
		it.name = appendRank(it.name, v, sign)
		if v.IsNumber() {
			it.name = v.AppendTyped(append(it.name, byte(v.Kind())))
		}
		it.value = record.AppendValue(it.value, v)
	}
}

func itemByKey(sign int) func(*bagItem, *input) {
	return func(it *bagItem, in *input) {
		it.name = in.appendPlace(appendRank(it.name, in.args[1], sign))
		it.value = record.AppendValue(it.value, in.args[0])
	}
}

func itemByOrder(sign int) func(*bagItem, *input) {
	return func(it *bagItem, in *input) {
		it.name = in.appendPlace(it.name)
		reverseIfPositive(it.name, sign)
		it.value = record.AppendValue(it.value, in.args[0])
	}
}

func finishChosen(c *accumulator, b *bag) error {
	c.reset()
	if b.isMixed() {
		c.has |= invalid
	} else if b.headCopies > 0 {
		v, _, err := record.ReadValue(b.head.value)
		c.refer(v, record.Value{}, nil)
		return err
	}
	return nil
}
