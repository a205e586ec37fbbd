# Four questions about two PostgreSQL tables, whose changes Debezium writes to Kafka. Each sink is a table too: a key's
# last record is its row, or a tombstone.
#
#   weir dev configs/webshop/topology.yaml --records configs/webshop/changes.jsonl
#
# Debezium leaves truncates out unless it has skipped.operations=none.
name: webshop

sources:
  orders: {topic: webshop.public.orders, unwrap: debezium}
  customers: {topic: webshop.public.customers, unwrap: debezium}

steps:
  # SELECT id, customer_id, total FROM orders WHERE status = 'open'
  - from: orders
    filter: status == "open"
  - id: open
    select: [id, customer_id, total]

  # SELECT o.id, o.total, c.name, c.country, c.notes FROM orders o LEFT JOIN customers c ON c.id = o.customer_id
  - id: placed
    from: orders
    join: {with: customers, key: customer_id, with_key: id, as: customer, type: left}
  - id: detailed
    select: {id: id, total: total, name: customer.name, country: customer.country, notes: customer.notes}

  # SELECT country, count(*), sum(total) FROM detailed WHERE country IS NOT NULL GROUP BY country
  - filter: country != null
  - id: revenue
    aggregate:
      by: country
      fields:
        orders: count()
        revenue: sum(total)

  # SELECT customer_id, sum(total) AS spent FROM orders GROUP BY customer_id ORDER BY spent DESC, customer_id DESC LIMIT 3
  - id: spending
    from: orders
    aggregate:
      by: customer_id
      fields:
        spent: sum(total)
  - id: best
    top: {n: 3, highest: [spent, customer_id]}

sinks:
  - {from: open, topic: webshop.open-orders, key: id}
  - {from: detailed, topic: webshop.order-details, key: id}
  - {from: revenue, topic: webshop.revenue, key: country}
  - {from: best, topic: webshop.top-customers, key: rank}

tests:
  - name: follows an order that is paid, a customer who moves, and a delete
    given:
      - {topic: customers, key: {id: 1}, value: {op: r, after: {id: 1, name: Ada, country: GB, notes: Ring twice}}}
      - {topic: orders, key: {id: 10}, value: {op: c, after: {id: 10, customer_id: 1, status: open, total: 30}}}
      - {topic: orders, key: {id: 10}, value: {op: u, after: {id: 10, customer_id: 1, status: paid, total: 30}}}
      # PostgreSQL does not send a large value that has not changed.
      - {topic: customers, key: {id: 1}, value: {op: u, after: {id: 1, name: Ada, country: FR, notes: __debezium_unavailable_value}}}
      - {topic: orders, key: {id: 10}, value: {op: d, before: {id: 10}, after: null}}
    expect:
      - {topic: webshop.open-orders, key: "10", value: {id: 10, customer_id: 1, total: 30}}
      - {topic: webshop.open-orders, key: "10", value: null}

      - {topic: webshop.order-details, key: "10", value: {id: 10, total: 30, name: Ada, country: GB, notes: Ring twice}}
      - {topic: webshop.order-details, key: "10", value: {id: 10, total: 30, name: Ada, country: FR, notes: Ring twice}}
      - {topic: webshop.order-details, key: "10", value: null}

      - {topic: webshop.revenue, key: GB, value: {country: GB, orders: 1, revenue: 30}}
      - {topic: webshop.revenue, key: GB, value: null}
      - {topic: webshop.revenue, key: FR, value: {country: FR, orders: 1, revenue: 30}}
      - {topic: webshop.revenue, key: FR, value: null}

      - {topic: webshop.top-customers, key: "1", value: {customer_id: 1, spent: 30, rank: 1}}
      - {topic: webshop.top-customers, key: "1", value: null}
