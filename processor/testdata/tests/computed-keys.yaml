name: computed-keys
sources:
  orders: {unwrap: debezium}
steps:
  - filter: status == "open"
sinks:
  - {topic: by-id, key: 'concat("order-", id)'}
  - {topic: by-email, key: lower(email)}
tests:
  - name: a row that leaves is deleted under a key that is computed from its own
    given:
      - {topic: orders, key: {id: 1}, value: {op: c, after: {id: 1, status: open, email: A@example.com}}}
      - advance: 1s
      - {topic: orders, key: {id: 1}, value: {op: u, after: {id: 1, status: paid, email: B@example.com}}}
    expect:
      - {topic: by-id, key: order-1, value: {id: 1, status: open, email: A@example.com}}
      - {topic: by-id, key: order-1, value: null}
      - {topic: by-email, key: a@example.com, value: {id: 1, status: open, email: A@example.com}}
      - {topic: by-email, key: a@example.com, value: null}
  - name: a row that never passed the filter emits nothing
    given:
      - {topic: orders, key: {id: 1}, value: {op: u, after: {id: 1, status: paid, email: A@example.com}}}
    expect: []
  - name: a row without a key is deleted under the sink's
    given:
      - {topic: orders, value: {op: u, after: {id: 1, status: paid, email: A@example.com}}}
    expect:
      - {topic: by-id, key: order-1, value: null}
      - {topic: by-email, key: a@example.com, value: null}
