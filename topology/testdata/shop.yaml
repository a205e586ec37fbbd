name: shop
shards: 8

sources:
  orders: {topic: shop.orders, time: placed_at, keyed_by: customer}

steps:
  - id: paid
    filter: status == "paid"
  - id: spent
    aggregate:
      by: customer
      fields: {total: sum(amount)}
  - from: paid
    explode: {line: lines}
  - id: size
    route:
      bulk: line.count >= 10
      single: true
  - id: discounted
    from: size.bulk
    set: {factor: 0.9}
  - id: hourly
    from: [discounted, size.single]
    aggregate:
      by: {sku: line.sku}
      window: {tumbling: 1h}
      fields:
        revenue: sum(line.price * (factor ?? 1))
  - filter: revenue > 0

sinks:
  - topic: revenue-by-sku
  - {topic: spent-by-customer, from: spent}
