package bus

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"os"

	"github.com/edgehistorian/app-historian/pkg/client"
)

// Secrets returns the named secret, with EdgeX's keys: username, password, clientcert, clientkey
// and cacert. It is asked before every connection, so a changed secret needs no restart.
type Secrets func(name string) (map[string]string, error)

type credentials struct {
	username, password string
	tls                *tls.Config // nil for plain TCP
}

// credentials takes each item from the secret, or else from its Optional key.
func (c *config) credentials(secrets Secrets) (credentials, error) {
	var secret map[string]string
	var err error
	if c.AuthMode != AuthNone {
		if secret, err = secrets(c.SecretName); err != nil {
			return credentials{}, fmt.Errorf("read the secret %q: %w", c.SecretName, err)
		}
	}
	found := credentials{username: c.Optional["Username"], password: c.Optional["Password"]}
	if c.AuthMode == AuthPassword {
		found.username = cmp.Or(secret["username"], found.username)
		found.password = cmp.Or(secret["password"], found.password)
	}
	if c.useTLS {
		found.tls, err = c.tlsConfig(secret)
	}
	return found, err
}

func (c *config) tlsConfig(secret map[string]string) (*tls.Config, error) {
	ca, caErr := c.pem(secret["cacert"], "Ca")
	cert, certErr := c.pem(secret["clientcert"], "Cert")
	key, keyErr := c.pem(secret["clientkey"], "Key")
	if err := errors.Join(caErr, certErr, keyErr); err != nil {
		return nil, err
	}
	if len(ca) == 0 && c.AuthMode == AuthCACert {
		return nil, client.ErrNoCA
	} else if len(cert) == 0 && c.AuthMode == AuthClientCert {
		return nil, errors.New("read the clientcert and clientkey: there is no clientcert")
	}
	conf, err := client.TLSConfig(map[string]string{"cacert": string(ca), "clientcert": string(cert), "clientkey": string(key)})
	if err == nil {
		conf.ServerName, conf.InsecureSkipVerify = c.Host, c.skipVerify
	}
	return conf, err
}

func (c *config) pem(fromSecret, kind string) ([]byte, error) {
	text, path := cmp.Or(fromSecret, c.Optional[kind+"PEMBlock"]), c.Optional[kind+"File"]
	if text == "" && path != "" {
		return os.ReadFile(path)
	}
	return []byte(text), nil
}
