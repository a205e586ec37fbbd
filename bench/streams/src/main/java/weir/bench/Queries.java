package weir.bench;

import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.GlobalKTable;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.state.Stores;

/** The queries of bench/queries. Those without a repartition are here. */
public final class Queries {
    public record Converted(long auction, long bidder, double price, long dateTime, String extra) {}

    public record Selected(long auction, long price) {}

    public record Enriched(long auction, long bidder, long price, long dateTime, String value) {}

    public record Split(long auction, long bidder, long price, String channel, String dir1, String dir2, String dir3) {}

    private Queries() {}

    static void add(String query, Job job) {
        switch (query) {
            case "q0" -> job.rawBids().to(job.results(), Produced.with(Serdes.ByteArray(), Serdes.ByteArray()));
            case "q1" -> q1(job);
            case "q2" -> q2(job);
            case "q5" -> Windowed.q5(job);
            case "q7" -> Windowed.q7(job);
            case "q8", "q8-whole" -> NewSellers.q8(job);
            case "q11" -> Windowed.q11(job);
            case "q13" -> q13(job);
            case "q15" -> Updating.q15(job);
            case "q17" -> Updating.q17(job);
            case "q18" -> Updating.q18(job);
            case "q22" -> job.write(job.read("bids", Events.LinkedBid.class).mapValues(Queries::split), Serdes.ByteArray(), Split.class);
            case "count" -> Windowed.count(job);
            case "fk-join" -> Tables.join(job);
            case "fk-sum" -> Tables.joinAndSum(job);
            case "top-n" -> TopOrders.add(job);
            default -> throw new IllegalArgumentException("no query is named " + query);
        }
    }

    private static void q1(Job job) {
        job.write(job.read("bids", Events.PaddedBid.class)
                        .mapValues(bid -> new Converted(bid.auction, bid.bidder, bid.price * 0.908, bid.dateTime, bid.extra)),
                Serdes.ByteArray(), Converted.class);
    }

    private static void q2(Job job) {
        job.write(job.bids().filter((key, bid) -> bid.auction % 123 == 0).mapValues(bid -> new Selected(bid.auction, bid.price)),
                Serdes.ByteArray(), Selected.class);
    }

    private static void q13(Job job) {
        GlobalKTable<String, String> side = job.builder().globalTable(job.run() + "-side",
                Consumed.with(Serdes.String(), Serdes.String()),
                Materialized.<String, String>as(Stores.inMemoryKeyValueStore("side")).withCachingDisabled());
        job.write(job.bids().join(side, (key, bid) -> Long.toString(bid.auction % 10_000),
                        (bid, value) -> new Enriched(bid.auction, bid.bidder, bid.price, bid.dateTime, value)),
                Serdes.ByteArray(), Enriched.class);
    }

    private static Split split(Events.LinkedBid bid) {
        String[] parts = bid.url.split("/", 7);
        return new Split(bid.auction, bid.bidder, bid.price, bid.channel, parts[3], parts[4], parts[5]);
    }
}
