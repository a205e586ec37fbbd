name: shop
sources:
  orders: {table: true}
  customers: {table: true}
steps:
  - {id: by-key, from: orders, join: {with: customers, key: customer, with_key: $key, as: c}}
  - {id: named, select: {name: c.name}}
  - {id: phones, from: customers, explode: {phone: phones}}
  - {id: by-phone, from: orders, join: {with: phones, key: customer, with_key: $key, as: c}}
  - {id: numbers, select: {phone: c.phone}}
sinks:
  - {topic: named, from: named}
  - {topic: numbers, from: numbers}
tests:
  - name: a pair has the key of its first row alone only where that can have one match
    given:
      - {topic: customers, key: "7", value: {name: Ann, phones: [11, 12]}}
      - {topic: orders, key: "1", value: {customer: 7}}
    expect:
      - {topic: named, key: "1", value: {name: Ann}}
      - {topic: numbers, key: '["1",["7",0]]', value: {phone: 11}}
      - {topic: numbers, key: '["1",["7",1]]', value: {phone: 12}}
