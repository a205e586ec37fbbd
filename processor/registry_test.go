package processor_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/weirstream/weir/processor"
)

const fromAvro = "sources: {in: {topic: NAME.in, format: avro}}\nsinks: [{topic: NAME.out}]\n"

var (
	eventSchema = recordSchema("Event", `{"name":"k","type":"string"},{"name":"t","type":"long"}`)
	otherSchema = recordSchema("Other", `{"name":"k","type":"string"},{"name":"t","type":"long"}`)
)

func avroEvent(id int, key string, second int64) string {
	return framed(id, avroText(key), avroLong(second*1000))
}

func TestRegistryOutageIsWaitedOut(t *testing.T) {
	for name, answer := range map[string]func(http.ResponseWriter){
		"503":          func(w http.ResponseWriter) { http.Error(w, `{"error_code":50001}`, http.StatusServiceUnavailable) },
		"429":          func(w http.ResponseWriter) { w.WriteHeader(http.StatusTooManyRequests) },
		"proxy's 404":  func(w http.ResponseWriter) { http.Error(w, "<html>no route</html>", http.StatusNotFound) },
		"empty answer": func(w http.ResponseWriter) { _, _ = w.Write([]byte("{}")) },
		"hang-up":      func(http.ResponseWriter) { panic(http.ErrAbortHandler) },
	} {
		t.Run(name, func(t *testing.T) {
			j := newJob(t, 1, fromAvro)
			r := j.useRegistry()
			j.send(0, avroEvent(r.add("a", eventSchema), "a", 1))
			r.answer(func(w http.ResponseWriter, _ *http.Request) bool {
				answer(w)
				return true
			})
			in := j.startToEnd()
			j.await("further tries", func() bool { return r.requests("/") >= 3 })
			r.answer(nil)
			j.must(in.wait())
			j.wantValues(`{"k":"a","t":1000}`)
			j.wantLetters()
			j.wantLogged("waiting for the schema registry", 1)
		})
	}
}

func TestRegistryWaitHoldsBackTimeAndNoOtherTask(t *testing.T) {
	j := newJob(t, 2, counting("format: avro, idle_after: 50ms", windows)+"  - {topic: NAME.copy, from: in}\n")
	r := j.useRegistry()
	slow := r.add("a", eventSchema)
	quick := r.add("b", otherSchema)
	r.answer(func(w http.ResponseWriter, request *http.Request) bool {
		if request.URL.Path != "/schemas/ids/1" {
			return false
		}
		w.WriteHeader(http.StatusBadGateway)
		return true
	})
	j.send(0, avroEvent(quick, "a", 1), avroEvent(slow, "a", 2))
	j.send(1, avroEvent(quick, "a", 3), avroEvent(quick, "a", 50))
	in := j.start()
	j.await("a request for the slow schema", func() bool { return r.requests("/schemas/ids/1") > 0 })
	j.await("the other records", func() bool { return len(j.read("copy")) == 3 })
	tries := r.requests("/schemas/ids/1")
	j.await("idle_after to pass", func() bool { return r.requests("/schemas/ids/1") >= tries+2 })
	j.wantLoggedAtAll("waiting for the schema registry")
	r.answer(nil)
	j.awaitResult("a@0=3")
	in.stop()
	j.wantLetters()
}

func TestRegistryRefusalStopsTheInstance(t *testing.T) {
	for status, phrase := range map[int]string{http.StatusUnauthorized: "refuses the login", http.StatusForbidden: "denies access"} {
		t.Run(phrase, func(t *testing.T) {
			j := newJob(t, 1, fromAvro)
			j.useRegistry().fail(status, `{"error_code":401,"message":"hunter2 is wrong"}`)
			j.config.Registry.User = "weir"
			j.config.Registry.Password = "hunter2"
			j.send(0, framed(1))
			j.startToEnd().wantFailure(phrase)
			j.wantLogged("hunter2", 0)
			j.wantLetters()
		})
	}
}

func TestRegistryIsNeededForFrames(t *testing.T) {
	newJob(t, 1, fromAvro).startToEnd().wantFailure("the source in", "--registry")
}

