name: ${RUN}

sources:
  words:
    topic: ${RUN}-words
    idle_after: never

steps:
  - id: counts
    aggregate:
      by: word
      fields:
        seen: count()

sinks:
  - topic: ${RUN}-counts
