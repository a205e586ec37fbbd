package weir.bench;

import java.util.Arrays;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Repartitioned;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueIterator;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;

/**
 * The ten largest orders of each product. Any order may come to lead once others are deleted, so all are kept. A
 * KTable's aggregate would hold a product's orders in one value, and rewrite it for each change; this keeps an entry
 * for each order, in the order of rank.
 */
public final class TopOrders {
    public record Ranked(long product, long rank, long id, long amount) {}

    private static final int N = 10;
    private static final int KEPT = 3 * N;
    private static final long NONE = -1;
    private static final String ORDERS = "orders";
    private static final String SORTED = "sorted";
    private static final String LEADERS = "leaders";

    private TopOrders() {}

    public static final class Order {
        long product;
        long amount;

        public void setProduct(long product) { this.product = product; }

        public void setAmount(long amount) { this.amount = amount; }
    }

    static void add(Job job) {
        // An entry is written once and deleted once, so a record cache would save nothing.
        job.builder().addStateStore(Stores.keyValueStoreBuilder(Stores.persistentKeyValueStore(SORTED), Rows.SERDE, Rows.SERDE));
        job.write(job.builder().stream(job.run() + "-orders", Consumed.with(Tables.KEY, Json.serde(Order.class)))
                        .process(Differ::new, Rows.addStore(job, Stores.persistentKeyValueStore(ORDERS)))
                        .repartition(Repartitioned.with(Rows.SERDE, Rows.SERDE))
                        .process(Ranker::new, SORTED, Rows.addStore(job, Stores.inMemoryKeyValueStore(LEADERS))),
                Rows.SERDE, Ranked.class);
    }

    /** Sends each product that a change touches the order's id, its old amount there and its new one. */
    private static final class Differ extends ContextualProcessor<Long, Order, long[], long[]> {
        private KeyValueStore<long[], long[]> orders;

        @Override
        public void init(ProcessorContext<long[], long[]> context) {
            super.init(context);
            orders = context.getStateStore(ORDERS);
        }

        @Override
        public void process(Record<Long, Order> record) {
            long id = record.key();
            Order order = record.value();
            long[] old = orders.get(Rows.of(id));
            boolean stays = old != null && order != null && old[0] == order.product;
            if (stays && old[1] == order.amount) {
                return;
            }
            if (old != null && !stays) {
                context().forward(new Record<>(Rows.of(old[0]), Rows.of(id, old[1], NONE), record.timestamp()));
            }
            if (order == null) {
                orders.put(Rows.of(id), null);
            } else {
                orders.put(Rows.of(id), Rows.of(order.product, order.amount));
                context().forward(new Record<>(Rows.of(order.product), Rows.of(id, stays ? old[1] : NONE, order.amount), record.timestamp()));
            }
        }
    }

    /**
     * Keeps a product's first orders as pairs of amount and id. A range query is slow, so it keeps more than it needs,
     * and reads the sorted orders only when a leader leaves and none is left to move up.
     */
    private static final class Ranker extends ContextualProcessor<long[], long[], long[], Ranked> {
        private KeyValueStore<long[], long[]> sorted;
        private KeyValueStore<long[], long[]> leaders;

        @Override
        public void init(ProcessorContext<long[], Ranked> context) {
            super.init(context);
            sorted = context.getStateStore(SORTED);
            leaders = context.getStateStore(LEADERS);
        }

        @Override
        public void process(Record<long[], long[]> record) {
            long product = record.key()[0];
            long id = record.value()[0];
            long oldAmount = record.value()[1];
            long amount = record.value()[2];
            if (oldAmount != NONE) {
                sorted.put(place(product, oldAmount, id), null);
            }
            if (amount != NONE) {
                sorted.put(place(product, amount, id), Rows.of(0));
            }
            long[] stored = leaders.get(record.key());
            long[] before = stored == null ? Rows.of() : stored;
            long[] after = without(before, id);
            if (after.length < 2 * N) {
                after = readLeaders(product);
            } else if (amount != NONE) {
                after = with(after, amount, id);
            }
            if (!Arrays.equals(before, after)) {
                leaders.put(record.key(), after.length == 0 ? null : after);
                forwardChanges(record, before, after);
            }
        }

        private static long[] without(long[] pairs, long id) {
            for (int i = 0; i < pairs.length; i += 2) {
                if (pairs[i + 1] == id) {
                    long[] rest = Arrays.copyOf(pairs, pairs.length - 2);
                    System.arraycopy(pairs, i + 2, rest, i, rest.length - i);
                    return rest;
                }
            }
            return pairs;
        }

        /** Leaves out an order that ranks behind all that are kept, since others may lie between. */
        private static long[] with(long[] pairs, long amount, long id) {
            for (int i = 0; i < pairs.length; i += 2) {
                if (amount > pairs[i] || amount == pairs[i] && id > pairs[i + 1]) {
                    long[] more = Arrays.copyOf(pairs, Math.min(pairs.length + 2, 2 * KEPT));
                    System.arraycopy(pairs, i, more, i + 2, more.length - i - 2);
                    more[i] = amount;
                    more[i + 1] = id;
                    return more;
                }
            }
            return pairs;
        }

        /** Returns a key that sorts larger amounts first, and then larger ids. */
        private static long[] place(long product, long amount, long id) {
            return Rows.of(product, ~amount, ~id);
        }

        private long[] readLeaders(long product) {
            long[] pairs = new long[2 * KEPT];
            int length = 0;
            try (KeyValueIterator<long[], long[]> range = sorted.range(Rows.of(product), place(product, 0, 0))) {
                while (length < pairs.length && range.hasNext()) {
                    long[] key = range.next().key;
                    pairs[length] = ~key[1];
                    pairs[length + 1] = ~key[2];
                    length += 2;
                }
            }
            return Arrays.copyOf(pairs, length);
        }

        private void forwardChanges(Record<long[], long[]> cause, long[] before, long[] after) {
            long product = cause.key()[0];
            for (int i = 0; i < Math.min(Math.max(before.length, after.length), 2 * N); i += 2) {
                long rank = i / 2 + 1;
                if (i >= after.length) {
                    context().forward(new Record<long[], Ranked>(Rows.of(product, rank), null, cause.timestamp()));
                } else if (i >= before.length || before[i] != after[i] || before[i + 1] != after[i + 1]) {
                    context().forward(new Record<>(Rows.of(product, rank), new Ranked(product, rank, after[i + 1], after[i]), cause.timestamp()));
                }
            }
        }
    }
}
