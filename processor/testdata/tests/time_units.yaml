name: app
sources:
  guessed: {time: t, grace: 1d}
  scaled: {time: ts * 1000}
  counted: {time: t, time_unit: s}
  parsed: {time: 'parse_time(t, "%d.%m.%Y %H:%M")', zone: Europe/Oslo, time_unit: s}
  local: {time: t, zone: Europe/Oslo}
  typed: {format: avro, schema: early.avsc, time: at}
  changes: {unwrap: debezium, as_events: true, time: at}
  days: {time: t}
  stamps: {}
steps:
  - {id: read, from: [guessed, scaled, counted, parsed, local, changes, stamps], select: {at: format_time($time)}}
  - {id: shuffled, from: typed, dedupe: {by: plain, within: 1s}}
  - {id: years, select: {years: "[year($time), year(at), year(inner.at), year(plain)]"}}
  - id: daily
    from: days
    aggregate: {by: {hour: 'date_trunc("hour", t)'}, window: {tumbling: 1d}, fields: {earliest: min($time)}}
  - {id: dated, select: {years: "[year(hour), year(window_start), year(earliest)]", at: window_start}}
sinks:
  - {topic: out, from: [read, years]}
  - {topic: stamped, from: dated, timestamp: at}
  - {topic: copies, from: scaled, timestamp: ts}
tests:
  - name: magnitude gives the unit
    given:
      - {topic: guessed, value: {t: 1600000001.5}}
      - {topic: guessed, value: {t: "1600000002000000"}}
      - {topic: guessed, value: {t: 20200913}}
      - {topic: scaled, value: {ts: 1600000003}}
      - {topic: stamps, timestamp: 1600000004, value: {}}
      - {topic: stamps, timestamp: 86400000, value: {}}
    expect:
      - {topic: out, value: {at: "2020-09-13T12:26:41.500Z"}}
      - {topic: out, value: {at: "2020-09-13T12:26:42.000Z"}}
      - {topic: dead-letters, headers: {weir-reason: time}}
      - {topic: out, value: {at: "2020-09-13T12:26:43.000Z"}}
      - {topic: copies, timestamp: 1600000003000}
      - {topic: out, value: {at: "2020-09-13T12:26:44.000Z"}}
      - {topic: out, value: {at: "1970-01-02T00:00:00.000Z"}}
  - name: time_unit gives that of every number, but not of a function's result
    given:
      - {topic: counted, value: {t: 31536000}}
      - {topic: parsed, value: {t: "01.01.1971 01:00"}}
    expect:
      - {topic: out, value: {at: "1971-01-01T00:00:00.000Z"}}
      - {topic: out, value: {at: "1971-01-01T00:00:00.000Z"}}
  - name: local time goes on through the hour that comes twice
    given:
      - {topic: local, value: {t: "2020-10-25 02:59:59"}}
      - {topic: local, value: {t: "2020-10-25 02:00:00"}}
    expect:
      - {topic: out, value: {at: "2020-10-25T00:59:59.000Z"}}
      - {topic: out, value: {at: "2020-10-25T01:00:00.000Z"}}
  - name: a schema's timestamps in 1971 stay there, also behind a shuffle
    given:
      - {topic: typed, value: {at: 31536000000, inner: {at: 31536000000.125}, plain: 1600000000}}
      - topic: changes
        value:
          schema:
            type: struct
            fields:
              - {field: after, type: struct, fields: [{field: at, type: int64, name: io.debezium.time.Timestamp}]}
              - {field: op, type: string}
          payload: {after: {at: 31536000000}, op: c}
    expect:
      - {topic: out, value: {years: [1971, 1971, 1971, 2020]}}
      - {topic: out, value: {at: "1971-01-01T00:00:00.000Z"}}
  - name: so do the times of an aggregate
    given:
      - {topic: days, value: {t: "1971-01-01T05:30:00Z"}}
      - close: windows
    expect:
      - {topic: stamped, value: {years: [1971, 1971, 1971], at: 31536000000}, timestamp: 31536000000}
