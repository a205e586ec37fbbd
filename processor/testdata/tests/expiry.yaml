name: expiry
sources:
  visits: {time: at, grace: 0}
  pages: {table: true}
steps:
  - id: counted
    from: visits
    aggregate: {by: [page, user], ttl: 1m, fields: {n: count()}}
  - id: titled
    lookup: {table: pages, key: page, as: p, missing: drop}
  - filter: n < 2
  - select: {who: user, title: p.title, page: page}
sinks:
  - {topic: once, key: [who, page]}
tests:
  - name: a group that leaves the filter gets a tombstone under the sink's key
    given:
      - {topic: pages, key: a, value: {title: A}}
      - {topic: visits, value: {page: a, user: u, at: 1000}}
      - {topic: visits, value: {page: a, user: u, at: 2000}}
    expect:
      - {key: [u, a], value: {who: u, title: A, page: a}}
      - {key: [u, a], value: null}
  - name: the tombstone of an expired group passes a sharded lookup and a filter
    given:
      - {topic: pages, key: a, value: {title: A}}
      - {topic: visits, value: {page: a, user: u, at: 1000}}
      - {topic: visits, value: {page: a, user: v, at: 100000}}
    expect:
      - {key: [u, a], value: {who: u, title: A, page: a}}
      - {key: [u, a], value: null}
      - {key: [v, a], value: {who: v, title: A, page: a}}
  - name: a group that never had a table row emits nothing
    given:
      - {topic: visits, value: {page: b, user: u, at: 1000}}
    expect: []
