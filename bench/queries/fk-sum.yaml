# The orders and the revenue of each country.
name: ${RUN:-tables}

sources:
  orders: {topic: "${RUN:-tables}-orders", table: true, keyed_by: $key}
  customers: {topic: "${RUN:-tables}-customers", table: true, keyed_by: $key}

steps:
  - id: placed
    from: orders
    join: {with: customers, key: customer_id, with_key: $key, as: customer}
  - id: revenue
    aggregate:
      by: {country: customer.country}
      fields:
        orders: count()
        revenue: sum(amount)

sinks:
  - topic: ${RUN:-tables}-results
