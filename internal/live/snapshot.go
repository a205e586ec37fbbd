package live

// Snapshot is an instance at one moment, and the body of /v1/status, so its JSON names are kept for good. Neither it
// nor anything that it points to ever changes. Counts are of committed batches, since the instance started. Times are
// epoch milliseconds. No list is null.
type Snapshot struct {
	Version   int    `json:"version"`
	Topology  string `json:"topology"`
	Instance  string `json:"instance"`
	AtMS      int64  `json:"at_ms"`
	StartedMS int64  `json:"started_ms"`

	// Live holds until the run is over. Brokers that are down do not end it, since a restart would not fix them.
	Live  bool `json:"live"`
	Ready bool `json:"ready"`
	// NotReady is empty while Ready.
	NotReady Hindrance `json:"not_ready,omitempty"`

	// BatchPhase is "fixed", "warm-up", "steady" or "backlog".
	BatchIntervalMS float64 `json:"batch_interval_ms"`
	BatchPhase      string  `json:"batch_phase"`
	BatchReason     string  `json:"batch_reason"`

	// Shards is zero until the instance has read the manifest, and ReshardingTo unless a reshard is under way.
	Shards       int32 `json:"shards"`
	ReshardingTo int32 `json:"resharding_to,omitempty"`

	// Lag is the sum over Tasks.
	Lag    int64  `json:"lag"`
	Load   Load   `json:"load"`
	Totals Totals `json:"totals"`
	Store  Store  `json:"store"`

	Graph Graph `json:"graph"`
	// Tasks has those that the instance runs, loads or follows, by segment and partition.
	Tasks []Task `json:"tasks"`
	// Tables has those that are being loaded.
	Tables []Table `json:"tables"`
	// Run is nil without --until-end.
	Run *Run `json:"run,omitempty"`
	// Scale is nil until the instance has heard from the group.
	Scale *Scale `json:"scale,omitempty"`
	// Group is nil until Board.Status has asked for it.
	Group *Group `json:"group,omitempty"`
	// History and DeadLetters are bounded, and have the oldest first.
	History     []Sample     `json:"history"`
	DeadLetters []DeadLetter `json:"dead_letters"`
}

// Version is that of Snapshot's JSON. Adding a field does not change it.
const Version = 1

// Hindrance is why an instance is not ready.
type Hindrance string

// The hindrances.
const (
	Starting     Hindrance = "starting"      // it is reaching the brokers, and preparing topics
	LoadingTable Hindrance = "loading_table" // lookups wait for a table
	Joining      Hindrance = "joining"       // it is not in the group, or tasks are on their way to it
	Restoring    Hindrance = "restoring"     // a task that it owns does not run yet
	WarmingUp    Hindrance = "warming_up"    // it is new, and copies the state of tasks that it will take over
	Stalled      Hindrance = "stalled"       // the group's files have no source in common, so nothing is read
	Leaving      Hindrance = "leaving"
)

// Load is how hard the instance has worked in the last seconds.
type Load struct {
	// Busy is the share, from 0 to 1, of the time of all Workers that went into turns and commits.
	Busy float64 `json:"busy"`
	// Turns is the part of Busy without commits. These mostly wait for the brokers, and are frequent under a light load.
	Turns   float64 `json:"turns"`
	Workers int     `json:"workers"`
	// InputPerSecond counts the records that were read from sources.
	InputPerSecond float64 `json:"input_per_second"`
}

// Totals are the counts that belong to no step.
type Totals struct {
	// TurnSeconds sums the turns of all workers. Turns go on during a commit, whose whole time is in Commits.
	TurnSeconds        float64   `json:"turn_seconds"`
	Commits            Histogram `json:"commits"`
	FailedTransactions int64     `json:"failed_transactions"`
	// ThrottledSeconds sums the pauses that brokers have imposed under a quota, on writes, fetches and other requests.
	ThrottledSeconds float64 `json:"throttled_seconds"`
	// Restores counts the starts of tasks that had to replay changelogs first.
	Restores int64 `json:"restores"`
	// TasksGained and TasksReleased count the tasks that the group gave to the instance, and took from it.
	TasksGained   int64 `json:"tasks_gained"`
	TasksReleased int64 `json:"tasks_released"`
}

