package sample_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/sample"
	"github.com/weirstream/weir/topology"
)

func parse(t *testing.T, source, steps string) *graph.Graph {
	t.Helper()
	text := "name: app\nsources: {in: {" + source + "}, other: {}, rows: {table: global}}\nsteps:\n- {from: in, filter: true}\n- " +
		strings.ReplaceAll(steps, "; ", "\n- ") + "\nsinks: [{topic: out}]"
	plan, err := topology.Parse("job.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return graph.Sealed(*plan).Open()
}

// check gives every source the same values, each in a partition of its own.
func check(t *testing.T, g *graph.Graph, values ...string) ([]string, error) {
	t.Helper()
	s := sample.New(g)
	for _, source := range g.Sources {
		for partition, value := range values {
			m := &record.Message{Value: []byte(value), Headers: []record.Header{{Name: "trace-id", Value: []byte("x")}}}
			if err := s.Source(source).Add(int32(partition), m, nil); err != nil {
				t.Fatal(err)
			}
		}
	}
	return s.Check()
}

func wantMistake(t *testing.T, steps string, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("%s: got %v, want %q", steps, err, want)
	}
}

func TestMisspeltNamesAreFoundWhereverTheyAreRead(t *testing.T) {
	const value = `{"id":1,"amount":2,"cardNumber":"4111","nothing":null,"user":{"email":"a"},"items":[{"price":3}]}`
	for steps, meant := range map[string]string{
		"filter: amounnt > 1":                                                    "amount",
		"filter: amuont > 1":                                                     "amount",
		"filter: Amount > 1":                                                     "amount",
		"filter: ID > 1":                                                         "id",
		"filter: nothin == null":                                                 "nothing",
		"drop_fields: [card_number]":                                             "cardNumber",
		"set: {cardnumber: 0}":                                                   "cardNumber",
		"filter: user.emial != null":                                             "email",
		"filter: usEr.email != null":                                             "user",
		"filter: items[0].prices > 1":                                            "price",
		"filter: 'any(items, #.Price > 1)'":                                      "price",
		"filter: 'let u = user;u.Email != null'":                                 "email",
		`filter: '$headers["trace_id"] != null'`:                                 "trace-id",
		"explode: {item: items}; filter: item.prize > 1":                         "price",
		"select: {who: user}; filter: who.emails != null":                        "email",
		"set: {netAmount: 1}; filter: net_amount > 1":                            "netAmount",
		"lookup: {table: rows, key: id, as: r}; filter: r.Id > 1":                "id",
		"{id: j, join: {with: other, key: id, with_key: Id, within: 1m, as: o}}": "id",
		"{id: j, join: {with: other, key: id, within: 1m, as: o}}; filter: o.amounts > 1":                            "amount",
		"{id: a, aggregate: {by: id, fields: {n: sum(amont)}}}":                                                      "amount",
		"{id: m, match: {by: id, within: 1m, sequence: [{as: a, when: true}, {as: b, when: a.user.Email != null}]}}": "email",
		"loop: {while: id < 3, steps: [{set: {id: id + 1}}, {drop_fields: cardnumber}]}":                             "cardNumber",
		`set: {user: 'omit(user, ["Email"])'}`:                                                                       "email",
		`select: {v: 'omit($value, ["id", "cardnumber"])'}`:                                                          "cardNumber",
		`select: {v: 'map(items, pick(#, ["prise"]))'}`:                                                              "price",
		`filter: '"emial" in user'`:                                                                                  "email",

		`filter: '"Price" in items'`:                             "",
		`set: {user: 'omit(user, ["Email", "email", "phone"])'}`: "",
		"filter: ip != null":                                     "",
		"filter: amounted > 1":                                   "",
		"filter: (amounnt ?? amount) > 1":                        "",
		"drop_fields: [card_number, cardNumber]":                 "",
		"set: {amounts: 1}":                                      "",
		"set: {card_number: cardNumber}":                         "",
		"filter: user.Email != user[string(id)]":                 "",
		"set: {x: from_json(id)}; filter: x.ID > 1":              "",
	} {
		_, err := check(t, parse(t, "", steps), value)
		if meant != "" {
			meant = `they have "` + meant + `"`
		}
		wantMistake(t, steps, err, meant)
	}
}

