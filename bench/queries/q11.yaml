# Nexmark q11: the bids in each session of each bidder.
name: ${RUN:-nexmark}

sources:
  bids:
    topic: ${RUN:-nexmark}-bids
    time: date_time
    # The race pauses between its runs. A partition that went idle then could find its windows closed.
    idle_after: never

steps:
  - id: sessions
    aggregate:
      by: bidder
      window: {session: 10s}
      fields:
        bids: count()

sinks:
  - topic: ${RUN:-nexmark}-results
