package suite

import (
	"context"
	"log"
	"os/exec"

	"github.com/weirstream/weir/internal/harness"
)

// The engines, as flags and reports name them.
const (
	Weir    = "weir"
	Streams = "kafka_streams"
)

// Engines lists them all.
var Engines = []string{Weir, Streams}

// BuildStreams compiles the Kafka Streams programs.
func BuildStreams(ctx context.Context) error { return BuildJava(ctx, "bench/streams") }

// BuildJava compiles the Maven project in a folder.
func BuildJava(ctx context.Context, project string) error {
	log.Print("building ", project)
	_, err := harness.Output(exec.CommandContext(ctx, "mvn", "-B", "-q", "-f", project+"/pom.xml"))
	return err
}

// StartStreams is StartJava for a Kafka Streams program.
func StartStreams(dir, class string, args ...string) (*harness.Process, error) {
	return StartJava("bench/streams", dir, class, args...)
}

// StartJava starts a project's main class, named from package weir.bench down, with its log and temporary files in dir.
func StartJava(project, dir, class string, args ...string) (*harness.Process, error) {
	return harness.Start(exec.Command("java", append([]string{
		// The throughput collector, with a heap that is ample but does not grow just because it may.
		"-XX:+UseParallelGC", "-Xms256m", "-Xmx512m", "-XX:+ExitOnOutOfMemoryError",
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
		// RocksDB and snappy unpack their native libraries there.
		"-Djava.io.tmpdir=" + dir,
		"-cp", project + "/target/classes:" + project + "/target/dependency/*", "weir.bench." + class,
	}, args...)...), dir)
}
