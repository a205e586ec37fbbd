# This job was stopped in a reshard from 2 shards to 3, with a part of the first segment's state moved.
name: kept
shards: 2
sources:
  events: {time: t, grace: 2s, idle_after: never}
steps:
  - {id: hopping, from: events, aggregate: {by: n, window: {hopping: 40s, every: 10s}, fields: {records: count(), tags: count_distinct(tag)}}}
  - {id: running, from: hopping, aggregate: {by: n, ttl: 1h, fields: {windows: count(), records: sum(records)}}}
  - {id: once, from: events, dedupe: {by: [k, odd], within: 10s}}
sinks:
  - {topic: updates, from: running}
  - {topic: results, from: hopping}
  - {topic: results, from: once}
