package cmd

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// webshopRows is how that example's sinks end, by topic and key. Its two sources have no order between them, so the
// updates on the way there vary: an order can be read before its customer.
var webshopRows = map[string]string{
	"webshop.open-orders/12":   `{"id":12,"customer_id":4,"total":20}`,
	"webshop.open-orders/13":   `{"id":13,"customer_id":4,"total":15}`,
	"webshop.open-orders/14":   `{"id":14,"customer_id":3,"total":60}`,
	"webshop.order-details/10": `{"id":10,"total":30,"name":"Ada","country":"FR","notes":"Ring twice"}`,
	"webshop.order-details/12": `{"id":12,"total":20,"name":"Dara","country":"IE","notes":"Leave at the gate"}`,
	"webshop.order-details/13": `{"id":13,"total":15,"name":"Dara","country":"IE","notes":"Leave at the gate"}`,
	"webshop.order-details/14": `{"id":14,"total":60,"name":"Chen","country":"SE","notes":null}`,
	"webshop.revenue/FR":       `{"country":"FR","orders":1,"revenue":30}`,
	"webshop.revenue/IE":       `{"country":"IE","orders":2,"revenue":35}`,
	"webshop.revenue/SE":       `{"country":"SE","orders":1,"revenue":60}`,
	"webshop.top-customers/1":  `{"customer_id":3,"spent":60,"rank":1}`,
	"webshop.top-customers/2":  `{"customer_id":4,"spent":35,"rank":2}`,
	"webshop.top-customers/3":  `{"customer_id":1,"spent":30,"rank":3}`,
}

// lastRows returns the last value of each topic and key in some envelopes, unless that is a tombstone.
func lastRows(t *testing.T, envelopes string) map[string]string {
	t.Helper()
	rows := map[string]string{}
	for line := range strings.Lines(envelopes) {
		var e struct {
			Topic, Key string
			Value      json.RawMessage
		}
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			t.Fatal(err)
		}
		rows[e.Topic+"/"+e.Key] = string(e.Value)
	}
	maps.DeleteFunc(rows, func(_, value string) bool { return value == "null" })
	return rows
}

// TestExamples runs each example's tests, and the command that the README gives for it.
func TestExamples(t *testing.T) {
	const folder = "../configs"
	results := map[string]int{
		"page-views": 6, "click-sessions": 6, "order-payments": 11, "card-fraud": 2, "silent-devices": 2, "category-tree": 8,
		"invoice-totals": 3, "shipping-rates": 3,
	}
	tables := map[string]map[string]string{"webshop": webshopRows}
	readme, err := os.ReadFile(folder + "/README.md")
	if err != nil {
		t.Fatal(err)
	}
	paths, err := filepath.Glob(folder + "/*/topology.yaml")
	if err != nil || len(paths) != len(results)+len(tables) {
		t.Fatalf("found %d examples, and know the results of %d: %v", len(paths), len(results)+len(tables), err)
	}
	for _, path := range paths {
		name := filepath.Base(filepath.Dir(path))
		t.Run(name, func(t *testing.T) {
			weir := func(args ...string) string {
				var stderr bytes.Buffer
				process := exec.CommandContext(t.Context(), "weir", args...)
				process.Dir = folder
				process.Stderr = &stderr
				stdout, err := process.Output()
				if err != nil || stderr.Len() > 0 {
					t.Fatalf("weir %s: %v\n%s%s", args, err, stdout, &stderr)
				}
				return string(stdout)
			}
			weir("test", name+"/topology.yaml")
			command := regexp.MustCompile(`(?m)^weir (dev ` + name + `/.*)$`).FindSubmatch(readme)
			if command == nil {
				t.Fatal("the README has no command for it")
			}
			out := weir(strings.Fields(string(command[1]))...)
			if want, updating := tables[name]; updating {
				if got := lastRows(t, out); !maps.Equal(got, want) {
					t.Errorf("the sinks end as %v, want %v", got, want)
				}
			} else if strings.Count(out, "\n") != results[name] || strings.Contains(out, "dead-letters") {
				t.Errorf("want %d results and no dead letter, got\n%s", results[name], out)
			}
		})
	}
}
