package forward

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/edgehistorian/app-historian/pkg/client"
)

const (
	longestAnswer = 1 << 20
	// postsAtOnce is how many requests a target without batches has under way.
	postsAtOnce = 8
)

// poster is what the targets that speak HTTP share.
type poster struct {
	*link
	tokenScheme string

	// These are set while connected.
	client *http.Client
	secret map[string]string
}

// content is a request's body.
type content struct {
	data                []byte
	mediaType, encoding string
}

type packer struct {
	plain, packed []byte
	gzip          *gzip.Writer
}

var packers = sync.Pool{New: func() any {
	w, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // the level is valid
	return &packer{gzip: w}
}}

func (p *poster) pack(records []record, mediaType string) content {
	if isOneOf(p.Compression, "none") {
		_, size := fit(records, 1<<62)
		return content{joined(make([]byte, 0, size), records), mediaType, ""}
	}
	k := packers.Get().(*packer)
	defer packers.Put(k)
	packed := bytes.NewBuffer(k.packed[:0])
	k.gzip.Reset(packed)
	for some := range slices.Chunk(records, 128) { // gzip is slow at short writes
		k.plain = joined(k.plain[:0], some)
		_, _ = k.gzip.Write(k.plain) // a buffer takes everything
	}
	_ = k.gzip.Close()
	k.packed = packed.Bytes()
	return content{bytes.Clone(k.packed), mediaType, "gzip"}
}

func (p *poster) connect() (err error) {
	if p.client != nil {
		return nil
	}
	if p.secret, err = p.credentials(); err != nil {
		return err
	}
	secure, err := client.TLSConfig(p.secret)
	if err != nil {
		return err
	}
	p.client = &http.Client{
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, DialContext: p.dial, TLSClientConfig: secure, TLSHandshakeTimeout: 4 * p.timeout,
			MaxIdleConnsPerHost: postsAtOnce, IdleConnTimeout: 2 * time.Minute, DisableCompression: true,
		},
		CheckRedirect: client.NoRedirect,
	}
	return nil
}

func (p *poster) hangUp() {
	if p.client != nil {
		p.client.CloseIdleConnections()
		p.client = nil
	}
}

// answer is a response whose body has been read.
type answer struct {
	status int
	header http.Header
	body   []byte
}

// post needs connect first.
func (p *poster) post(ctx context.Context, address string, c content) (a answer, err error) {
	defer func() { err = client.WithoutURL(err) }()
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(c.data))
	if err != nil {
		return a, err
	}
	r.Header.Set("User-Agent", "app-historian")
	r.Header["Idempotency-Key"] = nil // not sent; lets net/http try again if a kept connection has died
	if r.Header.Set("Content-Type", c.mediaType); c.encoding != "" {
		r.Header.Set("Content-Encoding", c.encoding)
	}
	if token := p.secret["token"]; token != "" {
		r.Header.Set("Authorization", p.tokenScheme+" "+token)
	} else if p.secret["username"] != "" {
		r.SetBasicAuth(p.secret["username"], p.secret["password"])
	}
	response, err := p.client.Do(r)
	if err != nil {
		return a, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, longestAnswer))
	return answer{response.StatusCode, response.Header, body}, err
}

// failure is err for an answer to records. It is a doubt if one of them may be the cause, as
// when a server fails on a value, or a firewall takes a text for an attack.
func (a answer) failure() error {
	err := a.err()
	if _, isWait := errors.AsType[waitError](err); isWait || !slices.Contains(doubtfulStatuses, a.status) {
		return err
	}
	return doubt{error: err}
}

var doubtfulStatuses = []int{
	http.StatusBadRequest, http.StatusForbidden, http.StatusNotAcceptable, http.StatusConflict,
	http.StatusUnprocessableEntity, http.StatusInternalServerError,
}

// err describes an answer that is no acknowledgement.
func (a answer) err() error {
	err := fmt.Errorf("the target answered %d %s: %s", a.status, http.StatusText(a.status), a.body)
	if to, parseErr := url.Parse(a.header.Get("Location")); a.status/100 == 3 && parseErr == nil {
		to = &url.URL{Scheme: to.Scheme, Host: to.Host}
		err = fmt.Errorf("the target answered %d, a redirect to %s/…, which is not followed; put the final address in URL", a.status, to)
	}
	if pause, ok := client.RetryAfter(a.header); ok {
		return waitError{err, pause}
	}
	return err
}
