name: ten-steps
sources:
  sales: {}
steps:
  - set:
      cents: price * quantity
  - set:
      tax: price * 19 / 100
  - set:
      large: quantity > 5
  - set:
      shop: upper(channel)
  - set:
      lane: id % 16
  - set:
      letters: len(sku)
  - set:
      item: lower(sku)
  - set:
      net: price - (discount ?? 0)
  - set:
      online: channel != "store"
  - select: [id, cents, tax, large, shop, lane, letters, item, net, online]
sinks:
  - topic: priced
