package weir.bench;

import java.time.Duration;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.kstream.Suppressed;
import org.apache.kafka.streams.kstream.TimeWindows;

/** The queries of bench/queries, in the Streams DSL. */
public final class Queries {
    public record Converted(long auction, long bidder, double price, long dateTime, String extra) {}

    public record Selected(long auction, long price) {}

    public record Counted(long auction, long windowStart, long windowEnd, long bids) {}

    private final StreamsBuilder builder = new StreamsBuilder();
    private final String bids;
    private final String results;
    private final Duration grace;

    Queries(String run, Duration grace) {
        this.bids = run + "-bids";
        this.results = run + "-results";
        this.grace = grace;
    }

    StreamsBuilder build(String query) {
        switch (query) {
            case "q1" -> q1();
            case "q2" -> q2();
            case "count" -> count();
            default -> throw new IllegalArgumentException("no query is named " + query);
        }
        return builder;
    }

    private void q1() {
        builder.stream(bids, Consumed.with(Serdes.ByteArray(), Json.serde(Bids.Full.class)))
                .mapValues(bid -> new Converted(bid.auction, bid.bidder, bid.price * 0.908, bid.dateTime, bid.extra))
                .to(results, Produced.with(Serdes.ByteArray(), Json.serde(Converted.class)));
    }

    private void q2() {
        builder.stream(bids, Consumed.with(Serdes.ByteArray(), Json.serde(Bids.Priced.class)))
                .filter((key, bid) -> bid.auction % 123 == 0)
                .mapValues(bid -> new Selected(bid.auction, bid.price))
                .to(results, Produced.with(Serdes.ByteArray(), Json.serde(Selected.class)));
    }

    // Only the auction and the timestamp cross the repartition topic. Results are held back by suppress and not by
    // EmitStrategy.onWindowClose, which turns the record cache off and so writes every bid to RocksDB and the changelog.
    private void count() {
        builder.stream(bids, Consumed.with(Serdes.ByteArray(), Json.serde(Bids.Timed.class))
                        .withTimestampExtractor((record, previous) -> ((Bids.Timed) record.value()).dateTime))
                .map((key, bid) -> KeyValue.pair(bid.auction, Boolean.TRUE))
                .groupByKey(Grouped.with(Serdes.Long(), Serdes.Boolean()))
                .windowedBy(TimeWindows.ofSizeAndGrace(Duration.ofSeconds(10), grace))
                .count(Materialized.with(Serdes.Long(), Serdes.Long()))
                .suppress(Suppressed.untilWindowCloses(Suppressed.BufferConfig.unbounded()))
                .toStream()
                .map((window, count) -> KeyValue.pair(
                        window.key().toString(),
                        new Counted(window.key(), window.window().start(), window.window().end(), count)))
                .to(results, Produced.with(Serdes.String(), Json.serde(Counted.class)));
    }
}
