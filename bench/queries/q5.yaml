# Nexmark q5: the auction with most bids in the last 10 s, every 2 s.
name: ${RUN:-nexmark}

sources:
  bids:
    topic: ${RUN:-nexmark}-bids
    time: date_time
    # The race pauses between its runs. A partition that went idle then could find its windows closed.
    idle_after: never

steps:
  - id: count
    aggregate:
      by: auction
      window: {hopping: 10s, every: 2s}
      fields:
        bids: count()
  - id: hottest
    top:
      window: {tumbling: 2s}
      n: 1
      highest: [bids, auction]
  - select: [auction, window_start, window_end, bids]

sinks:
  - topic: ${RUN:-nexmark}-results
