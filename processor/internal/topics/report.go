package topics

// CopyReport is what an instance says in the meta topic of a task that it holds but does not run yet.
type CopyReport struct {
	Ready       bool  `json:"ready"`
	Percent     int64 `json:"percent"`
	SecondsLeft int64 `json:"seconds_left"`
}

// InstanceReport is the record under InstanceKey. It changes only while something is being restored.
type InstanceReport struct {
	Version int                   `json:"version"`
	Copies  map[string]CopyReport `json:"copies"` // by task
}
