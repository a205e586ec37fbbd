package weir.bench;

import java.time.Instant;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.processor.StateRestoreListener;

/** Logs restores in weir's words, so that one driver can follow both engines. */
final class RestoreLog implements StateRestoreListener {
    /** A copy that keeps up with a light load is well within this many offsets of its changelog's end. */
    private static final long CAUGHT_UP = 1_000;

    private final Map<TopicPartition, Long> began = new ConcurrentHashMap<>();

    @Override
    public void onRestoreStart(TopicPartition changelog, String store, long from, long to) {
        began.putIfAbsent(changelog, System.currentTimeMillis());
    }

    @Override
    public void onBatchRestored(TopicPartition changelog, String store, long offset, long entries) {}

    @Override
    public void onRestoreEnd(TopicPartition changelog, String store, long entries) {
        long now = System.currentTimeMillis();
        Long start = began.remove(changelog);
        log("task restored", "\"task\":\"" + changelog.partition() + "\",\"entries\":" + entries
                + ",\"took\":\"" + (start == null ? 0 : now - start) + "ms\"");
    }

    /** Says every two seconds, for ever, if a copy of state is behind or cannot be shown not to be. */
    void watchCopies(KafkaStreams streams) throws InterruptedException {
        while (true) {
            Thread.sleep(2_000);
            try {
                long lag = streams.allLocalStorePartitionLags().values().stream()
                        .flatMap(partitions -> partitions.values().stream())
                        .mapToLong(copy -> copy.offsetLag())
                        .max()
                        .orElse(0);
                if (lag > CAUGHT_UP) {
                    log("restoring", "\"lag\":" + lag);
                }
            } catch (RuntimeException e) {
                log("restoring", "\"error\":\"" + e.getClass().getSimpleName() + "\"");
            }
        }
    }

    private static void log(String message, String fields) {
        System.out.println("{\"time\":\"" + Instant.now() + "\",\"msg\":\"" + message + "\"," + fields + "}");
    }
}
