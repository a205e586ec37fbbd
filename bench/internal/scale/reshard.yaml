# tally.yaml, starting from the shard count that the reshard part goes on from.
name: ${RUN:-scale}

shards: 4

sources:
  events:
    topic: ${RUN:-scale}-events

steps:
  - id: tally
    aggregate:
      by: id
      fields:
        n: count()
        sent: max(sent)
        size: coalesce(len(last(payload)), 0)

sinks:
  - topic: ${RUN:-scale}-results
