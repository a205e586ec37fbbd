name: one-step
sources:
  sales: {}
steps:
  - select:
      id: id
      cents: price * quantity
      tax: price * 19 / 100
      large: quantity > 5
      shop: upper(channel)
      lane: id % 16
      letters: len(sku)
      item: lower(sku)
      net: price - (discount ?? 0)
      online: channel != "store"
sinks:
  - topic: priced
