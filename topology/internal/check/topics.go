package check

import (
	"regexp"
	"strings"

	"github.com/weirstream/weir/internal/diag"
	"github.com/weirstream/weir/internal/graph"
)

// maxTopic is Kafka's limit on the length of a topic's name.
const maxTopic = 249

var (
	topicName = regexp.MustCompile(`^[A-Za-z0-9._-]+$`)
	// internalSuffix also matches steps that are not in the file, whose topics an earlier version may have left.
	internalSuffix = regexp.MustCompile(`^(dead-letters|meta|([^.]+(\.rows)?(\.(table|changes|lookup|use|loop)(-[^.]+)?)?|sink\..+)(\.v\d+)?(\.\d+)?\.(shuffle|changelog))$`)
)

// LegalTopic reports whether Kafka allows a topic's name, and otherwise reports an error.
func LegalTopic(name diag.Reference, report *diag.List) bool {
	topic := name.Name
	switch {
	case len(topic) > maxTopic:
		report.Errorf(name.At, "the topic %.40s... has %d characters, and Kafka allows %d; shorten it", topic, len(topic), maxTopic)
	case !topicName.MatchString(topic) || topic == "." || topic == "..":
		report.Errorf(name.At, "Kafka does not allow %q as a topic; use ASCII letters, digits, -, _ and .", topic)
	default:
		return true
	}
	return false
}

func (c *checker) checkTopics() {
	g := c.draft.Graph
	if g.Name != "" && LegalTopic(diag.Reference{Name: g.DeadLetterTopic(), At: c.draft.NameAt}, c.report) {
		for _, pt := range c.steps {
			if pt.IsKeyed() && pt.name != "" && !pt.BadName {
				LegalTopic(diag.Reference{Name: g.ChangelogTopic(pt.Node), At: pt.TopicAt}, c.report) // the longer of the step's two
			}
		}
	}

	readers := map[string]*part{}
	for _, pt := range c.sources {
		switch topic := pt.Source.Topic; {
		case topic == "":
		case topic == g.DeadLetterTopic():
			c.report.Errorf(pt.TopicAt, "a topology that reads its own dead letters could loop; read %q from another topology", topic)
		case isInternal(g, topic):
			c.report.Errorf(pt.TopicAt, "%q is an internal topic of this topology; read another", topic)
		case readers[topic] != nil:
			c.report.Errorf(pt.TopicAt, "%s already reads the topic %q; keep one source, which several steps can name in from",
				readers[topic].Label, topic)
		default:
			readers[topic] = pt
		}
	}
	for _, pt := range c.sinks {
		switch topic := pt.Sink.Topic; {
		case isInternal(g, topic):
			c.report.Errorf(pt.TopicAt, "%q is an internal topic of this topology; write to another", topic)
		case topic == "__consumer_offsets" || topic == "__transaction_state":
			c.report.Errorf(pt.TopicAt, "%q is an internal topic of Kafka; write to another", topic)
		case readers[topic] != nil:
			c.report.Errorf(pt.TopicAt, "%s reads the topic %q, so records would loop for ever; write to another", readers[topic].Label, topic)
		}
	}
}

func isInternal(g *graph.Graph, topic string) bool {
	suffix, ours := strings.CutPrefix(topic, g.Name+".")
	return ours && g.Name != "" && internalSuffix.MatchString(suffix)
}
