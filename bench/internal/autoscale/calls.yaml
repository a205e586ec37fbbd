name: ${RUN}
shards: 6
sources:
  calls: {topic: "${RUN}-calls"}
steps:
  - use: wait
    params: {millis: 40}
  - id: counts
    aggregate: {by: k, fields: {n: count()}}
sinks:
  - topic: ${RUN}-counts
