name: window-changes
sources:
  clicks: {time: at, grace: 1h}
  pages: {table: true}
steps:
  - {id: counts, from: clicks, aggregate: {by: page, window: {hopping: 20s, every: 10s}, emit: updates, fields: {n: count()}}}
  - {id: found, lookup: {table: pages, key: n, as: p}}
  - changes: {}
  - select: {same: before == null or before.window_start == after.window_start}
sinks:
  - topic: out
tests:
  - name: an event has two versions of one window
    given:
      - {topic: clicks, value: {page: a, at: 1700000000000}}
      - advance: 1s
      - {topic: clicks, value: {page: a, at: 1700000001000}}
    expect:
      - {topic: out, value: {same: true}}
      - {topic: out, value: {same: true}}
      - {topic: out, value: {same: true}}
      - {topic: out, value: {same: true}}
