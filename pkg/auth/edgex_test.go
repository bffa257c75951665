package auth

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/require"
)

func TestJWTsOfProxyAuthsIssuers(t *testing.T) {
	must := func(value any, err error) any {
		require.NoError(t, err)
		return value
	}
	inPEM := func(der []byte) string { return string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der})) }
	public := func(key any) string { return inPEM(must(x509.MarshalPKIXPublicKey(key)).([]byte)) }
	rsaKey := must(rsa.GenerateKey(rand.Reader, 1024)).(*rsa.PrivateKey)
	ecKey := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)).(*ecdsa.PrivateKey)
	edKey, secret := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), []byte("a shared secret")
	keys := map[string]string{
		"rsa": public(rsaKey.Public()), "ec": public(ecKey.Public()), "ed": public(edKey.Public()), "bare ed": inPEM(edKey.Public().(ed25519.PublicKey)),
		"text": string(secret), "base64": base64.StdEncoding.EncodeToString(secret),
	}
	g := newGuard(t, Settings{Mode: ModeAuto}, Service{
		IsJWTValid: func(string) (bool, error) { return true, nil },
		IssuerKey: func(issuer string) (string, error) {
			if issuer == "away" {
				return "", errors.New("down")
			}
			return keys[issuer], nil
		},
	})
	later, earlier := jwt.NewNumericDate(time.Now().Add(time.Hour)), jwt.NewNumericDate(time.Now().Add(-time.Hour))
	for i, c := range []struct {
		want    int
		issuer  string
		method  jwt.SigningMethod
		key     any
		expires *jwt.NumericDate
	}{
		{200, "rsa", jwt.SigningMethodRS256, rsaKey, later},
		{200, "rsa", jwt.SigningMethodPS256, rsaKey, later},
		{200, "ec", jwt.SigningMethodES256, ecKey, later},
		{200, "ed", jwt.SigningMethodEdDSA, edKey, later},
		{200, "bare ed", jwt.SigningMethodEdDSA, edKey, later},
		{200, "text", jwt.SigningMethodHS256, secret, later},
		{200, "base64", jwt.SigningMethodHS512, secret, later},
		{200, secretStoreIssuer, jwt.SigningMethodES256, ecKey, later},
		{401, "text", jwt.SigningMethodHS256, secret, earlier},
		{401, "text", jwt.SigningMethodHS256, secret, nil},
		{401, "text", jwt.SigningMethodHS256, []byte("another"), later},
		{401, "text", jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, later},
		{401, "rsa", jwt.SigningMethodHS256, []byte(keys["rsa"]), later},
		{401, "rsa", jwt.SigningMethodES256, ecKey, later},
		{401, "unknown", jwt.SigningMethodHS256, secret, later},
		{503, "away", jwt.SigningMethodHS256, secret, later},
	} {
		token := must(jwt.NewWithClaims(c.method, jwt.RegisteredClaims{Issuer: c.issuer, ExpiresAt: c.expires}).SignedString(c.key)).(string)
		require.Equal(t, c.want, status(g, Admin, "GET localhost", "Authorization: Bearer "+token), "case %d", i)
	}
}
