name: join-merged
sources:
  orders: {table: true}
  sales: {}
  shops: {table: true}
steps:
  - {id: placed, from: [orders, sales], join: {with: shops, key: shop, with_key: $key, as: s}}
  - select: [n]
sinks:
  - topic: out
tests:
  - name: events that are merged with rows are rows of their own, whatever their keys
    compacted: true
    given:
      - {topic: shops, key: "7", value: {name: Quay}}
      - {topic: orders, key: a, value: {shop: 7, n: 1}}
      - {topic: sales, key: a, value: {shop: 7, n: 2}}
      - {topic: sales, key: a, value: {shop: 7, n: 3}}
      - {topic: sales, value: {shop: 7, n: 4}}
    expect:
      - {topic: out, key: a, value: {n: 1}}
      - {topic: out, value: {n: 2}}
      - {topic: out, value: {n: 3}}
      - {topic: out, value: {n: 4}}
