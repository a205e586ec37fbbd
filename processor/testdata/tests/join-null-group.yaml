name: shop
sources:
  orders: {table: true}
  banned: {table: true}
steps:
  - {id: counts, from: orders, aggregate: {by: customer, fields: {n: count()}}}
  - {id: allowed, join: {with: banned, key: customer, with_key: $key, type: anti}}
sinks:
  - {topic: out}
tests:
  - name: the null group keeps its key through a join
    given:
      - {topic: orders, key: "1", value: {customer: null}}
      - {topic: orders, key: "1", value: null}
    expect:
      - {topic: out, key: "null", value: {customer: null, n: 1}}
      - {topic: out, key: "null", value: null}
