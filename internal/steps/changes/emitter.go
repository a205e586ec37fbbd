package changes

import (
	"encoding/binary"
	"fmt"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

type emitter struct {
	Config
	env      step.Env
	unpacker *record.Unpacker
	order    []byte
}

func newEmitter(c Config, env step.Env) emitter {
	return emitter{Config: c, env: env, unpacker: record.NewUnpacker(env.Fields, nil)}
}

// emit pairs the values that a row has lost with those that it has gained, and uses up their weights. There is more than
// one of either only where rows share a key.
func (e *emitter) emit(versions []version) error {
	for {
		before := takeOne(versions, -1)
		after := takeOne(versions, 1)
		if before == nil && after == nil {
			return nil
		}
		if err := e.emitEvent(before, after); err != nil {
			return fmt.Errorf("reading a row: %w", err)
		}
	}
}

// takeOne returns the first version whose weight has that sign, or nil.
func takeOne(versions []version, sign int64) *version {
	for i := range versions {
		if v := &versions[i]; v.weight*sign > 0 {
			v.weight -= sign
			return v
		}
	}
	return nil
}

func (e *emitter) emitEvent(before, after *version) error {
	latest := after
	if after == nil {
		latest = before
	}
	r, err := e.unpacker.Unpack(latest.meta)
	if err != nil {
		return err
	}
	if err := setValue(r, e.Before, before); err != nil {
		return err
	}
	if err := setValue(r, e.After, after); err != nil {
		return err
	}
	e.reissue(r.Meta, max(latest.time, e.env.Watermark()))
	e.env.Outputs[0](r)
	return nil
}

func setValue(r *record.Record, field *record.Field, v *version) (err error) {
	var value record.Value
	if v != nil {
		value, _, err = record.ReadValue(v.value)
	}
	r.Set(field, value)
	return err
}

// reissue makes an event's Meta of its row's. Events of one time are ordered as their rows are, and those of one row as
// they were emitted.
func (e *emitter) reissue(m *record.Meta, time int64) {
	nanos := m.Nanos
	if time != m.Time {
		nanos = 0
	}
	m.Time = 0
	m.Nanos = 0
	e.order = m.AppendOrder(e.order[:0])
	m.Reissue(e.env.ID, time)
	m.Nanos = nanos
	m.Topic = ""
	m.Place = binary.BigEndian.AppendUint64(append(m.Place, e.order...), e.env.Sequence())
	if !m.Group.IsNull() {
		m.Key = record.OfText(record.String(m.RawKey))
		m.Place = append(m.Place, m.RawKey...) // rows that stem from one record may be in different tasks
	}
}
