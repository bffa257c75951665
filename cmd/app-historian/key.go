package main

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/urfave/cli/v3"

	"github.com/edgehistorian/app-historian/pkg/app"
	"github.com/edgehistorian/app-historian/pkg/store/crypt"
	"github.com/edgehistorian/app-historian/pkg/store/disk"
)

// keyFlag is for commands that open a store.
func keyFlag() cli.Flag {
	return &cli.StringFlag{Name: "key-file", Usage: "the `FILE` with the store's key", DefaultText: "as in the settings"}
}

// earlierKeyFlags are for commands that read a backup or an archive, which may be from before a rotation.
func earlierKeyFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "previous-key-file", Usage: "also try the key in `FILE`"},
		&cli.StringFlag{
			Name: "keys-of", Usage: "also try the earlier keys of the store in `DIR`", DefaultText: "as in the settings",
		},
	}
}

// locateStore returns the data folder and the key, which is nil if none is named. Flags overrule the settings.
func locateStore(ctx context.Context, c *cli.Command) (dir string, key *crypt.Key, err error) {
	local, err := app.LocalSettings(ctx, edgexFlags(c))
	if err != nil {
		if !c.IsSet("dir") {
			return "", nil, err
		}
		// A mistake in other settings must not stand in the way of a repair, or of a restore.
		local = new(app.Settings)
		local.Historian.Store.KeyFile = os.Getenv("HISTORIAN_STORE_KEYFILE")
	}
	key, err = loadKey(c, local)
	return cmp.Or(c.String("dir"), local.Historian.Store.Dir), key, err
}

func loadKey(c *cli.Command, local *app.Settings) (*crypt.Key, error) {
	settings := local.Historian.Store
	if c.IsSet("key-file") {
		settings.KeyFile, settings.SecretName = c.String("key-file"), ""
	}
	settings.PreviousKeyFile = cmp.Or(c.String("previous-key-file"), settings.PreviousKeyFile)
	key, err := settings.LoadKey(local.Writable.Secret)
	if err != nil && settings.SecretName != "" {
		return nil, fmt.Errorf("%w. Commands ask no secret store: put the key in a file, and give --key-file", err)
	} else if key == nil {
		return nil, err
	}
	if c.IsSet("keys-of") {
		return disk.KeyOf(c.String("keys-of"), key)
	}
	if withEarlier, err := disk.KeyOf(settings.Dir, key); err == nil {
		return withEarlier, nil
	}
	return key, nil // it may be meant for another store than the one in the settings
}
