# Nexmark q1: every bid, with its price in another currency.
name: ${RUN:-nexmark}

sources:
  bids:
    topic: ${RUN:-nexmark}-bids

steps:
  - select:
      auction: auction
      bidder: bidder
      price: price * 0.908
      date_time: date_time
      extra: extra

sinks:
  - topic: ${RUN:-nexmark}-results
