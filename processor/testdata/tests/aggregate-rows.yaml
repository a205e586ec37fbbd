name: aggregate-rows
sources:
  orders: {table: true}
steps:
  - {id: customers, aggregate: {by: customer, fields: {spent: sum(total), best: max(total)}}}
  - {id: all, aggregate: {fields: {customers: count(), spent: sum(spent)}}}
sinks:
  - {topic: customers, from: customers}
  - {topic: all, from: all}
tests:
  - name: without by there is a row before any input
    given:
      - close: windows
    expect:
      - {topic: all, value: {customers: 0, spent: null}}
