# reshard.yaml in a window that stays open, so that all state is that of windows.
name: ${RUN:-scale}
shards: 4

sources:
  events:
    topic: ${RUN:-scale}-events

steps:
  - id: tally
    aggregate:
      by: id
      window: {tumbling: 87600h}
      emit: updates
      fields:
        n: count()
        sent: max(sent)
        size: coalesce(len(last(payload)), 0)

sinks:
  - topic: ${RUN:-scale}-results
    key: id
