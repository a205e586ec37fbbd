name: shop
sources:
  orders: {table: true}
  customers: {table: true}
  visits: {time: t}
steps:
  - {id: placed, from: orders, join: {with: customers, key: customer, with_key: id, as: customer, where: customer.active, type: left}}
  - {id: shown, select: {total: total, name: customer.name}}
  - {id: strangers, from: visits, join: {with: customers, key: who, with_key: id, type: anti, ttl: 10s}}
sinks:
  - {topic: placed, from: shown, key: $key}
  - {topic: strangers, from: strangers}
tests:
  - name: an order follows its customer, and is never deleted on the way
    given:
      - {topic: orders, key: "1", value: {customer: 7, total: 5}}
      - {topic: customers, key: "7", value: {id: 7, name: Ann, active: true}}
      - {topic: customers, key: "7", value: {id: 7, name: Anna, active: true}}
      - {topic: customers, key: "7", value: {id: 7, name: Anna, active: false}}
      - {topic: orders, key: "1", value: null}
    expect:
      - {topic: placed, key: "1", value: {total: 5, name: null}}
      - {topic: placed, key: "1", value: {total: 5, name: Ann}}
      - {topic: placed, key: "1", value: {total: 5, name: Anna}}
      - {topic: placed, key: "1", value: {total: 5, name: null}}
      - {topic: placed, key: "1", value: null}
  - name: events with one key are rows of their own, until they match or expire
    given:
      - {topic: visits, partition: 0, key: web, value: {who: 7, t: 1600000000000}}
      - {topic: visits, partition: 0, key: web, value: {who: 8, t: 1600000001000}}
      - {topic: visits, partition: 0, key: web, value: {who: 9, t: 1600000020000}}
      - {topic: customers, key: "9", value: {id: 9}}
      - {topic: visits, partition: 0, key: web, value: {who: 6, t: 1600000010500}}
      - close: windows
    expect:
      - {topic: strangers, key: "visits:0:0", value: {who: 7, t: 1600000000000}}
      - {topic: strangers, key: "visits:0:0", value: null}
      - {topic: strangers, key: "visits:0:1", value: {who: 8, t: 1600000001000}}
      - {topic: strangers, key: "visits:0:1", value: null}
      - {topic: strangers, key: "visits:0:2", value: {who: 9, t: 1600000020000}}
      - {topic: strangers, key: "visits:0:2", value: null}
      - {topic: strangers, key: "visits:0:3", value: {who: 6, t: 1600000010500}}
