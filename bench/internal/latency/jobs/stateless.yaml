# Gives one result for each record.
name: ${RUN:-latency}

sources:
  events:
    topic: ${RUN:-latency}-events

steps:
  - select: [id, sent]

sinks:
  - topic: ${RUN:-latency}-results
