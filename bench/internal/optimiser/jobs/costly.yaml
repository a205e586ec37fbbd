name: costly
sources:
  sales: {}
steps:
  - use: stir
    params: {from: id, to: first, rounds: 6000}
  - use: stir
    params: {from: first, to: second, rounds: 6000}
sinks:
  - topic: stirred
