# Nexmark q2: the bids of one auction in 123.
name: ${RUN:-nexmark}

sources:
  bids:
    topic: ${RUN:-nexmark}-bids

steps:
  - filter: auction % 123 == 0
  - select: [auction, price]

sinks:
  - topic: ${RUN:-nexmark}-results
