name: ${RUN}

sources:
  orders:
    topic: ${RUN}-orders
    time: at
    grace: 2s
    idle_after: never

steps:
  - id: totals
    from: orders
    aggregate:
      by: customer
      fields:
        orders: count()
        spent: sum(amount)

  - id: short
    from: orders
    aggregate:
      by: [region, customer]
      window: {tumbling: 10s}
      fields:
        orders: count()
        coupons: count(coupon)
        even: count_if(amount % 2 == 0)
        items: count_distinct(item)
        spent: sum(amount)
        least: min(amount)
        most: max(amount)
        mean: avg(amount)
        first_id: first(id)
        last_id: last(id)
        ids: collect(id)
        cheapest: min_by(id, amount)
        dearest: max_by(id, amount)

  - id: long
    from: short
    aggregate:
      by: region
      window: {tumbling: 1m}
      fields:
        orders: sum(orders)
        most: max(most)
        customers: count_distinct(customer)

sinks:
  - topic: ${RUN}-copy
    from: orders
  - topic: ${RUN}-totals
    from: totals
  - topic: ${RUN}-short
    from: short
  - topic: ${RUN}-long
    from: long
