name: app
sources:
  in: {time: t}
  ticking: {time: t, when_idle: advance}
steps:
  - {id: counts, from: in, aggregate: {window: {tumbling: 10s}, fields: {n: count()}}}
  - {id: ticks, from: ticking, aggregate: {window: {tumbling: 10s}, fields: {n: count()}}}
  - {from: [counts, ticks], select: {from: window_start, n: n}}
sinks: [{topic: out}]
tests:
  - name: a producer that retries for two minutes loses nothing
    given:
      - {topic: in, partition: 1, timestamp: 0, value: {t: 0}}
      - advance: 125s
      - {topic: in, partition: 0, value: {t: 125000}}
      - {topic: in, partition: 1, value: {t: 1000}}
      - {topic: in, partition: 1, value: {t: 125000}}
    expect: [{value: {from: 0, n: 2}}]
  - name: a partition that stays silent for longer is idle
    given:
      - {topic: in, partition: 1, value: {t: 0}}
      - advance: 129s
      - {topic: in, partition: 0, value: {t: 129000}}
      - advance: 1s
    expect: [{value: {from: 0, n: 1}}]
  - name: an empty partition is idle after ten seconds
    given:
      - {topic: in, partition: 1, value: {t: 0}}
      - {topic: in, partition: 1, value: {t: 20000}}
      - advance: 10s
    expect: [{value: {from: 0, n: 1}}]
  - name: fails with the record at offset 0 of in, partition 1, moved the watermark
    given:
      - {topic: in, partition: 1, value: {t: 20000}}
      - advance: 10s
      - {topic: in, partition: 0, value: {t: 0}}
    expect: []
  - name: the clock does not overtake a producer that retries
    given:
      - {topic: ticking, value: {t: 0}}
      - advance: 125s
      - {topic: ticking, value: {t: 1000}}
      - advance: 130s
    expect: [{value: {from: 0, n: 2}}]
