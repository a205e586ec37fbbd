# Nexmark q8: the people who opened an auction within 10 s of joining.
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
  # A join stores whole records, so each side is cut down first, as the peer's classes cut it.
  - id: openers
    from: auctions
    select: [seller]
  - id: people
    from: persons
    select: [id, name]
  - id: sellers
    join: {with: openers, key: id, with_key: seller, within: 10s, as: auction}
  - select: [id, name]
  - id: once
    dedupe: {by: id, within: 10s}

sinks:
  - topic: ${RUN:-nexmark}-results
