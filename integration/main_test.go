//go:build integration

package integration

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/weirstream/weir/integration/internal/orders"
	"github.com/weirstream/weir/internal/harness"
)

// What TestMain makes once for all tests.
var (
	cluster              *harness.Cluster
	binary, ordersBinary string
	seed                 uint64
)

func TestMain(m *testing.M) {
	if err := runTests(m); err != nil {
		fmt.Fprintln(os.Stderr, "integration:", err)
		os.Exit(1)
	}
}

// runTests leaves the tests' own verdict to the testing package, which exits with it once TestMain returns.
func runTests(m *testing.M) (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), 8*time.Minute)
	defer cancel()
	if seed, err = strconv.ParseUint(cmp.Or(os.Getenv("WEIR_TEST_SEED"), "1"), 10, 64); err != nil {
		return fmt.Errorf("reading WEIR_TEST_SEED: %w", err)
	}
	if _, err := exec.LookPath("kcat"); err != nil {
		return fmt.Errorf("the tests feed their input with kcat, so install it: %w", err)
	}
	dir, err := os.MkdirTemp("", "weir-integration-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if binary, err = harness.BuildWeir(ctx, dir); err != nil {
		return err
	}
	if ordersBinary, err = orders.BuildWeir(ctx, dir); err != nil {
		return err
	}
	brokers := os.Getenv("WEIR_TEST_BROKERS")
	if brokers == "" {
		var stop func() error
		if brokers, stop, err = startKafkaContainer(ctx); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, stop()) }()
	}
	if cluster, err = harness.Connect(ctx, brokers); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Close()) }()
	m.Run()
	return nil
}
