# The ten largest orders of each product, keyed by product and rank.
name: ${RUN:-tables}

sources:
  orders: {topic: "${RUN:-tables}-orders", table: true, keyed_by: $key}

steps:
  - id: largest
    top: {by: product, n: 10, highest: [amount, id]}
  - select: [product, rank, id, amount]

sinks:
  - {topic: "${RUN:-tables}-results", key: [product, rank]}
