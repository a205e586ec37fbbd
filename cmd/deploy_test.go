package cmd

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/weirstream/weir/topology"
)

// weir ignores a variable that it does not know, so a deployment file with a stale one would fail in silence.
func TestDeploymentsUseRealSettings(t *testing.T) {
	const folder = "../configs/deploy/"
	// The value is left out where the deployment computes it.
	setting := regexp.MustCompile(`\bWEIR_([A-Z_]+)(?:(?:=|: |\n +value: )([\w:/][^\s,]*))?`)
	for _, path := range []string{"../Dockerfile", folder + "compose.yaml", folder + "kubernetes/statefulset.yaml"} {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		run, _, err := newRoot(nil).Find([]string{"run"})
		if err != nil {
			t.Fatal(err)
		}
		found := setting.FindAllStringSubmatch(regexp.MustCompile(`#.*`).ReplaceAllString(string(text), ""), -1)
		if len(found) == 0 {
			t.Errorf("%s has no settings", path)
		}
		for _, match := range found {
			if flag := run.Flag(strings.ToLower(strings.ReplaceAll(match[1], "_", "-"))); flag == nil {
				t.Errorf("%s: weir run has no setting WEIR_%s", path, match[1])
			} else if match[2] != "" {
				if err := flag.Value.Set(match[2]); err != nil {
					t.Errorf("%s: WEIR_%s: %v", path, match[1], err)
				}
			}
		}
	}
	if _, err := topology.Load(folder + "kubernetes/topology.yaml"); err != nil {
		t.Error(err)
	}
}

func readYAML(t *testing.T, path string, into any) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	documents := strings.Split(string(text), "\n---\n")
	if err := yaml.Unmarshal([]byte(documents[len(documents)-1]), into); err != nil {
		t.Fatal(err)
	}
}

// Scaling takes GOMAXPROCS for the cores that an instance has.
func TestPodsGetTheCoresThatTheyCountOn(t *testing.T) {
	type container struct {
		Resources struct{ Requests, Limits map[string]string }
	}
	var set struct {
		Spec struct {
			Template struct {
				Spec struct{ Containers []container }
			}
		}
	}
	readYAML(t, "../configs/deploy/kubernetes/statefulset.yaml", &set)
	resources := set.Spec.Template.Spec.Containers[0].Resources
	if limit := resources.Limits["cpu"]; limit == "" || limit != resources.Requests["cpu"] {
		t.Errorf("want a CPU limit equal to the request, got %+v", resources)
	}
}

func TestKEDAHasATriggerThatNeedsNoPod(t *testing.T) {
	type trigger struct {
		Type     string
		Metadata map[string]string
	}
	var object struct {
		Spec struct {
			Least    string `yaml:"minReplicaCount"`
			Triggers []trigger
		}
	}
	readYAML(t, "../configs/deploy/keda.yaml", &object)
	asksForTheLeast := func(t trigger) bool { return t.Type == "cron" && t.Metadata["desiredReplicas"] == object.Spec.Least }
	if !slices.ContainsFunc(object.Spec.Triggers, asksForTheLeast) {
		t.Errorf("no trigger starts pods from zero: %+v", object.Spec)
	}
}
