package weir.bench;

import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Produced;

/**
 * Runs the equivalent of a file in bench/internal/latency/jobs until SIGTERM, with every setting but the guarantee at its default.
 * Arguments: JOB RUN BROKERS STATE_DIR.
 */
public final class Latency {
    private Latency() {}

    public record Event(long id, int k, long sent) {}

    public record Echo(long id, long sent) {}

    public record Tally(int k, long n, long sent) {
        Tally add(Event event) {
            return new Tally(event.k(), n + 1, Math.max(sent, event.sent()));
        }
    }

    public static void main(String[] args) {
        String run = args[1];
        Properties settings = new Properties();
        settings.put(StreamsConfig.PROCESSING_GUARANTEE_CONFIG, StreamsConfig.EXACTLY_ONCE_V2);
        settings.put(StreamsConfig.APPLICATION_ID_CONFIG, run);
        settings.put(StreamsConfig.BOOTSTRAP_SERVERS_CONFIG, args[2]);
        settings.put(StreamsConfig.STATE_DIR_CONFIG, args[3]);

        StreamsBuilder builder = new StreamsBuilder();
        KStream<byte[], Event> events =
                builder.stream(run + "-events", Consumed.with(Serdes.ByteArray(), Json.serde(Event.class)));
        switch (args[0]) {
            case "stateless" -> events.mapValues(event -> new Echo(event.id(), event.sent()))
                    .to(run + "-results", Produced.with(Serdes.ByteArray(), Json.serde(Echo.class)));
            case "count" -> events.groupBy(
                            (key, event) -> event.k(), Grouped.with("tally", Serdes.Integer(), Json.serde(Event.class)))
                    .aggregate(
                            () -> new Tally(0, 0, 0),
                            (k, event, tally) -> tally.add(event),
                            Materialized.with(Serdes.Integer(), Json.serde(Tally.class)))
                    .toStream()
                    .to(run + "-results", Produced.with(Serdes.Integer(), Json.serde(Tally.class)));
            default -> throw new IllegalArgumentException("no job is called " + args[0]);
        }
        KafkaStreams streams = new KafkaStreams(builder.build(), settings);
        Launch.start(streams, streams::close);
    }
}
