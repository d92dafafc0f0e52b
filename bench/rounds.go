package main

import (
	"context"
	"errors"
	"log"
	"sync"
	"time"
)

// errSkipped is a case's answer in a round that it has no part in.
var errSkipped = errors.New("skipped")

// interleave measures each case once a round, so that a change in the machine's
// speed falls on all alike. A failed run is left out, and the rest go on.
func interleave[Case, Result any](ctx context.Context, rounds int, cases []Case, measure func(c Case, round int) (Result, error)) ([][]Result, error) {
	results := make([][]Result, len(cases))
	var errs []error
	for round := range rounds {
		for n := range cases {
			if ctx.Err() != nil {
				return results, ctx.Err()
			}
			i := (n + round) % len(cases)
			switch result, err := measure(cases[i], round); {
			case err == nil:
				results[i] = append(results[i], result)
			case !errors.Is(err, errSkipped):
				log.Print(err)
				errs = append(errs, err)
			}
		}
	}
	return results, errors.Join(errs...)
}

// stagger is the time between starts in sideBySide, lest all need the CPU at once.
const stagger = 500 * time.Millisecond

// sideBySide measures all the cases of a round at once. It is for long runs that
// mostly wait, and whose CPU time is not reported.
func sideBySide[Case, Result any](ctx context.Context, rounds int, cases []Case, measure func(c Case, round int) (Result, error)) ([][]Result, error) {
	results, errs := make([][]Result, len(cases)), make([]error, len(cases))
	for round := range rounds {
		var running sync.WaitGroup
		for i, c := range cases {
			running.Go(func() {
				if sleep(ctx, time.Duration(i)*stagger) != nil {
					return
				}
				result, err := measure(c, round)
				if err != nil {
					log.Print(err)
					errs[i] = errors.Join(errs[i], err)
					return
				}
				results[i] = append(results[i], result)
			})
		}
		running.Wait()
	}
	return results, errors.Join(append(errs, ctx.Err())...)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
