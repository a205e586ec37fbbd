name: letters
sources:
  in: {}
  rows: {table: true, key: [a, b]}
steps:
  - {id: found, from: in, lookup: {table: rows, key: [a, b], as: row}}
  - {id: counted, aggregate: {by: a, window: {count: 1}, fields: {zero: sum(0), unread: count()}}}
  - {id: once, dedupe: {by: zero, within: 1h}}
  - select: {x: 1 / zero}
sinks:
  - topic: out
tests:
  - name: a table's row that no lookup could find is a dead letter
    given:
      - {topic: rows, value: {a: 1}}
    expect:
      - {topic: dead-letters, value: {a: 1}, headers: {weir-reason: eval, weir-step: rows}}
  - name: a result keeps the fields that nothing reads
    given:
      - {topic: in, value: {a: 1, b: 2}, timestamp: 1700000000000}
      - close: windows
    expect:
      - {topic: dead-letters, value: {a: 1, window_start: 1700000000000, window_end: 1700000000000, zero: 0, unread: 1}}
