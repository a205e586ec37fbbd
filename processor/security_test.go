package processor

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestPrintedConfigHasNoSecret(t *testing.T) {
	for _, url := range []string{"https://me:hunter2@registry", "me:hunter2@registry", "http://me:1/hunter2@registry", "http://me:1#hunter2@registry"} {
		c := DefaultConfig()
		c.SASL = SASL{Mechanism: "PLAIN", User: "me", Password: "hunter2"}
		c.Registry = Registry{URL: url, Password: "hunter2"}
		var out strings.Builder
		fmt.Fprintf(&out, "%v %+v %#v %v", c, &c, c, c.Check())
		slog.New(slog.NewTextHandler(&out, nil)).Info("", "config", c, "sasl", c.SASL, "registry", &c.Registry)
		slog.New(slog.NewJSONHandler(&out, nil)).Info("", "config", c, "sasl", c.SASL, "registry", &c.Registry)
		if text := out.String(); strings.Contains(text, "hunter") || strings.Count(text, "{PLAIN me}") != 7 {
			t.Errorf("want the user seven times, and no password: %s", text)
		}
	}
}

func TestRegistryLoginGoesOnlyToTheRegistry(t *testing.T) {
	logins := make(chan string, 2)
	note := func(_ http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		logins <- user + ":" + password
	}
	elsewhere := httptest.NewServer(http.HandlerFunc(note))
	defer elsewhere.Close()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		note(w, r)
		http.Redirect(w, r, elsewhere.URL, http.StatusFound)
	}))
	defer server.Close()
	withLogin := strings.Replace(server.URL, "//", "//me:a%2Fb@", 1) + "/"
	for want, r := range map[string]Registry{
		":": {URL: server.URL}, "me:a/b": {URL: withLogin}, "me:c": {URL: withLogin, Password: "c"}, "you:d": {URL: server.URL, User: "you", Password: "d"},
	} {
		response, err := r.httpClient().Get(r.address())
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
		if first, second := <-logins, <-logins; first != want || second != ":" || r.address() != server.URL {
			t.Errorf("%s got the login %q, and the redirect's target %q; want %q and none", r.address(), first, second, want)
		}
	}
}

func TestCredentialsNeedTLSBeyondLoopback(t *testing.T) {
	for name, set := range map[string]func(*Config){
		"PLAIN": func(c *Config) {
			c.Brokers = []string{"localhost:9092", "kafka.example:9092"}
			c.SASL = SASL{Mechanism: "PLAIN", User: "me", Password: "hunter2"}
		},
		"registry": func(c *Config) {
			c.Registry = Registry{URL: "http://registry.example", User: "me", Password: "hunter2"}
		},
		"login in the URL": func(c *Config) { c.Registry = Registry{URL: "http://me:hunter2@registry.example"} },
	} {
		c := DefaultConfig()
		set(&c)
		err := c.Check()
		if err == nil || !strings.Contains(err.Error(), "--allow-plaintext-credentials") || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%s: got %v, want a refusal without the password", name, err)
		}
		c.AllowPlaintextCredentials = true
		if err := c.Check(); err != nil {
			t.Errorf("%s: refused in spite of the setting: %v", name, err)
		}
	}
}
