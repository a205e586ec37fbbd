package optimiser

// A testCase is some ways to get one output from one input. The first is measured against the others.
type testCase struct {
	name        string
	partitions  int32
	inputs      []input
	variants    []variant
	comparisons []comparison
}

type variant struct {
	label string
	file  string // from the top of the checkout
	flags []string
}

// A comparison is a row of the table: the gain, by some measure, of the first variant over another.
type comparison struct {
	measure
	over int // an index of variants
}

const jobs = "bench/internal/optimiser/jobs/"

func unoptimised(file string) variant {
	return variant{"`--no-optimize`", file, []string{"--no-optimize"}}
}

func onAndOff(file string) []variant {
	return []variant{{label: "default", file: file}, unoptimised(file)}
}

func example(name string, inputs ...input) testCase {
	return testCase{name, 4, inputs, onAndOff("configs/" + name + "/topology.yaml"), []comparison{{cpuRate, 1}, {wallRate, 1}}}
}

var cases = []testCase{
	{
		"wide", 4, []input{table("customers", customers, customer), stream("orders", 400_000, wideOrder)},
		onAndOff(jobs + "wide.yaml"), []comparison{{shuffled, 1}, {cpuRate, 1}},
	},
	{
		"chain", 4, []input{stream("sales", 1_000_000, sale)},
		[]variant{{label: "ten steps", file: jobs + "ten-steps.yaml"}, {label: "one step", file: jobs + "one-step.yaml"}, unoptimised(jobs + "ten-steps.yaml")},
		[]comparison{{cpuRate, 1}, {cpuRate, 2}},
	},
	{
		"costly", 1, []input{stream("sales", 200_000, sale)},
		[]variant{{label: "default", file: jobs + "costly.yaml"}, {"`--max-stages 1`", jobs + "costly.yaml", []string{"--max-stages", "1"}}},
		[]comparison{{wallRate, 1}, {cpuRate, 1}},
	},
	example("card-fraud", table("cards", cards, card), stream("payments", 150_000, cardPayment)),
	example("category-tree", table("categories", categories, category), stream("products", 200_000, product)),
	example("click-sessions", stream("clicks", 150_000, click)),
	example("order-payments", stream("orders", 75_000, order), stream("payments", 75_000, payment)),
	example("page-views", stream("views", 300_000, view)),
	example("silent-devices", stream("heartbeats", 150_000, heartbeat)),
}
