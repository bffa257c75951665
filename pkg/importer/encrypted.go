package importer

import (
	"bufio"
	"errors"
	"fmt"

	"github.com/edgehistorian/app-historian/pkg/store/crypt"
)

// decrypt opens an encrypted archive. It returns any other file as it is.
func (o *Options) decrypt(file *bufio.Reader) (*bufio.Reader, error) {
	start, _ := file.Peek(len(crypt.PartStart)) // the next read meets an error again
	if string(start) != crypt.PartStart {
		return file, nil
	}
	if o.LoadKey == nil {
		return nil, errors.New("it is an encrypted archive; load it with `app-historian import`, which takes the key")
	}
	key, err := o.LoadKey()
	if err != nil {
		return nil, err
	}
	plain, err := key.ReadParts(file)
	if errors.Is(err, crypt.ErrWrongKey) {
		return nil, fmt.Errorf("%w. If the archive is from before a rotation, add --previous-key-file or --keys-of",
			err)
	} else if err != nil {
		return nil, err
	}
	return bufio.NewReaderSize(plain, file.Size()), nil
}
