package influx_test

import (
	"bytes"
	"io"
	"mime/multipart"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAStatementInAMultipartForm(t *testing.T) {
	c, _ := serve(t, plant()[:10])
	for kind, create := range map[string]func(*multipart.Writer) (io.Writer, error){
		"field": func(form *multipart.Writer) (io.Writer, error) { return form.CreateFormField("q") },
		"file":  func(form *multipart.Writer) (io.Writer, error) { return form.CreateFormFile("q", "queries.txt") },
	} {
		var body bytes.Buffer
		form := multipart.NewWriter(&body)
		part, err := create(form)
		require.NoError(t, err)
		_, err = io.WriteString(part, "SELECT count(value) % 100 FROM temp;\n")
		require.NoError(t, err)
		require.NoError(t, form.WriteField("epoch", "s"))
		require.NoError(t, form.Close())
		post := func(body []byte) *http.Request {
			request := c.Request(http.MethodPost, "/query?db=edgex", bytes.NewReader(body))
			request.Header.Set("Content-Type", form.FormDataContentType())
			return request
		}
		require.Contains(t, string(c.Do(post(body.Bytes())).Body), `"values":[[0,10]]`, kind)
		cutShort := c.Do(post(body.Bytes()[:body.Len()-20])).Expect(http.StatusBadRequest)
		require.Contains(t, string(cutShort.Body), "multipart", kind)
	}
}
