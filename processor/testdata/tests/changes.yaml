name: audit
sources:
  orders: {unwrap: debezium, grace: 0}
  items: {table: true}
  clicks: {}
steps:
  - {id: open, from: orders, filter: status != "void"}
  - {id: events, changes: {}}
  - id: per-minute
    aggregate: {window: {tumbling: 1m}, fields: {deletes: 'sum(after == null ? 1 : 0)', all: count()}}
  - {id: tagged, from: items, explode: {tag: tags}}
  - select: [tag]
  - {id: tag-events, changes: true}
  - {id: best, from: clicks, top: {n: 1, highest: v}}
  - {id: second, from: clicks, top: {by: k, n: 1, highest: -v}}
  - from: [best, second]
    changes:
sinks:
  - {topic: netted}
  - {topic: events, from: events}
  - {topic: per-minute, from: per-minute}
  - {topic: tags, from: tag-events}
tests:
  - name: every change is an event, at the time of the change
    given:
      - clock: 2025-01-01T00:00:00Z
      - {topic: orders, key: "1", value: {op: c, after: {status: new}}}
      - {topic: orders, key: "1", value: {op: u, after: {status: new}}}
      - {topic: orders, key: "1", value: {op: u, after: {status: paid}}}
      - {topic: orders, key: "2", value: {op: c, after: {status: new}}}
      - {topic: orders, key: "3", value: {op: d, before: {}}}
      - advance: 1m
      - {topic: orders, key: "1", value: {op: d, before: {}}}
      - {topic: orders, key: "2", value: {op: u, after: {status: void}}}
      - close: windows
    expect:
      - {topic: events, key: "1", value: {before: null, after: {status: new}}}
      - {topic: events, key: "1", value: {before: {status: new}, after: {status: paid}}}
      - {topic: events, key: "1", value: {before: {status: paid}, after: null}}
      - {topic: events, key: "2", value: {before: null, after: {status: new}}}
      - {topic: events, key: "2", value: {before: {status: new}, after: null}}
      - {topic: per-minute, value: {window_start: 1735689600000, window_end: 1735689660000, deletes: 0, all: 3}}
      - {topic: per-minute, value: {window_start: 1735689660000, window_end: 1735689720000, deletes: 2, all: 2}}
  - name: a change behind the watermark counts in the window that is open
    given:
      - clock: 2025-01-01T00:05:00Z
      - {topic: orders, key: "1", value: {op: c, after: {status: new}}}
      - {topic: orders, key: "2", value: {op: c, after: {status: new}}, timestamp: 2025-01-01T00:00:00Z}
      - close: windows
    expect:
      - {topic: events, key: "1"}
      - {topic: events, key: "2"}
      - {topic: per-minute, value: {window_start: 1735689900000, window_end: 1735689960000, deletes: 0, all: 2}}
  - name: each row that is made of a changed one has an event if it differs
    given:
      - {topic: items, key: a, value: {tags: [x, y, z]}}
      - {topic: items, key: a, value: {tags: [x, w]}}
    expect:
      - {topic: tags, key: '["a",0]', value: {before: null, after: {tag: x}}}
      - {topic: tags, key: '["a",1]', value: {before: null, after: {tag: y}}}
      - {topic: tags, key: '["a",1]', value: {before: {tag: y}, after: {tag: w}}}
      - {topic: tags, key: '["a",2]', value: {before: null, after: {tag: z}}}
      - {topic: tags, key: '["a",2]', value: {before: {tag: z}, after: null}}
  - name: behind a shuffle, an update is still one event
    given:
      - {topic: clicks, value: {k: a, v: 1}}
      - {topic: clicks, value: {k: a, v: 2}}
    expect:
      - {topic: netted, key: "1", value: {before: null, after: {k: a, v: 1, rank: 1}}}
      - {topic: netted, key: "1", value: {before: {k: a, v: 1, rank: 1}, after: {k: a, v: 2, rank: 1}}}
      - {topic: netted, key: '["a",1]', value: {before: null, after: {k: a, v: 1, rank: 1}}}
