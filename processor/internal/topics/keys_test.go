package topics

import (
	"encoding/json"
	"strings"
	"testing"
)

func keyedBy(key string) string {
	return `{id: a, from: in, aggregate: {by: {u: 'hmac_sha256(k, ` + key + `)'}, fields: {n: 'max(hmac_sha256(j, ` + key + `))'}}},`
}

// withKeyWrittenOut returns the manifest that version 1 stored for the key "hunter2".
func withKeyWrittenOut(t *testing.T) Manifest {
	e, err := deploy(t, Manifest{}, keyedBy(`"hunter2"`))
	if err != nil {
		t.Fatal(err)
	}
	m := e.next
	store := m.Stores["a"]
	store.Definition = e.graph.Secrets.Revealed(store.Definition)
	store.Parts = map[string]int{`n: max(hmac_sha256(j, "hunter2"))`: 3}
	store.Revision = 3
	m.Stores["a"] = store
	m.Version = 1
	m.Plan = digestOf(e.graph, e.graph.Secrets.Revealed)
	return m
}

func TestTheSameKeyKeepsStateAndLeavesTheManifest(t *testing.T) {
	t.Setenv("PEPPER", "hunter2")
	for _, key := range []string{`"hunter2"`, `secret("PEPPER")`} {
		e, err := deploy(t, withKeyWrittenOut(t), keyedBy(key))
		if err != nil {
			t.Fatalf("%s: %v", key, err)
		}
		stored, _ := json.Marshal(e.next)
		if strings.Contains(string(stored), "hunter2") || e.next.Stores["a"].Revision != 3 || e.changesPlan() {
			t.Errorf("%s: want the same plan and revision, and no key, in %s", key, stored)
		}
	}
}

func TestAChangedKeyIsRefusedWithoutShowingEither(t *testing.T) {
	t.Setenv("PEPPER", "hunter2")
	first, err := deploy(t, Manifest{}, keyedBy(`secret("PEPPER")`))
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("PEPPER", "hunter3")
	for _, m := range []Manifest{first.next, withKeyWrittenOut(t)} {
		_, err := deploy(t, m, keyedBy(`secret("PEPPER")`))
		if err == nil || !strings.Contains(err.Error(), "state_version: 2") || strings.Contains(err.Error(), "hunter") {
			t.Errorf("version %d: got %v, want a refusal without a key", m.Version, err)
		}
	}
}
