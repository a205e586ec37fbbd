package processor_test

import "testing"

func TestAnAggregateWithoutByHasARowOverAnEmptyTable(t *testing.T) {
	j := newJob(t, 2, `
shards: 2
sources:
  in: {topic: NAME.in, table: true}
steps:
  - {id: all, aggregate: {fields: {n: count()}}}
sinks:
  - topic: NAME.out
`)
	running := j.start()
	j.awaitResult("null=0")
	running.stop()
	j.moveElsewhere()
	j.drain()
	j.wantValues(`{"n":0}`)
}
