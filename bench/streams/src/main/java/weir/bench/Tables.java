package weir.bench;

import java.nio.charset.StandardCharsets;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.KTable;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.state.KeyValueStore;

/**
 * The joins of changing tables. A source table's topic serves as its changelog, and its store keeps only the fields
 * that the query needs.
 *
 * <p>An inner join is written as a left join that gives null for an order without a customer. Streams' own inner join
 * keeps outdated rows on this input, where an order is updated just as it loses its customer.
 */
public final class Tables {
    public record Placed(long id, long amount, String status, long customerId, String name, long country) {}

    public record Revenue(long country, long orders, long revenue) {}

    /** A primary key, in decimal digits. */
    static final Serde<Long> KEY = Serdes.serdeFrom(
            (topic, id) -> id == null ? null : id.toString().getBytes(StandardCharsets.US_ASCII),
            (topic, digits) -> digits == null ? null : Long.valueOf(new String(digits, StandardCharsets.US_ASCII)));

    static {
        // A join's results are not in the order of their timestamps, and a warning for each would cost CPU time.
        System.setProperty("org.slf4j.simpleLogger.log.org.apache.kafka.streams.kstream.internals.KTableSource", "error");
    }

    private Tables() {}

    public static class Sale {
        long customerId;
        long amount;

        public long getCustomerId() { return customerId; }

        public void setCustomerId(long customerId) { this.customerId = customerId; }

        public long getAmount() { return amount; }

        public void setAmount(long amount) { this.amount = amount; }
    }

    public static final class Order extends Sale {
        long id;
        String status;

        public long getId() { return id; }

        public void setId(long id) { this.id = id; }

        public String getStatus() { return status; }

        public void setStatus(String status) { this.status = status; }
    }

    public static class Resident {
        long country;

        public long getCountry() { return country; }

        public void setCountry(long country) { this.country = country; }
    }

    public static final class Customer extends Resident {
        String name;

        public String getName() { return name; }

        public void setName(String name) { this.name = name; }
    }

    private static <T> KTable<Long, T> table(Job job, String name, Class<T> type) {
        return job.builder().table(job.run() + "-" + name, Consumed.with(KEY, Json.serde(type)));
    }

    // The result has no store, since nothing needs its old rows.
    static void join(Job job) {
        job.write(table(job, "orders", Order.class)
                        .leftJoin(table(job, "customers", Customer.class), (Order order) -> order.customerId,
                                (order, customer) -> customer == null ? null : new Placed(
                                        order.id, order.amount, order.status, order.customerId, customer.name, customer.country))
                        .toStream(),
                KEY, Placed.class);
    }

    // A joined row is a country and an amount, and a group's value is its count and its sum.
    static void joinAndSum(Job job) {
        job.write(table(job, "orders", Sale.class)
                        .leftJoin(table(job, "customers", Resident.class), (Sale sale) -> sale.customerId,
                                (sale, resident) -> resident == null ? null : Rows.of(resident.country, sale.amount),
                                Materialized.<Long, long[], KeyValueStore<Bytes, byte[]>>with(KEY, Rows.SERDE))
                        .groupBy((id, row) -> KeyValue.pair(Rows.of(row[0]), Rows.of(1, row[1])), Grouped.with(Rows.SERDE, Rows.SERDE))
                        .reduce(Rows::sum, (sums, row) -> Rows.of(sums[0] - row[0], sums[1] - row[1]),
                                Materialized.<long[], long[], KeyValueStore<Bytes, byte[]>>with(Rows.SERDE, Rows.SERDE)
                                        .withStoreType(Materialized.StoreType.IN_MEMORY))
                        .filter((country, sums) -> sums[0] > 0)
                        .mapValues((country, sums) -> new Revenue(country[0], sums[0], sums[1]))
                        .toStream(),
                Rows.SERDE, Revenue.class);
    }
}
