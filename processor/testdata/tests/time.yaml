name: app
sources:
  in: {time: t, grace: 0, idle_after: 10s}
steps:
  - {id: counts, aggregate: {window: {tumbling: 1s}, fields: {n: count()}}}
  - select: {from: window_start, n: n}
sinks: [{topic: out}]
tests:
  - name: a silent partition holds time back
    given: [{partition: 1, value: {t: 0}}, {advance: 5s}, {value: {t: 5000}}, {advance: 4s}]
    expect: []
  - name: until it is idle, and what it then brings is late
    given:
      - {partition: 1, value: {t: 0}}
      - advance: 5s
      - value: {t: 5000}
      - advance: 5s
      - {partition: 1, value: {t: 1}}
      - {partition: 1, value: {t: 2}}
      - {partition: 1, value: {t: 5001}}
      - close: windows
    expect:
      - value: {from: 0, n: 1}
      - value: {from: 5000, n: 2}
      - {topic: app.dead-letters, value: {t: 1}, headers: {weir-reason: late, weir-partition: 1, weir-offset: 1}}
      - {topic: dead-letters, value: {t: 2}}
  - name: the clock alone closes nothing
    given: [{value: {t: 0}}, {advance: 100d}]
    expect: []
  - name: closed windows stay closed, and later ones stay open
    given:
      - value: {t: 0}
      - close: windows
      - value: {t: 1}
      - value: {t: 7000}
      - value: {t: 7001}
      - close: windows
      - value: {t: 9000}
    expect:
      - value: {from: 0, n: 1}
      - {topic: dead-letters, headers: {weir-reason: late}}
      - value: {from: 7000, n: 2}
  - name: the future is judged by the test's clock
    given:
      - clock: 2025-01-01T00:00:00Z
      - value: {t: 2025-01-01T00:02:00Z}
      - clock: 2025-01-01T00:01:00Z
      - value: {t: 2025-01-01T00:02:00Z}
      - close: windows
    expect:
      - {topic: dead-letters, headers: {weir-reason: future}, timestamp: 2025-01-01T00:00:00Z}
      - {value: {from: 1735689720000, n: 1}, timestamp: 1735689660000}
