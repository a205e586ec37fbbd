# Keeps each key's count and last payload. A result gives only the payload's length, so the sink is cheap to follow.
name: ${RUN:-scale}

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
