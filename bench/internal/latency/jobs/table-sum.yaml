# An aggregate that reads a table directly, which needs no epochs. A row's version counts its updates, so the sum says
# which of a group's records a result covers.
name: ${RUN:-latency}

sources:
  rows: {topic: "${RUN:-latency}-events", table: true, keyed_by: $key}

steps:
  - id: tally
    aggregate:
      by: k
      fields:
        n: sum(version)
        sent: max(sent)

sinks:
  - topic: ${RUN:-latency}-results
