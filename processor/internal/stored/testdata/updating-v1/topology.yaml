# Updating streams under version 1 of the manifest, which stored no rows for them. The job was drained before it stopped.
name: kept
shards: 2
sources:
  owners: {unwrap: debezium}
  stock: {unwrap: debezium}
  events: {time: t, grace: 2s, idle_after: never}
  names: {table: true}
steps:
  - {id: active, from: owners, filter: n > 1}
  - {id: counts, from: events, aggregate: {by: k, fields: {n: count()}}}
  - {id: few, filter: n < 6}
  - {id: named, lookup: {table: names, key: k, as: name}}
  - {id: sums, from: events, aggregate: {by: k, fields: {n: sum(n)}}}
  - {id: large, filter: n > 3}
sinks:
  - {topic: updates, from: active}
  - {topic: tables, from: stock, key: place}
  - {topic: counts, from: named}
  - {topic: sums, from: large, key: [k, '"sum"']}
