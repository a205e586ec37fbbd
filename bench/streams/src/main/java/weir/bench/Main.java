package weir.bench;

import java.time.Duration;
import java.util.Properties;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsConfig;

/** Runs one query until SIGTERM. Arguments: QUERY GRACE_MS, then Streams settings as NAME=VALUE. */
public final class Main {
    private Main() {}

    public static void main(String[] args) {
        Properties settings = Launch.settings(args, 2);
        String run = settings.getProperty(StreamsConfig.APPLICATION_ID_CONFIG);
        Queries queries = new Queries(run, Duration.ofMillis(Long.parseLong(args[1])));
        KafkaStreams streams = new KafkaStreams(queries.build(args[0]).build(settings), settings);
        Launch.start(streams, streams::close);
    }
}
