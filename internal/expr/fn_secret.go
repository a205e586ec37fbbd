package expr

import (
	"errors"
	"regexp"
	"slices"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/redact"
)

// secretCall turns secret("NAME") into the secret.
func (s *resolver) secretCall(call *node) *node {
	if !call.args[0].isText() {
		return s.fail(call.offset, `secret takes a name in quotes, as in secret("PEPPER")`)
	}
	name := call.args[0].value.Text()
	n := &node{op: opSecret, name: formatSecret(name), offset: call.offset}
	value, err := s.secrets.read(name)
	if err == nil {
		s.conceal(n, name, value)
	}
	return n
}

// conceal makes n a secret with that value.
func (s *resolver) conceal(n *node, name, value string) {
	spelling, err := s.secrets.spelling(name, value)
	if err != nil {
		s.fail(n.offset, "%v", err)
	}
	*n = node{op: opSecret, name: spelling, value: record.OfText(value), offset: n.offset}
}

func (n *node) isKeyedHash() bool { return n.op == opCall && n.name == "hmac_sha256" }

// concealKeys turns the text that is written out in the key of a keyed hash into secrets, also where a let stands
// between the two. It runs before tree is spelled or compiled.
func (s *resolver) concealKeys(tree *node) {
	s.concealWithin(tree, false, map[string]bool{})
}

// concealWithin adds to keyVariables each variable that a key reads.
func (s *resolver) concealWithin(n *node, inKey bool, keyVariables map[string]bool) {
	switch {
	case n == nil || s.err != nil:
		return
	case inKey && n.isText():
		s.conceal(n, "", n.value.Text())
	case inKey && n.op == opVariable:
		keyVariables[n.name] = true
	case n.op == opLet:
		s.concealWithin(n.args[1], inKey, keyVariables)
		s.concealWithin(n.args[0], keyVariables[n.name], keyVariables)
		return
	}
	for i, arg := range n.args {
		isName := n.op == opMember && i == 1 || n.op == opObject && i%2 == 0
		isKey := n.isKeyedHash() && i == 1
		s.concealWithin(arg, isKey || inKey && !isName, keyVariables)
	}
}

var variableReference = regexp.MustCompile(`\$\{[^{}]*\}`)

// textLiteral refuses ${...}, which is replaced in a topology's name and topics, and would be silently kept here.
func (s *resolver) textLiteral(text string, at int) *node {
	if !s.inReplacement && variableReference.MatchString(text) {
		return s.fail(at, `${...} is not replaced in an expression; write secret("NAME") to read a variable or a file, `+
			`or "$" + "{NAME}" for those very characters`)
	}
	return textNode(text, at)
}

func secretCode(n *node) code {
	if !n.value.IsNull() {
		return constantCode(n.value)
	}
	missing := errors.New(n.name + " has no value")
	return code{eval: func(*record.Record) (record.Value, error) { return record.Value{}, missing }}
}

// handlesSecret reports whether n's result or its errors may show a secret. Those of a keyed hash do not.
func handlesSecret(n *node, args []code) bool {
	if n.isKeyedHash() {
		return false
	}
	return n.op == opSecret || slices.ContainsFunc(args, func(arg code) bool { return arg.secret })
}

// redactedError masks the values in an error, and keeps its position if it has one.
func redactedError(err error) error {
	if err == nil {
		return nil
	}
	message := redact.Text(err.Error(), nil)
	if positioned, ok := errors.AsType[*Error](err); ok {
		return &Error{Offset: positioned.Offset, Message: message}
	}
	return errors.New(message)
}

// withRedactedErrors keeps the secret that c handles out of dead letters.
func withRedactedErrors(c code) code {
	if c.constant {
		c.secret = true
		return c
	}
	return code{secret: true, eval: func(r *record.Record) (record.Value, error) {
		v, err := c.eval(r)
		return v, redactedError(err)
	}}
}
