package check

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/weirstream/weir/internal/diag"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/step"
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

// TopicCollisions reports the steps whose topics Kafka would refuse, since it takes . and _ for the same character. The
// draft's graph must have the steps that the planner adds.
func TopicCollisions(draft *Draft) []diag.Diagnostic {
	var report diag.List
	written := map[*graph.Node]diag.Position{}
	for _, pt := range draft.Steps {
		written[pt.Node] = pt.TopicAt
	}
	owners := map[string]*graph.Node{}
	for _, node := range draft.Graph.Nodes {
		if _, keyed := node.Step.(step.Keyed); !keyed {
			continue
		}
		name := strings.ReplaceAll(node.FirstStoredName(), ".", "_")
		other := owners[name]
		if other == nil {
			owners[name] = node
			continue
		}
		if strings.Contains(node.FirstStoredName(), ".") { // the other is then the likelier to have its id from the file
			node, other = other, node
		}
		report.Errorf(cmp.Or(written[node], draft.NameAt), "the topics of step %s would collide with weir's topics for %s, since Kafka takes . and _ "+
			"for the same character; give the step another id, or if it already has state, rename what %s is named after",
			node.ID, other.FirstStoredName(), other.FirstStoredName())
	}
	return report.Errors()
}

func isInternal(g *graph.Graph, topic string) bool {
	suffix, ours := strings.CutPrefix(topic, g.Name+".")
	return ours && g.Name != "" && internalSuffix.MatchString(suffix)
}
