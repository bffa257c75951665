package auth

import (
	"errors"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

const issuer = "app-historian"

type claims struct {
	jwt.RegisteredClaims
	Role Role `json:"role"`
}

// Sign makes a token.
func (k Key) Sign(role Role, expires time.Time) (string, error) {
	return jwt.NewWithClaims(jwt.SigningMethodHS256, claims{
		jwt.RegisteredClaims{Issuer: issuer, ExpiresAt: jwt.NewNumericDate(expires)}, role,
	}).SignedString([]byte(k))
}

var tokenParser = jwt.NewParser(
	jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Name}), jwt.WithIssuer(issuer), jwt.WithExpirationRequired())

func (k Key) check(token string) (Role, *Refusal) {
	var c claims
	_, err := tokenParser.ParseWithClaims(token, &c, func(*jwt.Token) (any, error) { return []byte(k), nil })
	switch {
	case errors.Is(err, jwt.ErrTokenExpired):
		return "", unauthorized("the token has expired")
	case err != nil:
		return "", unauthorized("the token was not signed with this service's key")
	}
	return c.Role, nil
}
