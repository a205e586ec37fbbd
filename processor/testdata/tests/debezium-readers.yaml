name: debezium-readers
sources:
  people: {unwrap: debezium, table: true}
  places: {unwrap: debezium, table: global}
  visits: {}
  loose: {unwrap: debezium}
steps:
  - {id: found, from: visits, lookup: {table: people, key: person, as: who}}
  - {id: placed, lookup: {table: places, key: place, as: at}}
sinks:
  - {topic: found, from: placed}
  - {topic: copy, from: people}
  - {topic: by-id, from: loose, key: id}
tests:
  - name: a column that cannot be filled in is one dead letter, though a lookup and a sink read the table
    given:
      - {topic: people, key: {id: 1}, value: {op: u, after: {id: 1, bio: __debezium_unavailable_value}}}
    expect:
      - {topic: dead-letters, headers: {weir-reason: missing}}
  - name: a new row of a global table that lacks a column is a dead letter
    given:
      - {topic: places, key: {id: 1}, value: {op: c, after: {id: 1, map: __debezium_unavailable_value}}}
    expect:
      - {topic: dead-letters, headers: {weir-reason: missing}}
  - name: a delete without a Kafka key has the sink's key
    given:
      - {topic: loose, value: {op: c, after: {id: 1}}}
      - {topic: loose, value: {op: d, before: {id: 1}}}
    expect:
      - {topic: by-id, key: "1", value: {id: 1}}
      - {topic: by-id, key: "1", value: null}
