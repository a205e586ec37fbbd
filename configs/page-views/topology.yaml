# How often was each page of a shop viewed, minute by minute, by how many people, and how slowly?
#
#   weir dev configs/page-views/topology.yaml --input views=configs/page-views/views.jsonl
name: page-views

sources:
  views:
    time: at # windows follow the time in each record, not the clock
    grace: 10s # a view may arrive this far out of order

steps:
  - filter: not bot
  - id: per-minute
    aggregate:
      by: page
      window: {tumbling: 1m}
      fields:
        views: count()
        visitors: count_distinct(visitor)
        slowest_ms: max(load_ms)

sinks:
  - topic: views-per-minute
