//go:build integration

package integration

import (
	"bytes"
	"context"
	"crypto/x509"
	"debug/buildinfo"
	"debug/elf"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/wait"
	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/internal/harness"
)

var weirImage = sync.OnceValues(func() (string, error) {
	if image := os.Getenv("WEIR_TEST_IMAGE"); image != "" {
		return image, nil
	}
	// testcontainers would use the engine's older builder, which has no cache mounts.
	const image = "weir:integration"
	if _, err := harness.Output(exec.Command("docker", "build", "--tag", image, "..")); err != nil {
		return "", fmt.Errorf("building weir's image, since WEIR_TEST_IMAGE names none: %w", err)
	}
	return image, nil
})

// newImageJob has the image built before the job's time starts to run.
func newImageJob(t *testing.T, topology string, topics ...string) *job {
	t.Helper()
	if _, err := weirImage(); err != nil {
		t.Fatal(err)
	}
	return newJob(t, topology, topics...)
}

// runImage runs weir's image with the job's topology as /topology.yaml, and shows its log if the test fails.
func (j *job) runImage(options ...testcontainers.ContainerCustomizer) testcontainers.Container {
	j.t.Helper()
	image, err := weirImage()
	j.must(err)
	topology := testcontainers.ContainerFile{HostFilePath: j.topology, ContainerFilePath: "/topology.yaml", FileMode: 0o644}
	c, err := testcontainers.Run(j.ctx, image, append(options, testcontainers.WithFiles(topology))...)
	testcontainers.CleanupContainer(j.t, c, testcontainers.StopTimeout(0))
	j.t.Cleanup(func() {
		if c != nil && j.t.Failed() {
			j.t.Logf("log of the container %.12s:\n%s", c.ID, containerLog(c))
		}
	})
	j.must(err)
	return c
}

func (j *job) fileInContainer(c testcontainers.Container, path string) []byte {
	j.t.Helper()
	file, err := c.CopyFileFromContainer(j.ctx, path)
	j.must(err)
	defer file.Close()
	content, err := io.ReadAll(file)
	j.must(err)
	return content
}

func TestImageIsSmallStaticAndNotRoot(t *testing.T) {
	t.Parallel()
	j := newImageJob(t, "zone.yaml")
	c := j.runImage(testcontainers.WithCmd("test", "/topology.yaml"), testcontainers.WithWaitStrategy(wait.ForExit()),
		testcontainers.WithHostConfigModifier(func(host *container.HostConfig) { host.NetworkMode = "none" }),
		testcontainers.WithNoStart())
	// Before the start, since podman unmounts the files of a container that has exited, also under a reader.
	program, authorities := j.fileInContainer(c, "/usr/local/bin/weir"), j.fileInContainer(c, "/etc/ssl/certs/ca-certificates.crt")
	j.must(c.Start(j.ctx))
	ran, err := c.Inspect(j.ctx)
	j.must(err)
	if ran.State.ExitCode != 0 {
		t.Errorf("exit status %d from a test that needs a time zone", ran.State.ExitCode)
	}

	engine, err := testcontainers.NewDockerClientWithOpts(j.ctx)
	j.must(err)
	defer engine.Close()
	image, err := engine.ImageInspect(j.ctx, ran.Image)
	j.must(err)
	// Some engines give the compressed size.
	if size := max(image.Size, int64(len(program))); size >= 50e6 {
		t.Errorf("the image has %d bytes, want under 50 MB", size)
	}
	if image.Config.User != "65532:65532" {
		t.Errorf("the user is %q, and the manifests count on 65532:65532", image.Config.User)
	}
	if !slices.Contains(image.Config.Env, "WEIR_HTTP=:8090") {
		t.Errorf("probes cannot reach port 8090 under %q", image.Config.Env)
	}

	executable, err := elf.NewFile(bytes.NewReader(program))
	j.must(err)
	if slices.ContainsFunc(executable.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP || p.Type == elf.PT_DYNAMIC }) {
		t.Error("the binary is linked dynamically")
	}
	build, err := buildinfo.Read(bytes.NewReader(program))
	j.must(err)
	for _, module := range build.Deps {
		if strings.Contains(module.Path, "testcontainers") || strings.Contains(module.Path, "/moby/") {
			t.Errorf("the binary links %s, which is only for tests", module.Path)
		}
	}
	if !x509.NewCertPool().AppendCertsFromPEM(authorities) {
		t.Error("the image has no certificate authority")
	}
}

