name: table-sources
sources:
  staff: {table: true, key: badge, time: at, grace: 0s, keyed_by: $key}
  prices: {table: global, as_events: true, time: at, grace: 0s}
  visits: {time: at, grace: 0s}
steps:
  - {id: hired, from: staff, select: {badge: badge, time: $time}}
  - {id: repriced, from: prices, aggregate: {window: {tumbling: 10s}, fields: {n: count()}}}
  - {id: counted, select: [n]}
  - {id: found, from: visits, lookup: {table: staff, key: badge, as: who}}
  - {id: by-team, aggregate: {by: {team: who.team}, window: {tumbling: 10s}, fields: {n: count()}}}
  - {id: visited, select: [team, n]}
sinks:
  - {topic: hired, from: hired}
  - {topic: counted, from: counted}
  - {topic: visited, from: visited}
tests:
  - name: steps go by the Kafka key and the source's time, and lookups by its key
    given:
      - {topic: staff, key: ada, value: {badge: 7, team: x, at: 1000}}
      - {topic: staff, key: ada, value: {badge: 8, team: y, at: 2000}}
      - {topic: visits, value: {badge: 8, at: 3000}}
      - {topic: visits, value: {badge: 8, at: 11000}} # closes the window, although the table's time is behind
    expect:
      - {topic: hired, key: ada, value: {badge: 7, time: 1000}}
      - {topic: hired, key: ada, value: {badge: 8, time: 2000}}
      - {topic: visited, value: {team: y, n: 1}}
  - name: a table's records are events with as_events, and move its watermark
    given:
      - {topic: prices, key: tea, value: {at: 1000}}
      - {topic: prices, key: tea, value: {at: 2000}}
      - {topic: prices, key: tea, value: {at: 11000}}
    expect:
      - {topic: counted, value: {n: 2}}
