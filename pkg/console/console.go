// Package console serves the web console: one page that holds its own script
// and styles, and calls only the public API. The source is under web, and
// `make console` bundles it into page/console.html.
package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"
)

//go:embed page/*.html
var pages embed.FS

// policy lets the page run its own script and styles, show images that it has
// decoded itself, and call the service. No text can become markup.
const policy = "default-src 'none'; script-src %s; style-src %s; img-src data:; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// page is a document, ready to be sent.
type page struct {
	plain, gzipped []byte
	policy, etag   string
}

// embedded waits for the first visitor, so that an unused console takes no memory.
var embedded = sync.OnceValue(func() *page {
	html, err := pages.ReadFile("page/console.html")
	if err != nil {
		html, _ = pages.ReadFile("page/unbuilt.html") // always there
	}
	return newPage(html)
})

// Serve answers with the console or, in a binary built without it, with how to get it.
func Serve(w http.ResponseWriter, r *http.Request) { embedded().ServeHTTP(w, r) }

func newPage(html []byte) *page {
	var gzipped bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&gzipped, gzip.BestCompression) // a valid level
	_, _ = writer.Write(html)                                        // a buffer takes all
	_ = writer.Close()
	return &page{
		plain: html, gzipped: gzipped.Bytes(), etag: `W/"` + digest(html) + `"`,
		policy: fmt.Sprintf(policy, source(html, "script"), source(html, "style")),
	}
}

// source names the page's one element of that kind, as a content security policy does.
func source(html []byte, element string) string {
	match := regexp.MustCompile(`(?s)<` + element + `[^>]*>(.*?)</` + element + `>`).FindSubmatch(html)
	if match == nil {
		return "'none'"
	}
	return "'sha256-" + digest(match[1]) + "'"
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return base64.StdEncoding.EncodeToString(sum[:])
}

func (p *page) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header, content := w.Header(), p.plain
	header.Set("Content-Type", "text/html; charset=utf-8")
	header.Set("Content-Security-Policy", p.policy)
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cache-Control", "no-cache")
	header.Set("ETag", p.etag)
	header.Add("Vary", "Accept-Encoding")
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		header.Set("Content-Encoding", "gzip")
		content = p.gzipped
	}
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
}
