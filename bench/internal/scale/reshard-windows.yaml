# reshard.yaml behind short windows of the same key. Both steps are in one segment, so every result waits for a window
# of the segment whose state moves.
name: ${RUN:-scale}
shards: 4

sources:
  events:
    topic: ${RUN:-scale}-events
    grace: 500ms
    idle_after: 1s
    when_idle: advance

steps:
  - id: windows
    aggregate:
      by: id
      window: {tumbling: 100ms}
      fields: {n: count(), sent: max(sent), payload: last(payload)}
  - id: tally
    aggregate:
      by: id
      fields:
        n: sum(n)
        sent: max(sent)
        size: coalesce(len(last(payload)), 0)

sinks:
  - topic: ${RUN:-scale}-results
