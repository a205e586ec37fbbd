package processor_test

import "testing"

// After a reset of the step, its topics have names that the file alone does not give.
func TestDeletedMetaTopicIsNoticedWhateverTheStoredNames(t *testing.T) {
	j := newJob(t, 1, counting("", ""))
	j.drain()
	j.must(j.reset("counts"))
	j.send(0, `{"k":"a","t":1}`)
	j.drain()
	_, err := j.admin.DeleteTopic(j.Context(), j.topic("meta"))
	j.must(err)
	j.awaitDeleted("meta")
	j.send(0, `{"k":"a","t":2}`)
	j.wantRefusal("NAME.meta was deleted", "`weir reset`")

	j.must(j.reset(""))
	j.awaitDeleted("counts.2.changelog")
	j.awaitDeleted("counts.2.shuffle")
	j.drain()
	j.awaitResult("a=2")
}

func (j *job) awaitDeleted(short string) {
	j.Helper()
	j.await(short+" to go", func() bool { return j.offsets(j.admin.ListEndOffsets, short) == nil })
}
