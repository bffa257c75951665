package main

import (
	"context"
	"slices"
	"strings"

	"github.com/edgexfoundry/go-mod-bootstrap/v3/bootstrap/flags"
	"github.com/urfave/cli/v3"

	"github.com/edgehistorian/app-historian/pkg/app"
)

func serviceCommand() *cli.Command {
	text := func(name, alias, usage string) cli.Flag {
		return &cli.StringFlag{Name: name, Aliases: []string{alias}, Usage: usage, Local: true}
	}
	flag := func(name, alias, usage string) cli.Flag {
		return &cli.BoolFlag{Name: name, Aliases: []string{alias}, Usage: usage, Local: true}
	}
	return &cli.Command{
		Name:        app.ServiceKey,
		Usage:       "keep every reading from the EdgeX message bus, and serve the history",
		Description: "With no command it runs the service. Settings come from the environment, such as\nHISTORIAN_STORE_DIR=/data, from a file, or from Consul or Core Keeper.",
		Flags: append([]cli.Flag{
			text("configProvider", "cp", "take settings from `URL`: consul.http://HOST:8500 or keeper.http://HOST:59890"),
			flag("registry", "r", "register with Consul or Core Keeper"),
			flag("overwrite", "o", "reset our settings in the provider to those of the file"),
			text("commonConfig", "cc", "without -cp, read the stack's common configuration from `FILE`"),
			text("serviceKey", "sk", "go by `NAME` in the provider, the registry and the broker"),
			text("remoteServiceHosts", "rsh", "run apart from EdgeX; `HOSTS` are ours, EdgeX's and the address to bind"),
			flag("dev", "d", "find the broker and the registry on localhost"),
			flag("skipVersionCheck", "s", "has no effect: EdgeX 3 and 4 are both served"),
		}, fileFlags()...),
		Action: func(ctx context.Context, c *cli.Command) error { return app.Run(ctx, edgexFlags(c)) },
	}
}

// withDefaultProvider lets -cp stand alone, as EdgeX does.
func withDefaultProvider(args []string) []string {
	args = slices.Clone(args)
	for i, arg := range args {
		bare := slices.Contains([]string{"-cp", "--cp", "-configProvider", "--configProvider"}, arg)
		if bare && (i+1 == len(args) || strings.HasPrefix(args[i+1], "-")) {
			args[i] += "=" + flags.DefaultConfigProvider
		}
	}
	return args
}
