package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/edgehistorian/app-historian/pkg/app"
	"github.com/edgehistorian/app-historian/pkg/auth"
	"github.com/edgehistorian/app-historian/pkg/store/crypt"
	"github.com/edgehistorian/app-historian/pkg/store/disk"
)

func tokenCommand() *cli.Command {
	return &cli.Command{
		Name:        "token",
		Usage:       "print a token for a service with HISTORIAN_AUTH_MODE=token",
		Description: "Run it where the service runs, and as its user: it signs with the key in the data folder.",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "role", Usage: "`ROLE`: viewer, operator or admin", Validator: func(role string) error {
				return auth.Role(role).Validate()
			}},
			durationFlag("expires", "30d", "let the token last for `TIME`"),
			&cli.StringFlag{Name: "dir", Usage: "the service's data folder `DIR`", DefaultText: "as in the settings"},
			keyFlag(),
		},
		Action: printToken,
	}
}

func printToken(ctx context.Context, c *cli.Command) error {
	lifetime := duration(c, "expires")
	switch {
	case !c.IsSet("role"):
		return usageError(c, "--role is needed")
	case lifetime < time.Second:
		return errors.New("--expires must be at least 1s")
	}
	settings, err := app.LocalSettings(ctx, edgexFlags(c))
	if err != nil {
		return err
	}
	dir := cmp.Or(c.String("dir"), settings.Historian.Store.Dir)
	var storeKey *crypt.Key
	if settings.Historian.Auth.KeyFile == "" {
		storeKey, err = loadKey(c, settings)
		if err != nil {
			return err
		}
		storeKey, err = disk.KeyOf(dir, storeKey)
		if err != nil {
			return fmt.Errorf("open %s: %w", dir, err)
		}
	}
	path := settings.Historian.Auth.KeyPath(dir)
	key, created, err := auth.LoadKey(path, storeKey)
	if err != nil {
		return err
	}
	if created {
		fmt.Fprintf(c.Root().ErrWriter, "Made a new key in %s. The token works only with a service that reads that file.\n", path)
	}
	token, err := key.Sign(auth.Role(c.String("role")), time.Now().Add(lifetime))
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(c.Root().Writer, token)
	return err
}
