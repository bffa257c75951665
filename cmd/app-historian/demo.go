package main

import (
	"context"

	"github.com/urfave/cli/v3"

	"github.com/edgehistorian/app-historian/pkg/app"
)

func demoCommand() *cli.Command {
	return &cli.Command{
		Name:  "demo",
		Usage: "run the service on loopback with a simulated plant, and no broker",
		Flags: []cli.Flag{&cli.StringFlag{Name: "dir", Value: "./demo-data", Usage: "keep the data in `DIR`"}},
		Action: func(ctx context.Context, c *cli.Command) error {
			return app.RunDemo(ctx, c.String("dir"), c.Root().Writer)
		},
	}
}
