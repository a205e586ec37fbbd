package cmd

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/cmd/internal/broker"
	"github.com/weirstream/weir/cmd/internal/settings"
)

const usualPort, usualRegistryPort, notGiven = 9092, 8081, -1

func newBroker() *cobra.Command {
	port := usualPort
	registryPort := notGiven
	var topics []broker.Topic
	command := &cobra.Command{
		Use:   "broker",
		Short: "Start an in-memory Kafka broker and schema registry to try things on",
		Long: `Start an in-memory Kafka broker and schema registry on 127.0.0.1 to try things on.

Once both are ready it prints the broker's address, and on a second line the registry's.
It runs until SIGINT or SIGTERM, and keeps nothing.`,
		Example: "  weir broker --topic views:4",
		Args:    noArguments,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx := untilSignal(command.Context())
			b, err := broker.Start(port, topics)
			if err != nil {
				return failed(err)
			}
			defer b.Close()
			switch {
			case registryPort != notGiven:
			case port == usualPort:
				registryPort = usualRegistryPort
			default:
				registryPort = 0 // so that --port alone is enough for a second broker
			}
			registry, err := broker.StartRegistry(registryPort)
			if err != nil {
				return failed(err)
			}
			defer registry.Close()
			if _, err := fmt.Fprintf(command.OutOrStdout(), "%s\n%s\n", b.Address(), registry.URL()); err != nil {
				return failed(err)
			}
			<-ctx.Done()
			return nil
		},
	}
	addTopic := func(text string) error {
		topic, err := broker.ParseTopic(text)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(topics, func(t broker.Topic) bool { return t.Name == topic.Name }) {
			return fmt.Errorf("topic %s is given twice; keep one", topic.Name)
		}
		topics = append(topics, topic)
		return nil
	}
	command.Flags().Var(settings.Int(&port, 0, math.MaxUint16), "port", "listen on this `PORT`; 0 takes a free one")
	command.Flags().Var(settings.Int(&registryPort, 0, math.MaxUint16), "registry-port",
		"the registry's `PORT`; 0 takes a free one, as does leaving it out beside another --port")
	command.Flags().Lookup("registry-port").DefValue = strconv.Itoa(usualRegistryPort)
	command.Flags().Var(settings.Repeated(addTopic), "topic", "create a topic, given as `NAME:PARTITIONS` (repeats)")
	return command
}
