//go:build integration

package integration

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/harness"
)

// Every password and client secret holds secretMark, so that one search finds any of them.
const (
	secretMark = "s3cr3t"
	password   = "right-" + secretMark
)

// Sessions are short, so that every run of more than a moment has to log in again.
const secureProperties = `
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS
connections.max.reauth.ms=4000
ssl.keystore.type=PEM
ssl.keystore.location=%[1]s/broker.pem
ssl.truststore.type=PEM
ssl.truststore.location=%[1]s/ca.crt
ssl.principal.mapping.rules=RULE:^CN=(.*)$/$1/,DEFAULT
listener.name.mutual.ssl.client.auth=required
listener.name.scram.sasl.enabled.mechanisms=SCRAM-SHA-256,SCRAM-SHA-512
listener.name.scram.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.scram.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.other.sasl.enabled.mechanisms=PLAIN,OAUTHBEARER
listener.name.other.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_weir="%[2]s";
listener.name.other.oauthbearer.sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required \
  unsecuredLoginStringClaim_sub="broker";
`

// secured is a broker with an authorizer and three secured listeners. The user weir can log in to each.
type secured struct {
	*harness.Cluster
	dir       string
	listeners map[string]string
}

func startSecured(t *testing.T) *secured {
	s := &secured{dir: t.TempDir()}
	j := &job{t: t}
	ca := s.certify(j, "ca", "ca", nil)
	s.certify(j, "broker", "broker", ca)
	s.certify(j, "weir", "weir", ca)
	s.certify(j, "stranger", "weir", s.certify(j, "other-ca", "other-ca", nil))

	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Minute)
	defer cancel()
	var err error
	s.Cluster, s.listeners, err = harness.StartWithListeners(ctx, s.dir, fmt.Sprintf(secureProperties, s.dir, password),
		"SCRAM:SASL_SSL", "OTHER:SASL_SSL", "MUTUAL:SSL")
	j.must(err)
	t.Cleanup(func() { j.must(s.Close()) })
	for _, mechanism := range []kadm.ScramMechanism{kadm.ScramSha256, kadm.ScramSha512} {
		altered, err := s.Admin.AlterUserSCRAMs(ctx, nil, []kadm.UpsertSCRAM{{User: "weir", Mechanism: mechanism, Iterations: 4096, Password: password}})
		j.must(err)
		j.must(altered.Error())
	}
	return s
}

func (s *secured) file(name string) string { return filepath.Join(s.dir, name) }

type signer struct {
	cert *x509.Certificate
	key  *ecdsa.PrivateKey
}

// certify writes FILE.crt, FILE.key, and FILE.pem with both. With no signer, it makes an authority.
func (s *secured) certify(j *job, file, subject string, by *signer) *signer {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	j.must(err)
	made := &signer{key: key, cert: &x509.Certificate{
		Subject: pkix.Name{CommonName: subject}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour), IsCA: by == nil, BasicConstraintsValid: true,
	}}
	if by == nil {
		by = made
	}
	certBytes, err := x509.CreateCertificate(rand.Reader, made.cert, by.cert, &key.PublicKey, by.key)
	j.must(err)
	keyBytes, err := x509.MarshalPKCS8PrivateKey(key)
	j.must(err)
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certBytes})
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyBytes})
	for ending, content := range map[string]string{".crt": string(certPEM), ".key": string(keyPEM), ".pem": string(keyPEM) + string(certPEM)} {
		j.must(os.WriteFile(s.file(file+ending), []byte(content), 0o600))
	}
	return made
}

// tokenMark starts every token.
var tokenMark = base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`))

// token returns one for Kafka's unsecured validator.
func token(life time.Duration) string {
	claims := fmt.Appendf(nil, `{"sub":"weir","exp":%d}`, time.Now().Add(life).Unix())
	return tokenMark + "." + base64.RawURLEncoding.EncodeToString(claims) + "."
}

// acl is one operation of a row in the manual's table.
type acl struct{ resource, name, pattern, operation string }

func documentedACLs(t *testing.T, command string) (acls []acl) {
	page, err := os.ReadFile("../docs/security.md")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(strings.ReplaceAll(string(page), "`", "")) {
		if cells := strings.Split(strings.Trim(line, "| \r\n"), " | "); len(cells) == 5 && cells[0] == command {
			for operation := range strings.SplitSeq(cells[4], ", ") {
				acls = append(acls, acl{cells[1], cells[2], cells[3], operation})
			}
		}
	}
	if len(acls) == 0 {
		t.Fatalf("docs/security.md has no ACL for %s", command)
	}
	return acls
}

func (a acl) nameIn(j *job) string {
	return strings.NewReplacer("NAME", j.name, "SOURCE", j.name+"-words", "SINK", j.name+"-counts").Replace(a.name)
}

// change grants or revokes one ACL of the user weir, and waits until the broker acts on that.
func (s *secured) change(j *job, a acl, granted bool) {
	j.t.Helper()
	operation, err := kmsg.ParseACLOperation(a.operation)
	j.must(err)
	pattern, err := kmsg.ParseACLResourcePatternType(a.pattern)
	j.must(err)
	b := kadm.NewACLs().Allow("User:weir").AllowHosts("*").Operations(operation).ResourcePatternType(pattern)
	map[string]func(...string) *kadm.ACLBuilder{"topic": b.Topics, "group": b.Groups, "transactional id": b.TransactionalIDs}[a.resource](a.nameIn(j))
	if granted {
		_, err = s.Admin.CreateACLs(j.ctx, b)
	} else {
		_, err = s.Admin.DeleteACLs(j.ctx, b)
	}
	j.must(err)
	j.must(harness.Until(j.ctx, fmt.Sprint("the change of ", a), func() (bool, error) {
		found, err := s.Admin.DescribeACLs(j.ctx, b)
		return len(found) == 1 && (len(found[0].Described) == 1) == granted, err
	}))
}
