name: app
sources:
  orders: {time: t}
  payments: {time: t}
  strict: {time: t, grace: 1s}
  clicks: {time: t, keyed_by: k}
  repeats: {time: t}
  steps: {time: t}
  own: {time: t, grace: 10s}
steps:
  - {id: paired, from: orders, join: {with: payments, key: k, within: 30m, as: p, type: left}}
  - {id: paid, select: {paid: p.k}}
  - {id: mixed, from: strict, join: {with: payments, key: k, within: 30m, as: p}}
  - {id: visits, from: clicks, aggregate: {by: k, window: {session: 10m}, fields: {n: count()}}}
  - {id: longest, top: {window: {tumbling: 1m}, n: 1, highest: n}}
  - {id: visited, select: {visit: n}}
  - {id: minutes, from: clicks, aggregate: {by: k, window: {tumbling: 1m}, fields: {n: count()}}}
  - {id: minuted, filter: k == "minute"}
  - {id: once, from: repeats, dedupe: {by: t, within: 1h}}
  - {id: recent, aggregate: {window: {sliding: 1d}, fields: {n: count()}}}
  - {id: slid, select: {recent: n}}
  - {id: matched, from: steps, match: {within: 10m, sequence: [{as: a, when: n == 1}, {as: b, when: n == 2}]}}
  - {id: found, select: {found: b.t}}
  - {id: hasty, from: own, grace: 0s, aggregate: {window: {tumbling: 1s}, fields: {hasty: count()}}}
  - {id: usual, from: own, aggregate: {window: {tumbling: 1s}, fields: {usual: count()}}}
  - {id: patient, from: own, grace: 1m, aggregate: {window: {tumbling: 1s}, fields: {patient: count()}}}
  - {id: owned, from: [hasty, usual, patient], drop_fields: [window_start, window_end]}
sinks: [{topic: out, from: [paid, mixed, visited, minuted, slid, found, owned]}]
tests:
  - name: a join allows a tenth of its span
    given:
      - {topic: orders, value: {k: a, t: 0}}
      - {topic: payments, value: {k: b, t: 200000}}
      - {topic: payments, value: {k: a, t: 20000}}
      - {topic: payments, value: {k: a, t: 19999}}
    expect:
      - value: {paid: a}
      - {topic: dead-letters, headers: {weir-reason: late, weir-step: paired, weir-offset: 2}}
      - {topic: dead-letters, headers: {weir-reason: late, weir-step: mixed, weir-offset: 2}}
  - name: and calls nothing unmatched before that is over
    given:
      - {topic: orders, value: {k: a, t: 0}}
      - {topic: orders, value: {k: b, t: 1980000}}
      - {topic: payments, value: {k: c, t: 1980000}}
    expect: []
  - name: but does so then
    given:
      - {topic: orders, value: {k: a, t: 0}}
      - {topic: orders, value: {k: b, t: 1980001}}
      - {topic: payments, value: {k: c, t: 1980001}}
    expect: [{value: {paid: null}}]
  - name: a source that states a grace keeps it
    given:
      - {topic: strict, value: {k: a, t: 2000}}
      - {topic: strict, value: {k: a, t: 999}}
    expect: [{topic: dead-letters, headers: {weir-reason: late, weir-step: mixed}}]
  - name: a session allows it too, and its result is in time for the next step
    given:
      - {topic: clicks, value: {k: a, t: 0}}
      - {topic: clicks, value: {k: b, t: 659000}}
      - {topic: clicks, value: {k: a, t: 599000}}
      - {topic: clicks, value: {k: b, t: 1260000}}
    expect:
      - {topic: dead-letters, headers: {weir-reason: late, weir-step: minutes}}
      - value: {visit: 2}
  - name: a window beside the session does not wait for it
    given:
      - {topic: clicks, value: {k: minute, t: 0}}
      - {topic: clicks, value: {k: b, t: 65000}}
    expect: [{value: {k: minute, window_start: 0, window_end: 60000, n: 1}}]
  - name: a sliding window behind a shuffle allows five minutes at most
    given:
      - {topic: repeats, value: {t: 400000}}
      - {topic: repeats, value: {t: 100000}}
      - {topic: repeats, value: {t: 99999}}
      - close: windows
    expect:
      - {topic: dead-letters, headers: {weir-reason: late, weir-step: recent, weir-offset: 2}}
      - value: {recent: 1}
      - value: {recent: 2}
  - name: fails with the record at offset 1 of repeats, partition 0, moved the watermark
    given:
      - {topic: repeats, value: {t: 300000}}
      - {topic: repeats, value: {t: 400000}}
      - {topic: repeats, value: {t: 350000}}
      - {topic: repeats, value: {t: 0}}
    expect: []
  - name: match allows a tenth of its span
    given:
      - {topic: steps, value: {n: 2, t: 60000}}
      - {topic: steps, value: {n: 1, t: 0}}
      - {topic: steps, value: {n: 0, t: 120001}}
    expect: [{value: {found: 60000}}]
  - name: each step has its own grace
    given:
      - {topic: own, value: {t: 0}}
      - {topic: own, value: {t: 1000}}
      - {topic: own, value: {t: 1}}
      - {topic: own, value: {t: 11000}}
      - {topic: own, value: {t: 2}}
      - {topic: own, value: {t: 61000}}
    expect:
      - {topic: dead-letters, headers: {weir-step: hasty, weir-offset: 2}}
      - {topic: dead-letters, headers: {weir-step: hasty, weir-offset: 4}}
      - {topic: dead-letters, headers: {weir-step: usual, weir-offset: 4}}
      - value: {hasty: 1}
      - value: {hasty: 1}
      - value: {usual: 2}
      - value: {hasty: 1}
      - value: {usual: 1}
      - value: {usual: 1}
      - value: {patient: 3}
