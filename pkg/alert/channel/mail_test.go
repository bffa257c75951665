package channel

import (
	"crypto/tls"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMailNeedsTLSBeyondThisHost(t *testing.T) {
	for s, want := range map[Settings]string{
		{URL: "smtp://mail.example.com"}:                  "TLSMandatory mail.example.com:587",
		{URL: "smtps://mail.example.com"}:                 "TLSMandatory mail.example.com:465",
		{URL: "smtp://mail.example.com", Plaintext: true}: "NoTLS mail.example.com:25",
		{URL: "smtp://localhost:25"}:                      "TLSOpportunistic localhost:25",
	} {
		client, err := target{Settings: s, tls: &tls.Config{}}.mailClient(t.Context()) // it does not dial
		require.NoError(t, err)
		require.Equal(t, want, client.TLSPolicy()+" "+client.ServerAddr())
	}
}
