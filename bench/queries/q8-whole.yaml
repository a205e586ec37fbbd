# q8 as one would first write it. The join then shuffles and stores whole people and auctions.
name: ${RUN:-nexmark}

sources:
  persons:
    topic: ${RUN:-nexmark}-persons
    time: date_time
    # The race pauses between its runs. A partition that went idle then could find its records late.
    idle_after: never
  auctions:
    topic: ${RUN:-nexmark}-auctions
    time: date_time
    idle_after: never

steps:
  - id: sellers
    from: persons
    join: {with: auctions, key: id, with_key: seller, within: 10s, as: auction}
  - select: [id, name]
  - id: once
    dedupe: {by: id, within: 10s}

sinks:
  - topic: ${RUN:-nexmark}-results
