# Keys keep changing, and every step forgets them, so state should be level. Each result has a count, and the sum
# of the numbers of the events that it stands for.
name: ${RUN:-soak}
shards: 2

sources:
  # On a busy machine, a partition that went idle could find its windows closed.
  events: {topic: "${RUN:-soak}.events", time: t, grace: 1s, idle_after: never}
  shops: {topic: "${RUN:-soak}.shops", table: true}

steps:
  - filter: i != null
  - id: once
    dedupe: {by: i, within: 5s}
  - id: located
    lookup: {table: shops, key: i % 1000, as: shop, missing: dead_letter}
  - id: windows
    aggregate: {by: user, window: {hopping: 10s, every: 5s}, fields: {n: count(), sum: sum(i + shop.number)}}
  - id: sessions
    from: once
    aggregate: {by: user, window: {session: 3s}, fields: {n: count(), sum: sum(i)}}
  - id: totals
    from: once
    aggregate: {by: user, ttl: 10s, fields: {n: count(), sum: sum(i), notes: count_distinct(note)}}
  - id: sides
    from: once
    route: {even: i % 2 == 0, odd: true}
  - id: pairs
    from: sides.even
    join: {with: sides.odd, key: i, with_key: i - 1, within: 5s, as: other, type: outer}
  - id: paired
    select: {n: 1, sum: '(i ?? 0) + (other.i ?? 0)'}

sinks:
  - {from: windows, topic: "${RUN:-soak}.results", headers: {branch: '"windows"'}}
  - {from: sessions, topic: "${RUN:-soak}.results", headers: {branch: '"sessions"'}}
  - {from: totals, topic: "${RUN:-soak}.results", headers: {branch: '"totals"'}}
  - {from: paired, topic: "${RUN:-soak}.results", headers: {branch: '"pairs"'}}
