package cmd

import (
	"fmt"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/cmd/internal/broker"
	"github.com/weirstream/weir/cmd/internal/settings"
)

func newBroker() *cobra.Command {
	port := 9092
	var topics []broker.Topic
	command := &cobra.Command{
		Use:   "broker",
		Short: "Start an in-memory Kafka broker to try things on",
		Long: `Start an in-memory Kafka broker on 127.0.0.1 to try things on.

It prints its address once it is ready, runs until SIGINT or SIGTERM, and keeps nothing.`,
		Example: "  weir broker --topic views:4",
		Args:    noArguments,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx := untilSignal(command.Context())
			b, err := broker.Start(port, topics)
			if err != nil {
				return failed(err)
			}
			defer b.Close()
			if _, err := fmt.Fprintln(command.OutOrStdout(), b.Address()); err != nil {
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
	command.Flags().Var(settings.Repeated(addTopic), "topic", "create a topic, given as `NAME:PARTITIONS` (repeats)")
	return command
}