func TestRegistryMissIsNotRemembered(t *testing.T) {
	j := newJob(t, 1, fromAvro)
	r := j.useRegistry()
	var early []string
	for id := range 20 { // enough for a listing too
		early = append(early, avroEvent(id+1, "early", 1))
	}
	j.send(0, early...)
	in := j.start()
	j.awaitCommit()
	r.SeedSchema("a", 1, 1, sr.Schema{Schema: eventSchema})
	r.SeedSchema("b", 1, 20, sr.Schema{Schema: otherSchema})
	j.send(0, avroEvent(1, "a", 1), avroEvent(20, "b", 2))
	j.awaitCommit()
	in.stop()
	j.wantValues(`{"k":"a","t":1000}`, `{"k":"b","t":2000}`)
	j.wantErrors(times(20, "decode no schema with id")...)
}

func TestRegistryAndSinksAtStart(t *testing.T) {
	const file = "sources: {in: {topic: NAME.in}}\nsinks: [{topic: NAME.out, format: avro, "
	j := newJob(t, 1, file+"subject: events}]")
	r := j.useRegistry()
	j.send(0, at("a", 1))
	j.startToEnd().wantFailure("the sink NAME.out", "subject events", "no such subject")

	j.edit(file + "schema: " + j.schemaFile(eventSchema) + "}]")
	r.fail(http.StatusConflict, `{"error_code":409,"message":"field k\nwas removed"}`)
	j.startToEnd().wantFailure("subject NAME.out-value", "incompatible", "field k was removed")

	r.fail(http.StatusServiceUnavailable, "")
	before := r.requests("/")
	in := j.startToEnd()
	j.await("the registry to be asked again", func() bool { return r.requests("/") >= before+3 })
	j.wantLoggedAtAll("waiting for the schema registry")
	j.wantLogged("msg=starting", 0)
	r.answer(nil)
	j.must(in.wait())

	r.answer(func(w http.ResponseWriter, request *http.Request) bool { // it may now only read
		registers := request.Method == http.MethodPost && strings.HasSuffix(request.URL.Path, "/versions")
		if registers {
			w.WriteHeader(http.StatusForbidden)
		}
		return registers
	})
	j.send(0, at("b", 2))
	j.drain()

	j.edit(file + "}]")
	j.send(0, at("c", 3))
	j.drain()
	j.wantValues(avroEvent(1, "a", 1), avroEvent(1, "b", 2), avroEvent(1, "c", 3))
}

func TestRegistryVersionsCheckAFile(t *testing.T) {
	j := newJob(t, 1, fromAvro)
	r := j.useRegistry()
	check := func(filter string) (string, error) {
		j.edit(fromAvro + "steps: [{filter: " + filter + "}]")
		warnings, err := processor.CheckSchemas(j.Context(), j.plan, j.config)
		return strings.Join(warnings, "\n"), err
	}
	if warned, err := check("old > 1"); err != nil || !strings.Contains(warned, "no subject") {
		t.Errorf("without a subject: %q, %v", warned, err)
	}
	r.add(j.topic("in-value"), recordSchema("Event", `{"name":"old","type":"long"}`))
	r.add(j.topic("in-value"), recordSchema("Event", `{"name":"count","type":"long"}`))
	if warned, err := check("count > 1"); err != nil || warned != "" {
		t.Errorf("a field of the latest version: %q, %v", warned, err)
	}
	if warned, err := check("old > 1"); err != nil || !strings.Contains(warned, "not by all") {
		t.Errorf("a field of an earlier version: %q, %v", warned, err)
	}
	if _, err := check("cuont > 1"); err == nil || !strings.HasPrefix(err.Error(), "job.yaml:4:18:") || !strings.Contains(err.Error(), `mean "count"`) {
		t.Errorf("a field of no version: %v", err)
	}
	r.fail(http.StatusServiceUnavailable, "")
	if _, err := check("count > 1"); err == nil || !strings.Contains(err.Error(), "503") {
		t.Errorf("in an outage: %v", err)
	}
}
