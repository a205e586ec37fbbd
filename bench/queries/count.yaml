# The bids of each auction in each 10 s of event time, once the window has closed.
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
      window: {tumbling: 10s}
      fields:
        bids: count()

sinks:
  - topic: ${RUN:-nexmark}-results
