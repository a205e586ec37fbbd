# count.yaml, with the bids in Avro.
name: ${RUN:-nexmark}

sources:
  bids:
    topic: ${RUN:-nexmark}-bids
    format: avro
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
