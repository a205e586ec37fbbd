# Each order with its customer, keyed by order.
name: ${RUN:-tables}

sources:
  orders: {topic: "${RUN:-tables}-orders", table: true, keyed_by: $key}
  customers: {topic: "${RUN:-tables}-customers", table: true, keyed_by: $key}

steps:
  - id: placed
    from: orders
    join: {with: customers, key: customer_id, with_key: $key, as: customer}
  - select: {id: id, amount: amount, status: status, customer_id: customer_id, name: customer.name, country: customer.country}

sinks:
  - topic: ${RUN:-tables}-results