// A weirContainer is `weir run` in the image, as its own user and with its own state directory.
type weirContainer struct {
	testcontainers.Container
	address string
}

func (j *job) startContainer() weirContainer {
	j.t.Helper()
	address, err := harness.FreeAddress()
	j.must(err)
	return weirContainer{address: address, Container: j.runImage(onHostNetwork, testcontainers.WithCmd("run", "/topology.yaml"),
		testcontainers.WithEnv(map[string]string{
			"RUN": j.name, "WEIR_BROKERS": cluster.Brokers, "WEIR_HTTP": address,
			"WEIR_GROUP_TIMEOUT": "3s", "WEIR_BATCH_INTERVAL": "50ms", "WEIR_LOG_FORMAT": "json",
		}))}
}

// awaitEvenShares waits until both containers pass their probes, and each runs half of the tasks.
func (j *job) awaitEvenShares(containers ...weirContainer) {
	j.t.Helper()
	for _, c := range containers {
		for _, probe := range []string{"/healthz", "/readyz"} {
			j.must(harness.Until(j.ctx, probe, func() (bool, error) {
				request, err := http.NewRequestWithContext(j.ctx, http.MethodGet, "http://"+c.address+probe, nil)
				if err != nil {
					return false, err
				}
				response, err := http.DefaultClient.Do(request)
				if err != nil {
					return false, nil // not listening yet
				}
				return response.StatusCode == http.StatusOK, response.Body.Close()
			}))
		}
	}
	j.must(harness.Until(j.ctx, "an even share of the tasks", func() (bool, error) {
		status := exec.CommandContext(j.ctx, binary, "status", j.topology, "--json", "--brokers", cluster.Brokers)
		status.Env = append(os.Environ(), "RUN="+j.name)
		text, err := harness.Output(status)
		if err != nil {
			return false, err
		}
		var group struct{ Instances []struct{ Running int } }
		err = json.Unmarshal([]byte(text), &group)
		return len(group.Instances) == 2 && group.Instances[0].Running == partitions && group.Instances[1].Running == partitions, err
	}))
}

// stopContainer is `docker stop`: SIGTERM, and SIGKILL once the grace period is over.
func (j *job) stopContainer(c weirContainer, grace time.Duration, wantStatus int) {
	j.t.Helper()
	j.must(c.Stop(j.ctx, &grace))
	state, err := c.State(j.ctx)
	j.must(err)
	if state.ExitCode != wantStatus {
		j.t.Fatalf("exit status %d after a grace period of %s, want %d", state.ExitCode, grace, wantStatus)
	}
}

func TestImageGivesExactResultsWhenAContainerStops(t *testing.T) {
	t.Parallel()
	const keys = 500
	j := newImageJob(t, "image.yaml", "-words")
	a, b := j.startContainer(), j.startContainer()

	rounds := 0
	load, endLoad := context.WithCancel(j.ctx)
	defer endLoad()
	var feeding errgroup.Group
	feeding.Go(func() error {
		pace := time.NewTicker(50 * time.Millisecond)
		defer pace.Stop()
		for ; load.Err() == nil; rounds++ {
			lines := make([]string, keys)
			for i := range lines {
				lines[i] = fmt.Sprintf(`%d|{"word":%q,"id":%d}`, i, word(i), rounds*keys+i)
			}
			if err := j.kcat("-words", lines, "-K|", "-X", "enable.idempotence=true"); err != nil {
				return err
			}
			<-pace.C
		}
		return nil
	})

	j.awaitEvenShares(a, b)
	j.awaitInput("-words")
	j.stopContainer(a, 40*time.Second, 0)
	j.awaitInput("-words")

	j.must(a.Start(j.ctx))
	j.awaitEvenShares(a, b)
	j.awaitInput("-words")
	j.stopContainer(b, 0, 137)
	j.awaitInput("-words")

	endLoad()
	j.must(feeding.Wait())
	j.awaitInput("-words")
	j.stopContainer(a, 40*time.Second, 0) // the last instance drains the shuffle

	j.wantCounts(keys, rounds)
	copies := make([]int, rounds*keys)
	for _, r := range j.read("-copy") {
		var row struct{ ID int }
		j.must(json.Unmarshal(r.Value, &row))
		copies[row.ID]++
	}
	if id := slices.IndexFunc(copies, func(n int) bool { return n != 1 }); id >= 0 {
		t.Fatalf("record %d of %d was copied %d times", id, len(copies), copies[id])
	}
	t.Logf("%d records", len(copies))
}