// Store is the work of the state store: its caches, and Pebble below them. It counts uncommitted batches too.
type Store struct {
	CacheBytes int64 `json:"cache_bytes"`
	// A read by key is one of these: answered in memory, by the second cache on disk, or by Pebble.
	CacheHits   int64 `json:"cache_hits"`
	SpillHits   int64 `json:"spill_hits"`
	CacheMisses int64 `json:"cache_misses"`
	Evictions   int64 `json:"evictions"`

	Flushes           int64   `json:"flushes"`
	FlushedBytes      int64   `json:"flushed_bytes"`
	Ingests           int64   `json:"ingests"`
	IngestedBytes     int64   `json:"ingested_bytes"`
	Compactions       int64   `json:"compactions"`
	CompactedBytes    int64   `json:"compacted_bytes"`
	CompactionSeconds float64 `json:"compaction_seconds"`
	Stalls            int64   `json:"stalls"`
	StallSeconds      float64 `json:"stall_seconds"`
}

// Graph is the topology, and what has gone through it on this instance.
type Graph struct {
	// Nodes has the sources, the steps and the sinks, each after all that it reads.
	Nodes    []Node    `json:"nodes"`
	Edges    []Edge    `json:"edges"`
	Segments []Segment `json:"segments"`
}

// The kinds of Node that are no step's.
const (
	Source = "source"
	Sink   = "sink"
)

// Node is a source, a step, or all the sinks of one topic.
type Node struct {
	// ID is unique: a source's name, a step's id, or "sink:" and the topic.
	ID string `json:"id"`
	// Kind is Source, Sink, or a kind of step such as "filter".
	Kind  string `json:"kind"`
	Topic string `json:"topic,omitempty"`
	// Segments names those that it runs in.
	Segments []string `json:"segments"`
	Stateful bool     `json:"stateful"`
	// Added says why the planner has added the step, and is empty for one that the file has.
	Added string `json:"added,omitempty"`

	// In is counted before a shuffle, by the instance that sends. In an updating stream a retraction is a record, so an
	// update can be two. A sink's Out is what it has written.
	In  int64 `json:"in"`
	Out int64 `json:"out"`
	// Dead has the dead letters by reason. Skipped has the records that were dropped without one: by the same reasons
	// under on_error: skip, and as "tombstone" or "keyless".
	Dead    map[string]int64 `json:"dead,omitempty"`
	Skipped map[string]int64 `json:"skipped,omitempty"`
}

// Edge leads from one Node to another, by their IDs.
type Edge struct {
	From    string `json:"from"`
	To      string `json:"to"`
	Branch  string `json:"branch,omitempty"`
	Shuffle bool   `json:"shuffle"`
	// Updating says that it carries changes to rows, and not only events.
	Updating bool  `json:"updating,omitempty"`
	Records  int64 `json:"records"`
}

// Segment is the part of the graph between shuffles.
type Segment struct {
	Name  string `json:"name"`
	Topic string `json:"topic"` // that its tasks read
	// Stages has the IDs of the steps that are fused, as in the task of this instance that has the most stages now.
	Stages [][]string `json:"stages"`
}

// Role is what an instance does for a task.
type Role string

// The roles.
const (
	RoleRunning   Role = "running"
	RoleRestoring Role = "restoring" // owns it, and is loading it
	RoleWarming   Role = "warming"   // is to take it over once it has caught up
	RoleStandby   Role = "standby"
)

