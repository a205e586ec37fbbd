name: shop
sources:
  orders: {topic: shop-orders, table: true}
  customers: {topic: shop-customers, table: true}
  lands: {table: true}
steps:
  - {id: placed, from: orders, join: {with: customers, key: customer, with_key: $key, as: c, type: outer, where: amount > c.least}}
  - {id: located, join: {with: lands, key: c.land, with_key: $key, as: l}}
  - {id: largest, top: {n: 1, highest: amount}}
  - {id: named, select: {note: note, city: c.home.city, land: l, topic: $topic}}
sinks:
  - {topic: named, from: named}
tests:
  - name: pruned rows keep what later steps read, at any depth
    given:
      - {topic: lands, key: "se", value: {z: null, a: 1}}
      - {topic: shop-customers, key: "7", value: {land: se, least: 1, home: {city: Lund}, unread: 1}}
      - {topic: shop-orders, key: "1", value: {customer: 7, amount: 5, note: a, unread: 1}}
      - {topic: shop-orders, key: "1", value: {customer: 7, amount: 5, note: b, unread: 2}}
      - {topic: shop-orders, key: "1", value: null}
    expect:
      - {topic: named, key: "1", value: {note: null, city: Lund, land: {z: null, a: 1}, topic: shop-customers}}
      - {topic: named, key: "1", value: {note: a, city: Lund, land: {z: null, a: 1}, topic: shop-orders}}
      - {topic: named, key: "1", value: {note: b, city: Lund, land: {z: null, a: 1}, topic: shop-orders}}
      - {topic: named, key: "1", value: {note: null, city: Lund, land: {z: null, a: 1}, topic: shop-customers}}
