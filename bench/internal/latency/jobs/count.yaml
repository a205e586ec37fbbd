# An update's count says which of its key's records it covers, and the latest send time confirms that.
name: ${RUN:-latency}

sources:
  events:
    topic: ${RUN:-latency}-events

steps:
  - id: tally
    aggregate:
      by: k
      fields:
        n: count()
        sent: max(sent)

sinks:
  - topic: ${RUN:-latency}-results
