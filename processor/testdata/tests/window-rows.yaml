name: window-rows
sources:
  clicks: {time: at, grace: 1h}
  pages: {table: true}
  grades: {table: true}
steps:
  - {id: counts, from: clicks, aggregate: {by: page, window: {tumbling: 10s}, emit: updates, fields: {n: count()}}}
  - {id: few, filter: n < 4}
  - {id: graded, lookup: {table: grades, key: n, as: g}}
  - {id: grade, select: {page: page, window_start: window_start, grade: g.name}}
  - {id: titled, from: counts, join: {with: pages, key: page, with_key: $key, as: p}}
  - {id: title, select: {title: p.title, n: n}}
  - {id: busiest, from: counts, top: {n: 1, highest: n}}
  - {id: peak, select: [n]}
sinks:
  - {topic: graded, from: grade, key: [page, window_start]}
  - {topic: titled, from: title}
  - {topic: peak, from: peak}
tests:
  - name: an update through a lookup is no tombstone, and each window of a group is a row of its own
    given:
      - {topic: grades, key: "1", value: {name: low}}
      - {topic: grades, key: "2", value: {name: fair}}
      - {topic: pages, key: a, value: {title: A}}
      - advance: 1s
      - {topic: clicks, value: {page: a, at: 1700000000000}}
      - advance: 1s
      - {topic: clicks, value: {page: a, at: 1700000001000}}
      - advance: 1s
      - {topic: clicks, value: {page: a, at: 1700000010000}}
      - advance: 1s
      - {topic: clicks, value: {page: a, at: 1700000002000}}
      - {topic: clicks, value: {page: a, at: 1700000003000}}
    expect:
      - {topic: graded, key: '["a",1700000000000]', value: {page: a, window_start: 1700000000000, grade: low}}
      - {topic: graded, key: '["a",1700000000000]', value: {page: a, window_start: 1700000000000, grade: fair}}
      - {topic: graded, key: '["a",1700000010000]', value: {page: a, window_start: 1700000010000, grade: low}}
      - {topic: graded, key: '["a",1700000000000]', value: {page: a, window_start: 1700000000000, grade: null}}
      - {topic: graded, key: '["a",1700000000000]', value: null}
      - {topic: titled, value: {title: A, n: 1}}
      - {topic: titled, value: {title: A, n: 2}}
      - {topic: titled, value: {title: A, n: 1}}
      - {topic: titled, value: {title: A, n: 3}}
      - {topic: titled, value: {title: A, n: 4}}
      - {topic: peak, key: "1", value: {n: 1}}
      - {topic: peak, key: "1", value: {n: 2}}
      - {topic: peak, key: "1", value: {n: 3}}
      - {topic: peak, key: "1", value: {n: 4}}
