package large

import "fmt"

// results has the value that each result must reach, and the one that it has come with. Zero stands for none.
type results struct {
	job       job
	want, got []int32
	missing   int // results that lack the value that is wanted
	count     int // records that have come
	numbers   []int64
	err       error
}

func newResults(j job) *results {
	return &results{job: j, want: make([]int32, j.results), got: make([]int32, j.results)}
}

// add raises the value that a result must reach, and returns it.
func (r *results) add(result, by int) int32 {
	if r.want[result] == r.got[result] {
		r.missing++
	}
	r.want[result] += int32(by)
	return r.want[result]
}

// check takes a record of the output.
func (r *results) check(record []byte) {
	r.count++
	r.numbers = appendNumbers(r.numbers[:0], record)
	result, value := r.job.read(r.numbers)
	isNew := result >= 0 && result < int64(len(r.want)) && value > int64(r.got[result])
	switch {
	case isNew && value == int64(r.want[result]):
		r.got[result] = int32(value)
		r.missing--
	case isNew && value < int64(r.want[result]) && r.job.updates:
		r.got[result] = int32(value)
	case r.err == nil:
		r.err = fmt.Errorf("the result %s is wrong, or came twice", record)
	}
}

func (r *results) decided() bool { return r.missing == 0 || r.err != nil }

// appendNumbers appends the value of each run of digits.
func appendNumbers(numbers []int64, text []byte) []int64 {
	inNumber := false
	for _, c := range text {
		isDigit := '0' <= c && c <= '9'
		if isDigit && !inNumber {
			numbers = append(numbers, 0)
		}
		if isDigit {
			numbers[len(numbers)-1] = 10*numbers[len(numbers)-1] + int64(c-'0')
		}
		inNumber = isDigit
	}
	return numbers
}
