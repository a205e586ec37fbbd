package cmd

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/weirstream/weir/cmd/internal/settings"
	"github.com/weirstream/weir/internal/plaintext"
	"github.com/weirstream/weir/processor"
)

// addCluster adds the flags that say where the brokers and the registry are, and how to be let in. It takes the
// command's PreRunE, to read the files that they name into c.
func addCluster(command *cobra.Command, c *processor.Config) {
	flags := command.Flags()
	flags.Var(settings.Addresses(&c.Brokers), "brokers", "`HOST:PORT` of one or more brokers, with commas between")
	useTLS := flags.Bool("tls", false, "reach the brokers over TLS; --tls-ca, --tls-cert and --tls-key imply it")
	brokerFiles := addTLSFiles(flags, "tls", "the brokers")
	flags.StringVar(&c.SASL.Mechanism, "sasl-mechanism", "", "log in by `NAME`: PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER")
	flags.StringVar(&c.SASL.User, "sasl-user", "", "`NAME` to log in to the brokers with")
	password := settings.AddSecret(flags, "sasl-password", "`PASSWORD` of --sasl-user")
	tokens := addTokenFlags(flags)
	flags.BoolVar(&c.AllowPlaintextCredentials, plaintext.Flag, false, "send passwords and tokens without TLS beyond loopback, where the network can read them")

	readRegistry := addRegistry(flags, c)

	command.PreRunE = func(*cobra.Command, []string) (err error) {
		c.TLS, err = brokerFiles.load()
		if err != nil {
			return err
		}
		if c.TLS == nil && *useTLS {
			c.TLS = &tls.Config{MinVersion: tls.VersionTLS12}
		}
		c.SASL.Password, err = password.Read()
		if err != nil {
			return err
		}
		c.SASL.Token, err = tokens.source(c.AllowPlaintextCredentials)
		if err != nil {
			return err
		}
		return readRegistry()
	}
}

// addRegistry adds the registry's flags. What it returns reads the files that they name into c, and checks all access.
func addRegistry(flags *pflag.FlagSet, c *processor.Config) func() error {
	flags.Var(settings.Hidden(&c.Registry.URL), "registry", "`URL` of the schema registry")
	flags.StringVar(&c.Registry.User, "registry-user", "", "`NAME` to log in to the registry with")
	registryPassword := settings.AddSecret(flags, "registry-password", "`PASSWORD` of --registry-user")
	registryFiles := addTLSFiles(flags, "registry", "the registry")
	return func() (err error) {
		c.Registry.Password, err = registryPassword.Read()
		if err != nil {
			return err
		}
		c.Registry.TLS, err = registryFiles.load()
		if err != nil {
			return err
		}
		// The command checks its other settings itself, in its own words.
		access := processor.DefaultConfig()
		access.SASL = c.SASL
		access.Registry = c.Registry
		access.TLS = c.TLS
		access.AllowPlaintextCredentials = c.AllowPlaintextCredentials
		if len(c.Brokers) > 0 {
			access.Brokers = c.Brokers
		}
		return access.Check()
	}
}

// logsIn reports whether weir proves to the brokers who it is, so that they may show it what they show no one else.
func logsIn(c processor.Config) bool {
	return c.SASL.Mechanism != "" || c.TLS != nil && c.TLS.GetClientCertificate != nil
}

// tlsFiles are the PEM files that the flags PREFIX-ca, PREFIX-cert and PREFIX-key name.
type tlsFiles struct{ prefix, ca, cert, key string }

func addTLSFiles(flags *pflag.FlagSet, prefix, peer string) *tlsFiles {
	f := &tlsFiles{prefix: prefix}
	flags.StringVar(&f.ca, prefix+"-ca", "", "PEM `FILE` of the CA certificates to trust for "+peer+" (default: the system's)")
	flags.StringVar(&f.cert, prefix+"-cert", "", "PEM `FILE` of the certificate to show to "+peer)
	flags.StringVar(&f.key, prefix+"-key", "", "PEM `FILE` of the private key of --"+prefix+"-cert")
	return f
}

// load returns nil where no file is named.
func (f *tlsFiles) load() (config *tls.Config, err error) {
	if f.ca == "" && f.cert == "" && f.key == "" {
		return nil, nil
	}
	if (f.cert == "") != (f.key == "") {
		return nil, fmt.Errorf("--%s-cert and --%[1]s-key go together; give both, even where they are one file", f.prefix)
	}
	config = &tls.Config{MinVersion: tls.VersionTLS12}
	config.RootCAs, err = loadCACertificates(f.prefix+"-ca", f.ca)
	if err != nil || f.cert == "" {
		return config, err
	}
	first, err := f.pair()
	// Read for each connection, since certificates are renewed in place. Halfway through that, the two do not match.
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		if renewed, err := f.pair(); err == nil {
			return renewed, nil
		}
		return first, nil
	}
	return config, err
}

func (f *tlsFiles) pair() (*tls.Certificate, error) {
	cert, err := settings.ReadFile(f.prefix+"-cert", f.cert)
	if err != nil {
		return nil, err
	}
	key, err := settings.ReadFile(f.prefix+"-key", f.key)
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return nil, fmt.Errorf("%s and %s must be a certificate and its key, in PEM and not encrypted: %w", f.cert, f.key, err)
	}
	return &pair, nil
}

// loadCACertificates returns nil, which stands for the system's, where no file is named.
func loadCACertificates(flag, path string) (*x509.CertPool, error) {
	if path == "" {
		return nil, nil
	}
	content, err := settings.ReadFile(flag, path)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(content) {
		return nil, fmt.Errorf("--%s: %s holds no PEM certificate; export a JKS or PKCS #12 store as PEM first", flag, path)
	}
	return pool, nil
}
