package settings

import (
	"slices"
	"testing"
)

func TestAddressesReplaceTheDefault(t *testing.T) {
	addresses := []string{"default:1"}
	value := Addresses(&addresses)
	for _, text := range []string{"a:1, b:2", "[::1]:3"} {
		if err := value.Set(text); err != nil {
			t.Fatal(err)
		}
	}
	if want := []string{"a:1", "b:2", "[::1]:3"}; !slices.Equal(addresses, want) {
		t.Errorf("got %q, want %q", addresses, want)
	}
	for _, text := range []string{"", "a", ":1", "a:0", "a:70000", "a:1,", "a:1 b:2", "PLAINTEXT://a:1"} {
		if value.Set(text) == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestSize(t *testing.T) {
	for text, want := range map[string]int64{
		"64MiB": 64 << 20, "1.5 GiB": 3 << 29, "512Mi": 512 << 20, "100MB": 100e6,
		"64MB": 0, "256": 0, "-1GiB": 0, "9EiB": 0, "lots": 0, "": 0,
	} {
		var got int64
		if err := Size(&got, 64<<20).Set(text); got != want || (err == nil) != (want != 0) {
			t.Errorf("%q: got %d, %v; want %d", text, got, err, want)
		}
	}
}
