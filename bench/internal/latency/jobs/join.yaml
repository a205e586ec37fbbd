# Pairs each event with its one reply. The filters are those of aggregate.yaml.
name: ${RUN:-latency}

sources:
  events:
    topic: ${RUN:-latency}-events
    grace: 1s
  replies:
    topic: ${RUN:-latency}-replies
    grace: 1s

steps:
  - id: answers
    from: replies
    filter: sha512(repeat(tag, 1024)) != tag
  - from: events
    filter: sha512(repeat(tag, 1024)) != tag
  - id: pairs
    join: {with: answers, key: id, within: 1s, as: reply}
  - select: {id: id, sent: sent, replied: reply.sent}

sinks:
  - topic: ${RUN:-latency}-results
