package weir.bench;

import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.CloseOptions;
import org.apache.kafka.streams.CloseOptions.GroupMembershipOperation;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.state.Stores;

/** Runs the equivalent of bench/internal/scale/tally.yaml until SIGTERM. Arguments: Streams settings as NAME=VALUE. */
public final class Handoff {
    private Handoff() {}

    public record Event(String id, long sent, String payload) {}

    public record Tally(long n, long sent, String payload) {
        Tally add(Event event) {
            return new Tally(n + 1, Math.max(sent, event.sent()), event.payload() == null ? payload : event.payload());
        }
    }

    public record Result(String id, long n, long sent, int size) {}

    public static void main(String[] args) throws InterruptedException {
        Properties settings = Launch.settings(args, 0);
        String run = settings.getProperty(StreamsConfig.APPLICATION_ID_CONFIG);
        StreamsBuilder builder = new StreamsBuilder();
        builder.stream(run + "-events", Consumed.with(Serdes.ByteArray(), Json.serde(Event.class)))
                .groupBy((key, event) -> event.id(), Grouped.with("tally", Serdes.String(), Json.serde(Event.class)))
                .aggregate(
                        () -> new Tally(0, 0, null),
                        (id, event, tally) -> tally.add(event),
                        Materialized.<String, Tally>as(Stores.persistentKeyValueStore("tally"))
                                .withKeySerde(Serdes.String())
                                .withValueSerde(Json.serde(Tally.class)))
                .toStream()
                .mapValues((id, t) -> new Result(id, t.n(), t.sent(), t.payload() == null ? 0 : t.payload().length()))
                .to(run + "-results", Produced.with(Serdes.String(), Json.serde(Result.class)));

        KafkaStreams streams = new KafkaStreams(builder.build(settings), settings);
        RestoreLog log = new RestoreLog();
        streams.setGlobalStateRestoreListener(log);
        // By default a closed instance stays in the group, and its tasks wait out the session timeout.
        Launch.start(streams, () -> streams.close(CloseOptions.groupMembershipOperation(GroupMembershipOperation.LEAVE_GROUP)));
        log.watchCopies(streams);
    }
}
