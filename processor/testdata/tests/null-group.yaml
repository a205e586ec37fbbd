name: app
sources:
  in: {time: t, grace: 0s}
steps:
  - {id: counted, aggregate: {by: k, ttl: 10s, fields: {n: count()}}}
  - {id: total, from: in, aggregate: {fields: {n: count()}}}
  - {id: windows, from: in, aggregate: {by: k, window: {tumbling: 1s}}}
sinks:
  - {from: counted, topic: text}
  - {from: counted, topic: json, key_format: json}
  - {from: counted, topic: named, key: k}
  - {from: total, topic: total}
  - {from: windows, topic: windows}
tests:
  - name: the null group and the text null have keys of their own, but not in a final window
    given:
      - {value: {t: 1000}}
      - {value: {t: 1000, k: "null"}}
      - {value: {t: 1000, k: '"null"'}}
      - close: windows
    expect:
      - {topic: text, key: "null", value: {k: null, n: 1}}
      - {topic: text, key: '"null"', value: {k: "null", n: 1}}
      - {topic: text, key: '""null""', value: {k: '"null"', n: 1}}
      - {topic: json, key: "null", value: {k: null, n: 1}}
      - {topic: json, key: '"null"', value: {k: "null", n: 1}}
      - {topic: json, key: '"\"null\""', value: {k: '"null"', n: 1}}
      - {topic: named, key: "null", value: {k: null, n: 1}}
      - {topic: named, key: '"null"', value: {k: "null", n: 1}}
      - {topic: named, key: '""null""', value: {k: '"null"', n: 1}}
      - {topic: total, key: "null", value: {n: 1}}
      - {topic: total, key: "null", value: {n: 2}}
      - {topic: total, key: "null", value: {n: 3}}
      - {topic: windows, key: null, value: {k: null, window_start: 1000, window_end: 2000}}
      - {topic: windows, key: "null", value: {k: "null", window_start: 1000, window_end: 2000}}
      - {topic: windows, key: '"null"', value: {k: '"null"', window_start: 1000, window_end: 2000}}
  - name: the null group expires under its key
    given:
      - {value: {t: 1000}}
      - {value: {t: 20000, k: a}}
    expect:
      - {topic: text, key: "null", value: {k: null, n: 1}}
      - {topic: text, key: "null", value: null}
      - {topic: text, key: a}
      - {topic: json, key: "null", value: {k: null, n: 1}}
      - {topic: json, key: "null", value: null}
      - {topic: json, key: '"a"'}
      - {topic: named, key: "null", value: {k: null, n: 1}}
      - {topic: named, key: "null", value: null}
      - {topic: named, key: a}
      - {topic: total, key: "null", value: {n: 1}}
      - {topic: total, key: "null", value: {n: 2}}
      - {topic: windows, key: null}
