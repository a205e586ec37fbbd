# count.yaml behind a filter that keeps every record, and costs enough for the driver to outrun weir on the same cores.
name: ${RUN:-latency}

sources:
  events:
    topic: ${RUN:-latency}-events

steps:
  - filter: sha512(repeat(tag, 1024)) != tag
  - id: tally
    aggregate:
      by: k
      fields:
        n: count()
        sent: max(sent)

sinks:
  - topic: ${RUN:-latency}-results