// Task is the instance's part in one task.
type Task struct {
	Task      string `json:"task"`
	Segment   string `json:"segment"`
	Partition int32  `json:"partition"`
	Role      Role   `json:"role"`
	// Lag is the offsets of its input that a running task has yet to commit.
	Lag int64 `json:"lag"`
	// Paused says that it takes no input for now, since it is far ahead in event time. It is no part of the JSON.
	Paused bool `json:"-"`
	// WatermarkMS is nil unless it runs, and has event time.
	WatermarkMS *int64 `json:"watermark_ms,omitempty"`
	StateBytes  int64  `json:"state_bytes"`
	// Restore is nil unless it is catching up with its changelogs.
	Restore *Restore `json:"restore,omitempty"`
}

// Restore is how far a replay has come, in offsets.
type Restore struct {
	Done        int64 `json:"done"`
	Total       int64 `json:"total"`
	SecondsLeft int64 `json:"seconds_left"`
}

// Table is one that is being loaded.
type Table struct {
	Source      string `json:"source"`
	OffsetsLeft int64  `json:"offsets_left"`
}

// Run is how far the instance's source tasks have come towards the end of the input, in offsets.
type Run struct {
	Done  int64 `json:"done"`
	Total int64 `json:"total"`
}

// Group is all instances, as Kafka knew them at some time. Its names are those of `weir status --json`.
type Group struct {
	AtMS int64 `json:"at_ms"`
	// Error says why it could not be read, and then the rest is empty.
	Error string `json:"error,omitempty"`
	// State is "running", "rebalancing", "stalled" or "stopped".
	State     string      `json:"state"`
	Shards    int32       `json:"shards"`
	Instances []Member    `json:"instances"`
	Tasks     []GroupTask `json:"tasks"`
	// FilesDiffer says that the instances do not all have the same File.
	FilesDiffer bool `json:"files_differ"`
}

// Member is one instance of a Group, and how many tasks it has in each role.
type Member struct {
	ID              string  `json:"id"`
	Host            string  `json:"host"`
	Leaving         bool    `json:"leaving"`
	Running         int     `json:"running"`
	Standby         int     `json:"standby"`
	Warming         int     `json:"warming"`
	BatchIntervalMS float64 `json:"batch_interval_ms,omitempty"`
	// File is a digest of the topology file that it runs.
	File string `json:"file,omitempty"`
}

// GroupTask is one task as of its last commit.
type GroupTask struct {
	Task        string `json:"task"`
	Topic       string `json:"topic"`
	Partition   int32  `json:"partition"`
	Owner       string `json:"owner,omitempty"`
	Lag         int64  `json:"lag"`
	WatermarkMS *int64 `json:"watermark_ms,omitempty"`
	StateBytes  int64  `json:"state_bytes"`
	Copies      []Copy `json:"copies"`
}

// Copy is a copy of a task's state that is not being worked on.
type Copy struct {
	Instance    string `json:"instance"`
	Role        string `json:"role"`
	Ready       bool   `json:"ready"`
	Percent     int64  `json:"percent"`
	SecondsLeft int64  `json:"seconds_left"`
}

// Sample is one point of the instance's history.
type Sample struct {
	AtMS            int64   `json:"at_ms"`
	Lag             int64   `json:"lag"`
	BatchIntervalMS float64 `json:"batch_interval_ms"`
	Busy            float64 `json:"busy"`
	InputPerSecond  float64 `json:"input_per_second"`
}

// DeadLetter is one that has been committed. Its texts are valid UTF-8, and come from outside.
type DeadLetter struct {
	AtMS   int64  `json:"at_ms"`
	Step   string `json:"step"`
	Reason string `json:"reason"`
	Error  string `json:"error"`
	// Topic is empty for a step's result, and then Partition and Offset mean nothing.
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Offset    int64  `json:"offset"`
	Key       string `json:"key"`
	Value     string `json:"value"`
	// Clipped says that Key or Value is only the start.
	Clipped bool `json:"clipped"`
}
