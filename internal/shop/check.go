package shop

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
)

// sink is a topic, with what it must come to and a rule for the way there.
type sink struct {
	suffix   string
	want     func(*Job) map[string]string
	onTheWay func(*Job, []*kgo.Record) error
}

var sinks = []sink{
	{"-placed", (*Job).placed, neverDeletes},
	{"-revenue", (*Job).revenue, nil},
	{"-total", (*Job).total, onlyGrows},
	{"-best", (*Job).best, nil},
	{"-everyone", (*Job).everyone, neverDeletes},
}

// Sinks returns the topics that the job writes.
func (j *Job) Sinks() (topics []string) {
	for _, s := range sinks {
		topics = append(topics, j.name+s.suffix)
	}
	return topics
}

// Check takes the committed records of the sinks, each partition in order, once all input has been processed.
func (j *Job) Check(committed []*kgo.Record) (err error) {
	for _, s := range sinks {
		topic := j.name + s.suffix
		records := slices.DeleteFunc(slices.Clone(committed), func(r *kgo.Record) bool { return r.Topic != topic })
		problem := compareLast(records, s.want(j))
		if s.onTheWay != nil {
			problem = errors.Join(problem, s.onTheWay(j, records))
		}
		if problem != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", topic, problem))
		}
	}
	return err
}

func compareLast(records []*kgo.Record, want map[string]string) error {
	got := map[string]string{}
	for _, r := range records {
		got[string(r.Key)] = string(r.Value)
	}
	for _, key := range slices.Concat(slices.Sorted(maps.Keys(want)), slices.Sorted(maps.Keys(got))) {
		if got[key] != want[key] {
			return fmt.Errorf("the key %s ends in `%s`, want `%s`", key, got[key], want[key])
		}
	}
	return nil
}

func neverDeletes(_ *Job, records []*kgo.Record) error {
	for _, r := range records {
		if r.Value == nil {
			return fmt.Errorf("the live row %s is deleted at offset %d", r.Key, r.Offset)
		}
	}
	return nil
}

type sums struct{ Orders, Total int }

func (s sums) adding(order int) sums { return sums{s.Orders + 1, s.Total + amountOf(order)} }

// onlyGrows lets the grand total change only by further orders. Once it is complete, it thus never changes.
func onlyGrows(j *Job, records []*kgo.Record) error {
	var before sums
	for _, r := range records {
		var now sums
		if err := json.Unmarshal(r.Value, &now); err != nil {
			return fmt.Errorf("the grand total is `%s` at offset %d: %w", r.Value, r.Offset, err)
		}
		grown := now.Orders > before.Orders && now.Total > before.Total
		if now != before && !grown || now.Orders > len(j.buyers) {
			return fmt.Errorf("the grand total goes from %+v to %+v at offset %d, with %d orders in all", before, now, r.Offset, len(j.buyers))
		}
		before = now
	}
	return nil
}

func (j *Job) placed() map[string]string {
	rows := map[string]string{}
	for id, buyer := range j.buyers {
		rows[fmt.Sprint(id)] = fmt.Sprintf(`{%s,"buyer":%s}`, j.orderFields(id), j.customer(buyer))
	}
	return rows
}

func (j *Job) revenue() map[string]string {
	rows := map[string]string{}
	byCountry := map[int]sums{}
	for id, buyer := range j.buyers {
		country := j.homes[buyer]
		s := byCountry[country].adding(id)
		byCountry[country] = s
		rows[fmt.Sprint(country)] = fmt.Sprintf(`{"country":%d,"orders":%d,"total":%d}`, country, s.Orders, s.Total)
	}
	return rows
}

func (j *Job) total() map[string]string {
	var s sums
	for id := range j.buyers {
		s = s.adding(id)
	}
	return map[string]string{"null": fmt.Sprintf(`{"orders":%d,"total":%d}`, s.Orders, s.Total)}
}

func (j *Job) best() map[string]string {
	spent := map[int]int{}
	for id, buyer := range j.buyers {
		spent[buyer] += amountOf(id)
	}
	ranked := slices.SortedFunc(maps.Keys(spent), func(a, b int) int { return cmp.Or(spent[b]-spent[a], b-a) })
	rows := map[string]string{}
	for i, customer := range ranked[:min(3, len(ranked))] {
		rows[fmt.Sprint(i+1)] = fmt.Sprintf(`{"customer":%d,"total":%d,"rank":%d}`, customer, spent[customer], i+1)
	}
	return rows
}

func (j *Job) everyone() map[string]string {
	rows := map[string]string{}
	for id := range j.homes {
		rows[fmt.Sprint(id)] = j.customer(id)
	}
	return rows
}
