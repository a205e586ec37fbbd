name: app
sources:
  in: {time: t, idle_after: never}
  ticking: {time: t, idle_after: 1s, when_idle: advance}
steps:
  - {id: counts, from: in, aggregate: {window: {tumbling: 10s}, fields: {n: count()}}}
  - {id: ticks, from: ticking, aggregate: {window: {tumbling: 10s}, fields: {n: count()}}}
  - {from: [counts, ticks], select: {from: second(window_start), n: n}}
sinks: [{topic: out}]
tests:
  - name: a clock that is 50 s fast makes nothing late
    given:
      - clock: 2025-01-01T00:00:00Z
      - {topic: in, value: {t: 2025-01-01T00:00:50Z}}
      - {topic: in, value: {t: 2025-01-01T00:00:00Z}}
      - advance: 14s
      - {topic: in, value: {t: 2025-01-01T00:00:09Z}}
    expect: []
  - name: windows close when the clock gets there
    given:
      - clock: 2025-01-01T00:00:00Z
      - {topic: in, value: {t: 2025-01-01T00:00:50Z}}
      - {topic: in, value: {t: 2025-01-01T00:00:00Z}}
      - advance: 15s
    expect: [{value: {from: 0, n: 1}}]
  - name: the watermark follows the clock no further than the records go
    given:
      - clock: 2025-01-01T00:00:00Z
      - {topic: in, value: {t: 2025-01-01T00:00:50Z}}
      - advance: 1h
    expect: []
  - name: advancing does not pass the clock either
    given:
      - clock: 2025-01-01T00:00:00Z
      - {topic: ticking, value: {t: 2025-01-01T00:00:50Z}}
      - advance: 44s
      - {topic: ticking, value: {t: 2025-01-01T00:00:39Z}}
      - advance: 20s
    expect: [{value: {from: 30, n: 1}}]
