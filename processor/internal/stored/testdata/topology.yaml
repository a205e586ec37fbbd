# The job that the next fixture is made of: every keyed kind, window and aggregate function.
name: kept
shards: 2
sources:
  events: {time: t, grace: 2s, idle_after: never, keyed_by: home}
  replies: {time: t, grace: 2s, idle_after: never}
  names: {table: true, key: k}
  stock: {table: true}
  sites: {table: global}
  owners: {unwrap: debezium}
steps:
  - {id: in, from: events, set: {price: decimal(n) / 8}}
  - id: running
    from: in
    aggregate:
      by: k
      ttl: 1h
      fields: &all
        records: count()
        values: count(maybe)
        odds: count_if(n % 2 == 1)
        different: count_distinct(tag)
        whole: sum(n)
        halves: sum(n / 2)
        exact: sum(price)
        tenths: sum(cost)
        codes: count_distinct(code)
        mean: avg(n)
        least: min(tag)
        most: max(n)
        earliest: first(note)
        latest: last(maybe)
        at_least: min_by(t, n)
        at_most: max_by(tag, n)
        list: collect(n)
  - {id: tumbling, from: in, aggregate: {by: [k, odd], window: {tumbling: 20s}, fields: *all}}
  - {id: zoned, state_version: 2, from: in, aggregate: {window: {tumbling: 1d, zone: "+05:30"}, fields: {n: count()}}}
  - {id: hopping, from: in, aggregate: {by: k, window: {hopping: 15s, every: 5s}, fields: *all}}
  - {id: updating, from: in, aggregate: {by: k, window: {hopping: 20s, every: 10s}, emit: updates, fields: *all}}
  - {id: session, from: in, aggregate: {by: k, window: {session: 4s}, fields: *all}}
  - {id: sliding, from: in, aggregate: {by: k, window: {sliding: 12s}, fields: *all}}
  - {id: renamed, was: counted, from: in, aggregate: {by: k, window: {count: 5}, fields: *all}}
  - {id: unshuffled, from: in, aggregate: {by: home, window: {tumbling: 20s}, fields: {n: sum(n)}}}
  - {id: coded, from: in, aggregate: {by: code, window: {tumbling: 20s}, fields: {n: count()}}}
  - {id: hashed, from: in, aggregate: {by: {h: 'hmac_sha256(k, "fixture key")'}, window: {tumbling: 20s}, fields: {n: count()}}}
  - {id: later, from: in, aggregate: {by: k, from_now: mean, fields: {seen: count(), mean: sum(n) / seen}}}
  - {id: few, filter: seen < 14}
  - {id: titled, lookup: {table: names, key: k, as: name}}
  - {id: ranked, from: in, top: {by: odd, window: {hopping: 20s, every: 10s}, n: 2, highest: [n, tag]}}
  - {id: chained, from: session, top: {window: {tumbling: 1m}, n: 3, highest: whole}}
  - {id: once, from: in, dedupe: {by: k, within: 10s}}
  - {id: pruned, from: once, select: [k, t]}
  - {id: named, from: in, lookup: {table: names, key: k, as: name}}
  - {id: joined, from: in, join: {with: replies, key: k, within: 5s, as: reply, type: outer}}
  - id: matched
    from: in
    match:
      by: k
      within: 14s
      sequence:
        - {as: low, when: n < 7}
        - {as: higher, when: n > low.n}
        - {absent: n == 0}
  - {id: timed, from: in, use: tally, by: k}
  - id: stocked
    from: stock
    aggregate:
      by: k
      fields: {items: count(), whole: sum(n), mean: avg(n), least: min(n), kinds: count_distinct(n), fullest: 'max_by(item, place)'}
  - {id: placed, lookup: {table: sites, key: k, as: site}}
  - {id: owned, from: stock, join: {with: owners, key: k, as: owner, type: outer}}
  - {id: unowned, from: stock, join: {with: owners, key: k, as: owner, type: anti}}
  - {id: fullest, from: stock, top: {by: k, n: 2, highest: place}}
  - {id: busiest, from: in, top: {n: 3, highest: t}}
  - {id: served, from: replies, join: {with: fullest, key: k, as: best}}
  - {id: pairs, aggregate: {by: k, fields: {pairs: count(), n: sum(best.n)}}}
  - {id: moves, from: owned, changes: {}}
  - {id: net, aggregate: {fields: {n: 'sum((after.n ?? 0) - (before.n ?? 0))'}}}
sinks:
  - {topic: tables, from: placed, key: [k, '"placed"']}
  - {topic: tables, from: owned, key: [item, owner.k, '"owned"']}
  - {topic: tables, from: unowned, key: [item, '"unowned"']}
  - {topic: tables, from: busiest, key: [rank, '"busiest"']}
  - {topic: tables, from: pairs, key: [k, '"pairs"']}
  - {topic: tables, from: net, key: '"net"'}
  - {topic: updates, from: running}
  - {topic: updates, from: updating, key: [k, window_start]}
  - {topic: updates, from: titled, key: [k, '"titled"']}
  - topic: results
    from: [coded, hashed, tumbling, zoned, hopping, session, sliding, renamed, unshuffled, ranked, chained, pruned, named, joined, matched, timed]
    headers: {time: $time}
