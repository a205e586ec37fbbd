name: debezium
sources:
  people: {unwrap: debezium}
  items: {unwrap: debezium}
  timed: {unwrap: debezium, time: at}
  keyless: {unwrap: debezium, key: id}
  loose: {unwrap: debezium}
sinks:
  - {topic: by-key, from: people}
  - {topic: by-name, from: people, key: name}
  - {topic: by-line, from: items, key: [order, line]}
  - {topic: on-time, from: timed}
  - {topic: by-id, from: keyless}
  - {topic: as-read, from: loose}
tests:
  - name: a delete goes by the stored row and not by before, and its tombstone adds nothing
    given:
      - {topic: people, key: {id: 1}, value: {op: c, after: {id: 1, name: Ada}}}
      - advance: 1s
      - {topic: people, key: {id: 1}, value: {op: d, before: {id: 1, name: ""}}}
      - advance: 1s
      - {topic: people, key: {id: 1}, value: null}
    expect:
      - {topic: by-key, key: "1", value: {id: 1, name: Ada}}
      - {topic: by-key, key: "1", value: null}
      - {topic: by-name, key: Ada, value: {id: 1, name: Ada}}
      - {topic: by-name, key: Ada, value: null}
  - name: the delete of a row that was never read reaches the sinks that keep its key
    given:
      - {topic: people, key: {id: 1}, value: null}
      - {topic: items, key: {order: 1, line: 2}, value: {op: d, before: {order: 1, line: 2}}}
    expect:
      - {topic: by-key, key: "1", value: null}
      - {topic: by-line, key: "[1,2]", value: null}
  - name: an unchanged TOAST column keeps its value, and a second snapshot changes nothing
    given:
      - {topic: timed, key: {id: 1}, value: {op: r, after: {at: 1, bio: long}}}
      - {topic: timed, key: {id: 1}, value: {op: u, after: {at: 2, bio: __debezium_unavailable_value}}}
      - {topic: timed, key: {id: 1}, value: {op: r, after: {at: 2, bio: long}}}
    expect:
      - {topic: on-time, key: "1", value: {at: 1, bio: long}}
      - {topic: on-time, key: "1", value: {at: 2, bio: long}}
  - name: a TOAST column without a stored value is a dead letter, also under a new primary key
    given:
      - {topic: people, key: {id: 1}, value: {op: u, after: {id: 1, bio: __debezium_unavailable_value}}}
      - {topic: people, key: {id: 1}, value: {op: c, after: {id: 1, bio: __debezium_unavailable_value}}}
    expect:
      - {topic: dead-letters, value: {op: u, after: {id: 1, bio: __debezium_unavailable_value}}, headers: {weir-reason: missing}}
      - {topic: dead-letters, value: {op: c, after: {id: 1, bio: __debezium_unavailable_value}}, headers: {weir-reason: missing}}
  - name: a truncate deletes the older rows of every partition, and keeps the newer
    given:
      - {topic: timed, partition: 1, key: {id: 1}, value: {op: c, after: {at: 1}, source: {lsn: 10}}}
      - {topic: timed, partition: 1, key: {id: 2}, value: {op: c, after: {at: 2}, source: {lsn: 30}}}
      - advance: 1s
      - {topic: timed, partition: 0, value: {op: t, source: {lsn: 20}}}
      - advance: 1s
      - {topic: timed, partition: 2, key: {id: 3}, value: {op: c, after: {at: 3}, source: {lsn: 15}}}
    expect:
      - {topic: on-time, key: "1", value: {at: 1}}
      - {topic: on-time, key: "2", value: {at: 2}}
      - {topic: on-time, key: "1", value: null}
  - name: an unreadable change deletes the outdated row
    given:
      - {topic: timed, key: {id: 1}, value: {op: c, after: {at: 1}}}
      - {topic: timed, key: {id: 1}, value: {op: u, after: 5}}
      - {topic: timed, key: {id: 1}, value: {op: u, after: {at: 2}}}
      - {topic: timed, key: {id: 1}, value: {op: u, after: {at: never}}}
    expect:
      - {topic: on-time, key: "1", value: {at: 1}}
      - {topic: on-time, key: "1", value: null}
      - {topic: on-time, key: "1", value: {at: 2}}
      - {topic: on-time, key: "1", value: null}
      - {topic: dead-letters, headers: {weir-reason: decode}}
      - {topic: dead-letters, headers: {weir-reason: time}}
  - name: a delete from the future is not lost
    given:
      - {topic: timed, key: {id: 1}, value: {op: c, after: {at: 1}}}
      - {topic: timed, key: {id: 1}, timestamp: 9000000000000, value: {op: d, before: {at: never}}}
    expect:
      - {topic: on-time, key: "1", value: {at: 1}}
      - {topic: on-time, key: "1", value: null}
  - name: without a Kafka key the source's key identifies a row, and an update may change it
    given:
      - {topic: keyless, value: {op: c, after: {id: 1}}}
      - {topic: keyless, value: {op: u, before: {id: 1}, after: {id: 2}}}
      - advance: 1s
      - {topic: keyless, value: {op: d, before: {id: 2}}}
      - {topic: keyless, value: {op: c, after: {other: 1}}}
    expect:
      - {topic: by-id, key: "1", value: {id: 1}}
      - {topic: by-id, key: "1", value: null}
      - {topic: by-id, key: "2", value: {id: 2}}
      - {topic: by-id, key: "2", value: null}
      - {topic: dead-letters, headers: {weir-reason: eval}}
  - name: with neither key, changes pass one for one, and a truncate cannot be applied
    given:
      - {topic: loose, value: {op: c, after: {id: 1}}}
      - {topic: loose, value: {op: u, after: {id: 1}}}
      - {topic: loose, value: {op: d, before: {id: 1}}}
      - {topic: loose, value: {op: t}}
    expect:
      - {topic: as-read, key: null, value: {id: 1}}
      - {topic: as-read, key: null, value: {id: 1}}
      - {topic: as-read, key: null, value: null}
      - {topic: dead-letters, headers: {weir-reason: decode}}
