# Holds windows open. Partitions say once that they are idle, which is a transaction, so they are made to say it soon.
name: ${RUN:-latency}

sources:
  events:
    topic: ${RUN:-latency}-events
    idle_after: 1s

steps:
  - id: tally
    aggregate:
      by: k
      window: {tumbling: 1h}
      fields:
        n: count()

sinks:
  - topic: ${RUN:-latency}-results
