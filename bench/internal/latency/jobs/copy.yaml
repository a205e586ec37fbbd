# Writes as much as it reads.
name: ${RUN:-latency}

sources:
  events:
    topic: ${RUN:-latency}-events

sinks:
  - topic: ${RUN:-latency}-results
