package client

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
)

// ErrNoCA says that a certificate authority is needed, and none could be read.
var ErrNoCA = errors.New("the cacert holds no PEM certificate")

// TLSConfig makes a client's settings of a secret's cacert, clientcert and clientkey, any of which may be absent.
func TLSConfig(secret map[string]string) (*tls.Config, error) {
	conf := &tls.Config{}
	if ca := secret["cacert"]; ca != "" {
		if conf.RootCAs = x509.NewCertPool(); !conf.RootCAs.AppendCertsFromPEM([]byte(ca)) {
			return nil, ErrNoCA
		}
	}
	if cert := secret["clientcert"]; cert != "" {
		pair, err := tls.X509KeyPair([]byte(cert), []byte(secret["clientkey"]))
		if err != nil {
			return nil, fmt.Errorf("read the clientcert and clientkey: %w", err)
		}
		conf.Certificates = []tls.Certificate{pair}
	}
	return conf, nil
}

// NoRedirect is an http.Client's CheckRedirect. A redirect would take the credentials
// to an address that no setting names, or turn a POST into a GET that succeeds.
func NoRedirect(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// WithoutURL drops the address from an error of net/http, as its path or query may hold a key.
func WithoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}
