// Command app-historian keeps every reading from an EdgeX message bus, and serves the history.
//
// To add a command, write a file with a function that returns it, and list that in newCommand.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v3"
)

// version is set by the Makefile.
var version = "0.0.0"

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := newCommand().Run(ctx, withDefaultProvider(os.Args))
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "app-historian:", err)
		os.Exit(1)
	}
}

func newCommand() *cli.Command {
	root := serviceCommand()
	root.Commands = []*cli.Command{
		demoCommand(),
		simulateCommand(),
		importCommand(),
		exportCommand(),
		backupCommand(),
		restoreCommand(),
		verifyCommand(),
		repairCommand(),
		statsCommand(),
		dumpCommand(),
		tokenCommand(),
	}
	root.Version, root.HideHelpCommand = version, true
	for _, command := range append([]*cli.Command{root}, root.Commands...) {
		command.OnUsageError = func(_ context.Context, c *cli.Command, err error, _ bool) error {
			return usageError(c, "%w", err)
		}
		if action := command.Action; command.ArgsUsage == "" {
			command.Action = func(ctx context.Context, c *cli.Command) error {
				if c.Args().Present() {
					return usageError(c, "%q is not a command or a flag", c.Args().First())
				}
				return action(ctx, c)
			}
		}
	}
	return root
}

func usageError(c *cli.Command, format string, args ...any) error {
	return fmt.Errorf("%w; see %s --help", fmt.Errorf(format, args...), c.FullName())
}
