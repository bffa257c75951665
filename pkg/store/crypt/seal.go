package crypt

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"filippo.io/age"
)

const (
	// sealedStart begins every age file.
	sealedStart = "age-encryption.org/v1\n"
	// workFactor is low because a key is random, and so gains nothing from being stretched.
	workFactor = 4
)

// Encrypt returns a writer that seals into dst. What it seals is whole only once it is closed.
func (k *Key) Encrypt(dst io.Writer) (io.WriteCloser, error) {
	recipient, err := age.NewScryptRecipient(k.passphrases[0])
	if err != nil {
		return nil, err
	}
	recipient.SetWorkFactor(workFactor)
	return age.Encrypt(dst, recipient)
}

// Decrypt reads what Encrypt wrote. The reader fails on any byte that has been changed, and on a missing end.
func (k *Key) Decrypt(src io.Reader) (io.Reader, error) {
	if k == nil {
		return nil, ErrNoKey
	}
	var identities []age.Identity
	for _, passphrase := range k.passphrases {
		identity, err := age.NewScryptIdentity(passphrase)
		if err != nil {
			return nil, err
		}
		identity.SetMaxWorkFactor(workFactor)
		identities = append(identities, identity)
	}
	plain, err := age.Decrypt(src, identities...)
	if _, isWrong := errors.AsType[*age.NoIdentityMatchError](err); isWrong {
		return nil, ErrWrongKey
	} else if err != nil {
		return nil, fmt.Errorf("its encryption header is unreadable: %w", err)
	}
	return plain, nil
}

// Seal encrypts a small file's content. A nil key leaves it as it is.
func (k *Key) Seal(plain []byte) ([]byte, error) {
	if k == nil {
		return plain, nil
	}
	var sealed bytes.Buffer
	w, err := k.Encrypt(&sealed)
	if err != nil {
		return nil, err
	}
	_, err = w.Write(plain)
	err = errors.Join(err, w.Close())
	return sealed.Bytes(), err
}

// Unseal is the reverse of Seal. It leaves content that is not sealed as it is.
func (k *Key) Unseal(content []byte) ([]byte, error) {
	if !IsSealed(content) {
		return content, nil
	}
	return k.decryptAll(content)
}

// IsSealed reports whether a key has sealed the content.
func IsSealed(content []byte) bool { return bytes.HasPrefix(content, []byte(sealedStart)) }

// HasSealed reports whether the content is sealed by this very key, and not by one that it has replaced.
func (k *Key) HasSealed(content []byte) bool {
	newest := Key{k.passphrases[:1]}
	_, err := newest.Decrypt(bytes.NewReader(content))
	return err == nil
}

func (k *Key) decryptAll(sealed []byte) ([]byte, error) {
	plain, err := k.Decrypt(bytes.NewReader(sealed))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(plain)
}
