# table-sum.yaml behind a foreign-key join, which gives the plan epochs. It groups by a column of the other table,
# so the rows cross two shuffles.
name: ${RUN:-latency}

sources:
  rows: {topic: "${RUN:-latency}-events", table: true, keyed_by: $key}
  groups: {topic: "${RUN:-latency}-groups", table: true, keyed_by: $key}

steps:
  - id: grouped
    from: rows
    join: {with: groups, key: k, with_key: $key, as: group}
  - id: tally
    aggregate:
      by: {k: group.k}
      fields:
        n: sum(version)
        sent: max(sent)

sinks:
  - topic: ${RUN:-latency}-results