func TestNamesAreFollowedThroughUpdatingStreams(t *testing.T) {
	for steps, want := range map[string]string{
		"filter: amounnt > 1": `the step filter#2 reads the field "amounnt"`,
		"{id: t, top: {n: 1, highest: id}}; changes: {}; filter: after.amounnt > before.rank": `reads the field "amounnt"`,
		"changes: {}; filter: after.amount > before.amount":                                   "",
	} {
		_, err := check(t, parse(t, "table: true", steps), `{"id":1,"amount":2}`)
		wantMistake(t, steps, err, want)
	}
	_, err := check(t, parse(t, "table: true, key: Amount", "filter: true"), `{"amount":2}`)
	if err == nil || strings.Contains(err.Error(), "in.rows") {
		t.Errorf("got %v, want an error about the source alone", err)
	}
}

func TestOneRecordWithTheNameIsEnough(t *testing.T) {
	_, err := check(t, parse(t, "", "filter: userId > 1"), `{"user_id":1}`, `{"userId":null}`)
	wantMistake(t, "", err, "")
}

func TestRareFieldsAreAcceptedAndOthersListed(t *testing.T) {
	const steps = "filter: amounts > user.Email + coupon"
	const value = `{"amount":1,"user":{"email":2}}`
	absent, err := check(t, parse(t, "rare_fields: [amounts, user.Email]", steps), value)
	if err != nil || !slices.Equal(absent, []string{"coupon"}) {
		t.Errorf("got %q and %v", absent, err)
	}
}

func TestNumbersThatAreOrderedAsTextAreFound(t *testing.T) {
	values := []string{
		`{"price":"9.50","cost":"10","zip":"10115","code":"20095","sku":"12345","n":1,"o":{"p":"1"},"l":["1"]}`,
		`{"price":"100.00","cost":null,"zip":"80331","code":"50667","sku":"B7","n":2}`,
	}
	aggregate := func(call string) string { return "{id: a, aggregate: {fields: {v: '" + call + "'}}}" }
	top := func(highest string) string {
		return "{id: t, top: {window: {tumbling: 1m}, n: 1, highest: " + highest + "}}"
	}
	windowed := func(call string) string {
		return "{id: w, aggregate: {window: {tumbling: 1m}, fields: {c: count(), v: '" + call + "'}}}; "
	}
	for steps, want := range map[string]string{
		windowed("last(price)") + top("v"):                 "decimal(v)",
		windowed("max_by(price, n)") + aggregate("min(v)"): "decimal(v)",
		windowed("len(last(price))") + top("v"):            "",
		windowed("count(price)") + top("v"):                "",
		aggregate("max(price)"):                            "decimal(price)",
		aggregate("min(zip)"):                              "string(zip)",
		aggregate("max(o.p)"):                              "decimal(o.p)",
		aggregate("max(l[0])"):                             "decimal(l[0])",
		aggregate("min_by(n, price)"):                      "decimal(price)",
		aggregate("max_by(n, cost)"):                       "decimal(cost)",
		"select: {p: price}; " + aggregate("max(p)"):       "decimal(p)",
		top("[price, n]"):                                  "decimal(price)",
		"filter: price > cost":                             "decimal(price)",
		"filter: zip > code":                               "",
		top("[n, price]"):                                  "",
		aggregate("max_by(price, n)"):                      "",
		aggregate("max(sku)"):                              "",
		aggregate("max(string(price))"):                    "",
		aggregate("max(decimal(price))"):                   "",
		"set: {price: n}; " + aggregate("max(price)"):      "",
	} {
		_, err := check(t, parse(t, "", steps), values...)
		wantMistake(t, steps, err, want)
	}
}

func TestAKeyInTwoPartitionsIsFound(t *testing.T) {
	const counting = "{id: a, aggregate: {by: k, fields: {n: count()}}}"
	g := parse(t, "keyed_by: k", counting)
	_, err := check(t, g, `{"k":7}`, `{"k":null}`, `{"k":null}`, `{"k":8}`)
	wantMistake(t, "distinct keys", err, "")
	_, err = check(t, g, `{"k":7}`, `{"k":"7"}`)
	wantMistake(t, "one key", err, "remove keyed_by")
	_, err = check(t, parse(t, "keyed_by: k", "filter: k > 1"), `{"k":7}`, `{"k":7}`)
	wantMistake(t, "no step relies on it", err, "")
}

func TestDigestFollowsNamesAndNotValues(t *testing.T) {
	digest := func(steps string) string { return sample.Digest(parse(t, "", steps)) }
	if digest("filter: a > 1") != digest("filter: a > 2") {
		t.Error("a literal changes the digest")
	}
	for _, pair := range [][2]string{{"filter: a.b > 1", "filter: a.c > 1"}, {"drop_fields: a", "drop_fields: b"}} {
		if digest(pair[0]) == digest(pair[1]) {
			t.Errorf("%q have one digest", pair)
		}
	}
}
