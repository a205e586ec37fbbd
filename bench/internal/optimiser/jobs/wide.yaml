name: wide
sources:
  orders: {time: at}
  customers: {table: true, key: id}
steps:
  - from: orders
    filter: status != "cancelled"
  - id: buyers
    lookup: {table: customers, key: customer, as: buyer}
  - id: takings
    aggregate:
      by: {region: buyer.region}
      window: {tumbling: 1m}
      fields: {orders: count(), cents: sum(cents)}
sinks:
  - topic: takings
