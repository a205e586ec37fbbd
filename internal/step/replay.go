package step

// Replayer is the Receiver of a step with Traits.Replays. It can emit its current output again, from which the steps and
// sinks after it are rebuilt when an edit has changed them.
type Replayer interface {
	// Replay emits, as insertions, the output rows that belong to one entry of the state. It is called for each entry
	// in turn, between two epochs, and must not change the state. Each row must equal the retraction that would take it back.
	//
	// An entry with many rows may emit some and return a position, which the next call for that entry gets as from.
	Replay(key, value, from []byte) (next []byte, err error)
}

// KeyReplayer is a Replayer that cannot make rows of state that was written under another Traits.Definition, but can still
// tell their keys, if Traits.Layout is the same.
type KeyReplayer interface {
	// ReplayKey emits a tombstone for the output row of an entry, if it has one.
	ReplayKey(key, value []byte) error
}

// RebuildState is the State that a running task gives a step.
type RebuildState interface {
	// Filling reports whether the step is being rebuilt, and has yet to emit its results. Its sinks may have any of its
	// rows from before, even one that is retracted again by then.
	Filling() bool
}
