package auth

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// secretStoreIssuer ends the issuer of the secret store's JWTs, after its address if it has been told that.
const secretStoreIssuer = "/v1/identity/oidc"

// edgexIdentity gives every valid JWT all rights, as EdgeX has no roles.
type edgexIdentity Service

func (e edgexIdentity) check(token string) (Role, *Refusal) {
	var claimed jwt.RegisteredClaims
	if _, _, err := tokenParser.ParseUnverified(token, &claimed); err != nil {
		return "", unauthorized("the token is not a JWT")
	}
	// The secret store would allow it another minute.
	if claimed.ExpiresAt != nil && claimed.ExpiresAt.Before(time.Now()) {
		return "", unauthorized("the JWT has expired")
	}
	var refusal *Refusal
	if e.IssuerKey == nil || claimed.Issuer == "" || strings.HasSuffix(claimed.Issuer, secretStoreIssuer) {
		refusal = e.askSecretStore(token)
	} else {
		refusal = e.verify(token, claimed.Issuer)
	}
	if refusal != nil {
		return "", refusal
	}
	return Admin, nil
}

func (e edgexIdentity) askSecretStore(token string) *Refusal {
	switch valid, err := e.IsJWTValid(token); {
	case err != nil:
		return &Refusal{http.StatusServiceUnavailable, "the secret store cannot check the JWT now"}
	case !valid:
		return unauthorized("the secret store does not accept the JWT")
	}
	return nil
}

func (e edgexIdentity) verify(token, issuer string) *Refusal {
	key, err := e.IssuerKey(issuer)
	switch {
	case err != nil:
		return &Refusal{http.StatusServiceUnavailable, "security-proxy-auth cannot give the key of the JWT's issuer now"}
	case key == "":
		return unauthorized("security-proxy-auth has no key of the JWT's issuer")
	}
	_, err = jwt.Parse(token, func(t *jwt.Token) (any, error) { return verificationKey(key, t.Method) }, jwt.WithExpirationRequired())
	if err != nil {
		return unauthorized("the JWT is not valid: " + err.Error())
	}
	return nil
}

// verificationKey reads a key in the forms that EdgeX takes. A public key never
// serves as a shared secret, since anyone could then sign with it.
func verificationKey(text string, method jwt.SigningMethod) (any, error) {
	switch method.(type) {
	case *jwt.SigningMethodRSA, *jwt.SigningMethodRSAPSS:
		return jwt.ParseRSAPublicKeyFromPEM([]byte(text))
	case *jwt.SigningMethodECDSA:
		return jwt.ParseECPublicKeyFromPEM([]byte(text))
	case *jwt.SigningMethodEd25519:
		if block, _ := pem.Decode([]byte(text)); block != nil && len(block.Bytes) == ed25519.PublicKeySize {
			return ed25519.PublicKey(block.Bytes), nil
		}
		return jwt.ParseEdPublicKeyFromPEM([]byte(text))
	case *jwt.SigningMethodHMAC:
		if strings.Contains(text, "-----BEGIN") {
			break
		}
		if secret, err := base64.StdEncoding.DecodeString(text); err == nil && len(secret) > 0 {
			return secret, nil
		}
		return []byte(text), nil
	}
	return nil, errors.New("its algorithm does not suit the issuer's key")
}
