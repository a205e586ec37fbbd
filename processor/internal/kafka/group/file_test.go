package group

import (
	"strings"
	"testing"
)

func TestAFileMustShareASourceAndASinkWithAllThatRun(t *testing.T) {
	file := func(sources, sinks string) File {
		f := File{Digest: sources + sinks, Sources: map[string]string{}, Sinks: strings.Fields(sinks)}
		for source := range strings.FieldsSeq(sources) {
			name, topic, _ := strings.Cut(source, "=")
			f.Sources[name] = topic
		}
		return f
	}
	for name, c := range map[string]struct {
		files   []File // the last is the newcomer's
		refusal string
	}{
		"an added source and sink":   {[]File{file("a=a", "x"), file("a=a b=b", "x y")}, ""},
		"an earlier release":         {[]File{{}, file("a=a", "x")}, ""},
		"another topic":              {[]File{file("a=a", "x"), file("a=b", "x")}, "shares no source"},
		"the only source is renamed": {[]File{file("a=a", "x"), file("b=a", "x")}, "shares no source"},
		"another sink":               {[]File{file("a=a", "x"), file("a=a", "y")}, "shares no sink"},
		"no source common to three":  {[]File{file("a=a b=b", "x"), file("b=b c=c", "x"), file("a=a c=c", "x")}, "shares no source"},
	} {
		subscriptions := map[string]Subscription{}
		var newcomer string
		for i, f := range c.files {
			newcomer = string(rune('a' + i))
			subscription := subscriptionOf(newcomer, int64(i))
			subscription.File = f
			subscriptions[newcomer] = subscription
		}
		for id, assignment := range lead(subscriptions, 0) {
			refused := id == newcomer && c.refusal != ""
			if refused != (assignment.Refusal != "") || refused && !strings.Contains(assignment.Refusal, c.refusal) {
				t.Errorf("%s: member %s has the refusal %q", name, id, assignment.Refusal)
			}
		}
	}
}

func TestAGroupIsStalledWithoutASourceOfTheFile(t *testing.T) {
	file := File{Sources: map[string]string{"in": "topic", "added": "new"}}
	table := Segment{Name: "rows", Topic: "rows"}
	if !file.Stalled([]Segment{table}) {
		t.Error("a group that runs only a table is not stalled")
	}
	if file.Stalled([]Segment{table, {Name: "in", Topic: "topic"}}) {
		t.Error("a group that waits for a rolling deploy to add a source is stalled")
	}
}
