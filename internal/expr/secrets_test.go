package expr

import (
	"errors"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/record"
)

// Compile and CompileAggregate compile for a topology without secrets.
func Compile(source string, fields *record.Fields) (*Expr, error) {
	e, _, err := CompileAggregate(source, fields, nil)
	return e, err
}

func CompileAggregate(source string, fields *record.Fields, isAggregate func(name string) bool) (*Expr, []Call, error) {
	return new(Secrets).Compile(source, fields, isAggregate)
}

func testSecrets(salt string) *Secrets {
	return &Secrets{Salt: salt, Read: func(name string) (string, error) {
		if name != "PEPPER" {
			return "", errors.New("it is not set")
		}
		return "hunter2", nil
	}}
}

func compileWith(t *testing.T, secrets *Secrets, source string) (*Expr, *record.Record) {
	t.Helper()
	fields := new(record.Fields)
	e, _, err := secrets.Compile(source, fields, nil)
	if err != nil {
		t.Fatalf("compiling %s: %v", source, err)
	}
	return e, recordFor(t, e, fields, sample)
}

func TestKeysAreSpelledAsDigests(t *testing.T) {
	secrets := testSecrets("app")
	named, _ := compileWith(t, secrets, `hmac_sha256(s, secret("PEPPER"))`)
	for _, source := range []string{
		`hmac_sha256(s, "hunter2")`,
		`hmac_sha256(s, lower("hunter2"))`,
		`let a = "hunter2"; let b = a; hmac_sha256(s, b)`,
		`hmac_sha256(s, {"eu": "hunter2"}.eu)`,
	} {
		e, r := compileWith(t, secrets, source)
		if strings.Contains(e.String(), "hunter2") {
			t.Errorf("%s is spelled %s", source, e)
		}
		if got := secrets.Revealed(e.String()); got != source {
			t.Errorf("%s is revealed as %s", source, got)
		}
		if got, want := show(e.Eval(r)), show(named.Eval(r)); got != want {
			t.Errorf("%s gives %s, and the same key from secret() gives %s", source, got, want)
		}
	}
	literal, _ := compileWith(t, secrets, `hmac_sha256(s, "hunter2")`)
	otherKey, _ := compileWith(t, secrets, `hmac_sha256(s, "hunter3")`)
	otherJob, _ := compileWith(t, testSecrets("other"), `hmac_sha256(s, "hunter2")`)
	if literal.String() != named.String() || otherKey.String() == named.String() || otherJob.String() == named.String() {
		t.Errorf("only the same key in the same job may be spelled %s; got %s, %s and %s", named, literal, otherKey, otherJob)
	}
	// Manifests hold this spelling, so it is a stored format.
	if want := `hmac_sha256(s, secret("digest:8f6b53d9bfd3c002396c020c"))`; named.String() != want {
		t.Errorf("got %s, want %s", named, want)
	}
}

func TestErrorsShowNoSecret(t *testing.T) {
	secrets := testSecrets("app")
	for _, source := range []string{`int(secret("PEPPER"))`, `hmac_sha256(s, from_hex("hunter2"))`, `hmac_sha256(s "hunter2")`} {
		_, _, err := secrets.Compile(source, new(record.Fields), nil)
		if err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want an error without the key", source, err)
		}
	}
	for source, want := range map[string]string{
		`int(secret("PEPPER") + s)`:               `! int: the text "***" is not a number`,
		`let k = secret("PEPPER"); int(k + s)`:    `! int: the text "***" is not a number`,
		`hmac_sha256(s, from_hex("hunter2" + s))`: `! from_hex: the text "***" is not hexadecimal`,
		`hmac_sha256(from_hex(s), "hunter2")`:     `! from_hex: the text "héllo wörld" is not hexadecimal`,
		`secret("UNSET")`:                         `! secret("***") has no value`,
	} {
		e, r := compileWith(t, secrets, source)
		if got := show(e.Eval(r)); got != want {
			t.Errorf("%s: got %s, want %s", source, got, want)
		}
	}
}

func TestVariablesInTextAreRefused(t *testing.T) {
	for source, refused := range map[string]bool{
		`hmac_sha256(s, "${PEPPER}")`: true, `s == 'a${STAGE:-dev}'`: true, `hmac_sha256(s, ${PEPPER})`: true,
		`regexp_replace(s, "${A}", "")`: true, `regexp_replace(s, "a", "b") + "${A}"`: true,
		`regexp_replace(s, "(?P<A>.)", "${A}" + s)`: false, `"$" + "{NAME}"`: false, "s matches `\\$\\{a\\}`": false,
	} {
		_, _, err := new(Secrets).Compile(source, new(record.Fields), nil)
		if (err != nil) != refused || refused && !strings.Contains(err.Error(), "secret(") {
			t.Errorf("%s: got %v, want refused: %v", source, err, refused)
		}
	}
}
