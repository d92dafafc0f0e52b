// Command poller drains SQS queues into a target. On Lambda it is the function's
// bootstrap; anywhere else it is a command line: see poller --help.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strings"

	"golang.org/x/term"

	"github.com/poller/poller/internal/host"
	_ "github.com/poller/poller/internal/host/collector/atinit" // for the cold start
	"github.com/poller/poller/internal/suggest"
)

const usage = `poller drains SQS queues into an HTTP endpoint, a Lambda function or another queue.

Usage:
  poller run      drain the queues once, until they are idle
  poller serve    drain them until stopped, as a service
  poller check    test the settings, queues and targets; receives nothing
  poller template write the SAM template or Terraform of a routes file, with its role and alarms
  poller peek     sum up a queue's messages and why they died; deletes nothing
  poller redrive  send dead letters back, all or those that match a filter
  poller cost     estimate the monthly bill, with single and batch deletes
  poller demo     watch it work, with no account or network
  poller --version

Examples:
  poller check --queue orders --target https://example.com/hook
  poller run --queue orders --target https://example.com/hook --rate-limit 600/m
  poller run --config routes.yaml --json
  poller serve --config routes.yaml --listen :9090
  poller peek --queue orders-dlq
  poller cost --messages-per-day 1000000

"poller COMMAND --help" lists a command's flags. With AWS_LAMBDA_RUNTIME_API set
and no arguments, poller is a Lambda function that reads POLLER_* variables.
`

// A terminal is what a command sees of its process.
type terminal struct {
	getenv         func(string) string
	stdout, stderr io.Writer
}

func main() {
	if host.OnLambda() && len(os.Args) == 1 {
		serveLambda()
		return
	}
	t := terminal{os.Getenv, os.Stdout, os.Stderr}
	notices := t.stderr
	if len(os.Args) > 1 && os.Args[1] == "serve" && !term.IsTerminal(int(os.Stderr.Fd())) {
		notices = io.Discard // a service says it in its log, which may be JSON
	}
	os.Exit(t.main(watchSignals(notices), os.Args[1:]))
}

// main runs one command and returns its exit code.
func (t terminal) main(ctx context.Context, args []string) int {
	err := t.dispatch(ctx, args)
	if err == nil || errors.Is(err, flag.ErrHelp) {
		return 0
	}
	for line := range strings.SplitSeq(err.Error(), "\n") {
		fmt.Fprintln(t.stderr, "poller:", line)
	}
	return exitCode(err)
}

func (t terminal) dispatch(ctx context.Context, args []string) error {
	if len(args) == 0 {
		fmt.Fprint(t.stderr, usage+"\n")
		return usageErrorf("no command given")
	}
	switch command, args := args[0], args[1:]; command {
	case "run":
		return t.run(ctx, args)
	case "serve":
		return t.serve(ctx, args)
	case "check":
		return t.check(ctx, args)
	case "template":
		return t.template(ctx, args)
	case "peek":
		return t.peek(ctx, args)
	case "redrive":
		return t.redrive(ctx, args)
	case "cost":
		return t.cost(args)
	case "demo":
		return t.demo(ctx, args)
	case "version", "--version", "-version":
		_, err := fmt.Fprintln(t.stdout, "poller", version())
		return err
	case "help", "--help", "-help", "-h":
		if len(args) > 0 && args[0] != "--help" {
			return t.dispatch(ctx, []string{args[0], "--help"})
		}
		_, err := fmt.Fprint(t.stdout, usage)
		return err
	default:
		if strings.HasPrefix(command, "-") {
			return usageErrorf("flags come after a command, as in: poller run --queue orders")
		}
		return usageErrorf("unknown command %.40q; the nearest is %q", command, suggest.Nearest(command, []string{"run", "serve", "check", "template", "peek", "redrive", "cost", "demo", "help", "version"}))
	}
}

// build is set by make dist, to the tag or commit.
var build string

// version is otherwise the module's, which go build takes from the repository.
func version() string {
	if build != "" {
		return build
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
