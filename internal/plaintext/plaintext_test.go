package plaintext

import (
	"net/url"
	"testing"
)

func TestOnlyLoopbackAndTLSAreSafe(t *testing.T) {
	for address, safe := range map[string]bool{
		"http://localhost:8081": true, "http://127.0.0.1": true, "http://127.8.9.10:1": true, "http://[::1]": true,
		"http://[::ffff:127.0.0.1]:80": true, "https://registry.example": true,
		"http://registry.example": false, "http://localhost.example:8081": false, "http://127.0.0.1.example": false,
		"http://192.0.2.7:8081": false, "http://[2001:db8::1]": false, "http://localhost@registry.example": false,
	} {
		u, err := url.Parse(address)
		if err != nil {
			t.Fatal(err)
		}
		if err := CheckURL(u, "the password"); (err == nil) != safe {
			t.Errorf("%s: got %v, want safe: %v", address, err, safe)
		}
	}
}
