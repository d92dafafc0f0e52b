package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// Exit codes. After a signal it is 128 and the signal's number, as in a shell.
const (
	exitFailure     = 1
	exitUsage       = 2
	exitMessages    = 3
	exitUnavailable = 4
	exitSignal      = 128
)

// signalEcho is how long a repeated signal counts as the first one: timeout(1)
// and other wrappers signal the process and then its group.
const signalEcho = 250 * time.Millisecond

// An exitError is an error with its exit code. Of several that are joined, the first counts.
type exitError struct {
	code int
	error
}

func (e exitError) Unwrap() error { return e.error }

func usageErrorf(format string, args ...any) error {
	return exitError{exitUsage, fmt.Errorf(format, args...)}
}

// failure gives err its exit code, so that no later error's is taken.
func failure(err error) error {
	if err == nil {
		return nil
	}
	return exitError{exitFailure, err}
}

func exitCode(err error) int {
	if e, ok := errors.AsType[exitError](err); ok {
		return e.code
	}
	return exitFailure
}

// watchSignals returns a context that Ctrl-C, SIGTERM or SIGHUP cancels. A second
// signal ends the process.
func watchSignals(stderr io.Writer) context.Context {
	// Go's default is to die at a write to a closed pipe, with deletes unsent.
	signal.Ignore(syscall.SIGPIPE)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	go func() { os.Exit(awaitSecondSignal(signals, cancel, stderr)) }()
	return ctx
}

// awaitSecondSignal cancels at the first signal, and returns an exit code at the second.
func awaitSecondSignal(signals <-chan os.Signal, cancel context.CancelCauseFunc, stderr io.Writer) int {
	first := <-signals
	start := time.Now()
	cancel(exitError{signalCode(first), fmt.Errorf("stopped by signal: %v", first)})
	// A stderr that blocks must not keep the second signal from being heard.
	go fmt.Fprintln(stderr, "\npoller: stopping after the final flush; signal again to exit at once")
	for {
		// A terminal that closes may send several hangups, and nobody is there to insist.
		if next := <-signals; next != syscall.SIGHUP && time.Since(start) >= signalEcho {
			return signalCode(next)
		}
	}
}

func signalCode(s os.Signal) int {
	number, _ := s.(syscall.Signal)
	return exitSignal + int(number)
}
