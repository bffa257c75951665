package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/edgehistorian/app-historian/pkg/client"
	"github.com/edgehistorian/app-historian/pkg/config"
)

// fileFlags name the settings file, for the service and for commands that call app.LocalSettings.
// They may stand before or after a command.
func fileFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "configDir", Aliases: []string{"cd"}, Usage: "look for the settings file in `DIR`", DefaultText: "./res"},
		&cli.StringFlag{Name: "configFile", Aliases: []string{"cf"}, Usage: "the settings file's `NAME` or URL", DefaultText: "configuration.yaml"},
		&cli.StringFlag{Name: "profile", Aliases: []string{"p"}, Usage: "look for it in the subfolder `NAME`"},
	}
}

func edgexFlags(c *cli.Command) config.Flags {
	return config.Flags{
		Provider: c.String("cp"), CommonConfig: c.String("cc"), Dir: c.String("cd"), Profile: c.String("p"), File: c.String("cf"),
		ServiceKey: c.String("sk"), RemoteHosts: c.String("rsh"), Overwrite: c.Bool("o"), Registry: c.Bool("r"), Dev: c.Bool("d"),
	}.WithEnvironment(os.Getenv)
}

// clientFlags are for commands that talk to the service.
func clientFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "url", Value: "http://localhost:59760", Sources: cli.EnvVars("HISTORIAN_URL"), Usage: "the service's `URL`"},
		&cli.StringFlag{Name: "token", Sources: cli.EnvVars("HISTORIAN_TOKEN"), Usage: "a `TOKEN`, if the service asks for one"},
	}
}

// serviceOf reads the clientFlags.
func serviceOf(c *cli.Command) client.Service {
	return client.Service{URL: c.String("url"), Token: c.String("token")}
}

// choiceFlag takes one of a few words.
func choiceFlag(name, usage string, choices ...string) cli.Flag {
	return &cli.StringFlag{Name: name, Usage: usage, Validator: func(text string) error {
		if !slices.Contains(choices, text) {
			return fmt.Errorf("it must be one of %s", strings.Join(choices, ", "))
		}
		return nil
	}}
}

// durationFlag also takes days, weeks, months and years. Read it with duration.
func durationFlag(name, value, usage string) cli.Flag {
	return &cli.StringFlag{Name: name, Value: value, Usage: usage, Validator: func(text string) error {
		_, err := config.ParseDuration(text)
		return err
	}}
}

// duration is 0 for a flag with no value.
func duration(c *cli.Command, name string) time.Duration {
	d, _ := config.ParseDuration(c.String(name)) // the flag has checked it
	return d
}
