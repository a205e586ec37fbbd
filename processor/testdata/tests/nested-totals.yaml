name: nested-totals
sources:
  orders: {table: true}
steps:
  - {id: all, aggregate: {fields: {n: count()}}}
  - {id: again, aggregate: {fields: {rows: count(), n: sum(n)}}}
sinks:
  - topic: out
tests:
  - name: no step sees the row of an aggregate without by missing
    given:
      - close: windows
    expect:
      - {topic: out, value: {rows: 1, n: 0}}
