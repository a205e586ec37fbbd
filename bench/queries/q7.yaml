# Nexmark q7: the highest bid of each 10 s.
name: ${RUN:-nexmark}

sources:
  bids:
    topic: ${RUN:-nexmark}-bids
    time: date_time
    # The race pauses between its runs. A partition that went idle then could find its windows closed.
    idle_after: never

steps:
  - id: highest
    top:
      window: {tumbling: 10s}
      n: 1
      highest: price
  - select: [auction, bidder, price, date_time]

sinks:
  - topic: ${RUN:-nexmark}-results
