//go:build integration

package integration

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/wait"

	"github.com/weirstream/weir/internal/harness"
)

// On the host's network, tests and containers reach a broker at the one address that it advertises.
var onHostNetwork = testcontainers.WithHostConfigModifier(func(host *container.HostConfig) { host.NetworkMode = "host" })

// startKafkaContainer starts one node on loopback. It has the settings that scripts/kafka gives a lone node.
func startKafkaContainer(ctx context.Context) (brokers string, stop func() error, err error) {
	if brokers, err = harness.FreeAddress(); err != nil {
		return "", nil, err
	}
	controller, err := harness.FreeAddress()
	if err != nil {
		return "", nil, err
	}
	variables := map[string]string{
		"CLUSTER_ID":                 "d2Vpci1pbnRlZ3JhdGlvbg",
		"KAFKA_HEAP_OPTS":            "-Xms256m -Xmx512m",
		"KAFKA_JVM_PERFORMANCE_OPTS": "-XX:+UseParallelGC -XX:+ExitOnOutOfMemoryError",
	}
	for name, value := range map[string]string{
		"node.id":                        "1",
		"process.roles":                  "broker,controller",
		"controller.quorum.voters":       "1@" + controller,
		"controller.listener.names":      "CONTROLLER",
		"listeners":                      "PLAINTEXT://" + brokers + ",CONTROLLER://" + controller,
		"advertised.listeners":           "PLAINTEXT://" + brokers,
		"listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT",
		"log.dirs":                       "/tmp/kafka",
		"auto.create.topics.enable":      "false",

		"offsets.topic.replication.factor":         "1",
		"offsets.topic.num.partitions":             "3",
		"transaction.state.log.replication.factor": "1",
		"transaction.state.log.min.isr":            "1",
		"transaction.state.log.num.partitions":     "3",

		"group.initial.rebalance.delay.ms":                            "0",
		"group.min.session.timeout.ms":                                "1000",
		"transaction.abort.timed.out.transaction.cleanup.interval.ms": "500",

		"log.cleaner.dedupe.buffer.size": "16777216",
		"log.cleaner.backoff.ms":         "2000",
		"log.segment.delete.delay.ms":    "1000",
	} {
		variables["KAFKA_"+strings.ToUpper(strings.ReplaceAll(name, ".", "_"))] = value
	}

	image := cmp.Or(os.Getenv("WEIR_TEST_KAFKA_IMAGE"), "apache/kafka:4.4.0")
	kafka, err := testcontainers.Run(ctx, image, onHostNetwork, testcontainers.WithEnv(variables),
		testcontainers.WithWaitStrategyAndDeadline(3*time.Minute, wait.ForLog("Kafka Server started").WithStartupTimeout(3*time.Minute)))
	stop = func() error { return testcontainers.TerminateContainer(kafka, testcontainers.StopTimeout(0)) }
	if err != nil {
		if kafka != nil {
			err = fmt.Errorf("%w\n%s", err, containerLog(kafka))
		}
		const fix = "start a container engine, or list running brokers in WEIR_TEST_BROKERS"
		return "", nil, errors.Join(fmt.Errorf("starting Kafka from the image %s (%s): %w", image, fix, err), stop())
	}
	return brokers, stop, nil
}

// containerLog returns all that a container has printed, or else why that cannot be had.
func containerLog(c testcontainers.Container) string {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	reader, err := c.Logs(ctx)
	if err != nil {
		return err.Error()
	}
	defer reader.Close()
	log, err := io.ReadAll(reader)
	if err != nil {
		return err.Error()
	}
	return string(log)
}
