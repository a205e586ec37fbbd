name: shop
sources:
  orders: {unwrap: debezium}
  bids: {}
steps:
  - {id: open, from: orders, filter: status == "open"}
  - {id: largest, top: {by: country, n: 3, highest: total}}
  - {id: best-bid, from: bids, top: {by: item, n: 1, highest: amount}}
  - {from: [largest, best-bid], changes: {}}
sinks:
  - {topic: moves}
  - {topic: largest, from: largest, key: [country, rank]}
  - {topic: by-email, from: open, key: email}
  - {topic: by-email, from: [largest, best-bid], key: email}
