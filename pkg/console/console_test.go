package console

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/stretchr/testify/require"
)

func fetch(handler http.Handler, header http.Header) *httptest.ResponseRecorder {
	request, reply := httptest.NewRequest(http.MethodGet, "/", nil), httptest.NewRecorder()
	request.Header = header
	handler.ServeHTTP(reply, request)
	return reply
}

func TestPageIsCompressedAndCached(t *testing.T) {
	const html = `<style>p{}</style><script type="module">alert('Hello, world.');</script>`
	p := newPage([]byte(html))
	plain := fetch(p, http.Header{})
	require.Equal(t, html, plain.Body.String())
	// The example of the CSP specification.
	require.Contains(t, plain.Header().Get("Content-Security-Policy"), "default-src 'none'; script-src 'sha256-qznLcsROx4GACP2dm0UCKCzCG+HiZ1guq6ZZDob/Tng=';")

	compressed := fetch(p, http.Header{"Accept-Encoding": {"gzip, br"}})
	require.Equal(t, "gzip", compressed.Header().Get("Content-Encoding"))
	reader, err := gzip.NewReader(bytes.NewReader(compressed.Body.Bytes()))
	require.NoError(t, err)
	unpacked, err := io.ReadAll(reader)
	require.NoError(t, err)
	require.Equal(t, html, string(unpacked))

	cached := http.Header{"If-None-Match": {plain.Header().Get("ETag")}}
	require.Equal(t, http.StatusNotModified, fetch(p, cached).Code)
	require.Equal(t, http.StatusOK, fetch(newPage([]byte(html+"new")), cached).Code)
}

func TestUnbuiltPageSaysHowToGetTheConsole(t *testing.T) {
	html, err := pages.ReadFile("page/unbuilt.html")
	require.NoError(t, err)
	reply := fetch(newPage(html), http.Header{})
	require.Contains(t, reply.Body.String(), "make build")
	require.Contains(t, reply.Header().Get("Content-Security-Policy"), "script-src 'none';")
}
