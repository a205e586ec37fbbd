package repeatable

import (
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/internal/steps/internal/results"
)

type receiver struct {
	*results.Store
	env        step.Env
	run        step.Emit
	multiplies bool
	inputs     *results.Reader
	outputs    *record.Unpacker

	change  record.Change // that stored outputs are emitted with
	storing bool
	packed  []byte
}

func newReceiver(env step.Env, state step.State, c Config) *receiver {
	return &receiver{
		Store: results.New(state, c.FinalAfter), env: env, inputs: results.NewReader(&env, !c.InPlace), outputs: env.NewUnpacker(),
	}
}

func (s repeatable) Receiver(env step.Env, state step.State) step.Receiver {
	rc := newReceiver(env, state, s.Config)
	rc.multiplies = s.Step.Traits().Multiplies
	env.Outputs = []step.Emit{rc.forward}
	rc.run = step.BuildForUpdates(s.Step, env)
	return rc
}

func (rc *receiver) Receive(key, row []byte) error {
	r, packed, err := rc.inputs.Read(row)
	if err != nil {
		return err
	}
	if !r.IsUpdate() || r.Tombstone || r.Change.Upsert { // nothing will take it back
		rc.run(r)
		return nil
	}
	rc.Select(key, packed, r.Time)
	rc.change = r.Change
	found, err := rc.Repeat(r.Change.Retract, rc.emitStored)
	switch {
	case found:
	case !r.Change.Retract:
		rc.storing = true
		rc.run(r)
		rc.storing = false
		rc.Save()
	case rc.multiplies: // only running it again can tell the keys that a sink has
		rc.run(r)
	default:
		results.Forgotten(r)
		rc.run(r)
	}
	return err
}

// forward takes the step's outputs.
func (rc *receiver) forward(r *record.Record) {
	if rc.storing {
		var ok bool
		rc.packed, ok = rc.env.Pack(rc.packed[:0], r)
		if !ok {
			return
		}
		rc.Add(rc.packed)
	}
	rc.env.Outputs[0](r)
}

func (rc *receiver) emitStored(packed []byte) error {
	r, err := rc.outputs.Unpack(packed)
	if err == nil {
		r.Change = rc.change
		rc.env.Outputs[0](r)
	}
	return err
}

// Replay emits the outputs that an entry of state has, as insertions.
func (rc *receiver) Replay(key, stored, _ []byte) (next []byte, err error) {
	if key == nil {
		return nil, nil
	}
	rc.change = record.Change{Number: 1}
	return nil, rc.Visit(key, stored, rc.emitStored)
}

func (*receiver) Flush() error { return nil }
