name: updates
sources:
  orders: {unwrap: debezium}
  countries: {table: global}
steps:
  - id: open
    from: orders
    filter: status == "open"
  - id: renamed
    select: {order: id, email: email}
  - id: sized
    from: orders
    route: {big: total > 99, small: total != null}
  - id: found
    from: orders
    lookup: {table: countries, key: country, as: c, missing: drop}
  - select: {name: c.name}
    id: named
  - id: looped
    from: orders
    loop: {while: rounds > 0, steps: [{set: {rounds: rounds - 1}}, {filter: rounds != 5}]}
  - id: lines
    from: orders
    explode: {line: lines}
  - id: wanted
    filter: line > 1
  - id: numbers
    select: [line]
sinks:
  - {topic: open, from: open}
  - {topic: by-order, from: renamed, key: order, headers: {email: email}}
  - {topic: by-email, from: renamed, key: email}
  - {topic: big, from: sized.big}
  - {topic: sized, from: [sized.big, sized.small]}
  - {topic: named, from: named}
  - {topic: looped, from: looped}
  - {topic: lines, from: numbers}
tests:
  - name: a new row reaches only the sinks that it passes to
    given:
      - {topic: countries, key: "NO", value: {name: Norway}}
      - {topic: orders, key: {id: 1}, value: {op: c, after: {id: 1, status: paid, total: 5}}}
    expect:
      - {topic: sized, key: "1", value: {id: 1, status: paid, total: 5}}
      - {topic: looped, key: "1", value: {id: 1, status: paid, total: 5}}
  - name: an update deletes its row wherever it no longer goes, and shows nothing of it
    given:
      - {topic: orders, key: {id: 1}, value: {op: c, after: {id: 1, status: open, email: a, total: 5}}}
      - advance: 1s
      - {topic: orders, key: {id: 1}, value: {op: u, after: {id: 1, status: paid, email: b, rounds: 6}}, headers: {h: x}}
    expect:
      - {topic: open, key: "1", value: {id: 1, status: open, email: a, total: 5}}
      - {topic: open, key: "1", value: null, headers: {h: null}}
      - {topic: by-order, key: "1", value: {order: 1, email: a}}
      - {topic: by-order, key: "1", value: null, headers: {email: null, h: null}}
      - {topic: by-email, key: a, value: {order: 1, email: a}}
      - {topic: by-email, key: a, value: null}
      - {topic: sized, key: "1", value: {id: 1, status: open, email: a, total: 5}}
      - {topic: sized, key: "1", value: null}
      - {topic: looped, key: "1", value: {id: 1, status: open, email: a, total: 5}}
      - {topic: looped, key: "1", value: null}
  - name: no tombstone deletes what another branch has written, and a row that never passed leaves none
    given:
      - {topic: countries, key: "NO", value: {name: Norway}}
      - {topic: orders, key: {id: 1}, value: {op: c, after: {id: 1, total: 5, rounds: 6}}}
      - advance: 1s
      - {topic: orders, key: {id: 1}, value: {op: u, after: {id: 1, total: 100, country: "NO", lines: [1, 2, 0]}}}
    expect:
      - {topic: big, key: "1", value: {id: 1, total: 100, country: "NO", lines: [1, 2, 0]}}
      - {topic: sized, key: "1", value: {id: 1, total: 5, rounds: 6}}
      - {topic: sized, key: "1", value: {id: 1, total: 100, country: "NO", lines: [1, 2, 0]}}
      - {topic: named, key: "1", value: {name: Norway}}
      - {topic: looped, key: "1", value: {id: 1, total: 100, country: "NO", lines: [1, 2, 0]}}
      - {topic: lines, key: "[1,1]", value: {line: 2}}
  - name: the delete of a row that was never read reaches every sink that keeps its key
    given:
      - {topic: orders, key: {id: 1}, value: {op: d, before: {id: 1, email: ""}}}
    expect:
      - {topic: open, key: "1", value: null}
      - {topic: by-order, key: "1", value: null}
      - {topic: big, key: "1", value: null}
      - {topic: sized, key: "1", value: null}
      - {topic: named, key: "1", value: null}
      - {topic: looped, key: "1", value: null}
