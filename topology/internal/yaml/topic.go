package yaml

import (
	"regexp"
	"strings"

	"github.com/weirstream/weir/internal/diag"
	"github.com/weirstream/weir/internal/spec"
	"github.com/weirstream/weir/topology/internal/check"
)

var (
	// variable matches every "${", and has a name only where the rest is well formed.
	variable     = regexp.MustCompile(`\$\{(?:([A-Za-z_][A-Za-z0-9_]*)(:-[^{}]*)?\})?`)
	topologyName = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)
)

// expand reads text in which ${VAR} and ${VAR:-default} stand for the environment. A value is not expanded again.
func (p *parser) expand(n spec.Node) (string, bool) {
	text, ok := spec.ReadText(n)
	text = variable.ReplaceAllStringFunc(text, func(reference string) string {
		match := variable.FindStringSubmatch(reference)
		name := match[1]
		fallback := match[2]
		if name == "" {
			n.Errorf("a ${ starts no variable; write ${NAME} or ${NAME:-default}")
			ok = false
			return ""
		}
		value, set := p.LookupEnv(name)
		switch {
		case value == "" && fallback != "":
			return strings.TrimPrefix(fallback, ":-")
		case !set:
			n.Errorf("the variable %s is not set; set it, or write ${%[1]s:-default}", name)
			ok = false
		}
		return value
	})
	return text, ok
}

// readName returns the topology's name, or nothing where it is wrong.
func (p *parser) readName(n spec.Node) string {
	name, ok := p.expand(n)
	if ok && !topologyName.MatchString(name) {
		n.Errorf("name is %q, which cannot start a topic's name; use ASCII letters, digits, - and _", name)
		ok = false
	}
	if !ok {
		return ""
	}
	return name
}

// readTopic returns a topic's name, or nothing where it is wrong.
func (p *parser) readTopic(n spec.Node) string {
	if topic, ok := p.expand(n); ok && p.legalTopic(n, topic) {
		return topic
	}
	return ""
}

func (p *parser) legalTopic(n spec.Node, topic string) bool {
	return check.LegalTopic(diag.Reference{Name: topic, At: n.At()}, p.file.Report)
}
