// Command bench measures the poller beside other SQS consumers, against
// pollertest, and prints Markdown. It needs Linux, Node 20 and a quiet machine.
//
//	go run . -chart ../docs/performance.svg
//	go run . -suite peers -consumers poller,loop -workloads steady -runs 1
//	go run . -suite peers,instant -consumers poller -profile profiles
//
// A missed target is a result. The exit status is 1 only if a run failed.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A bench is one execution: its settings, and the verdicts so far.
type bench struct {
	suites    []suite
	consumers []consumer
	workloads []workload
	runs      int
	scale     float64
	chart     string
	profile   string
	settings  []string // further variables for the poller

	bin      string // where the programs are built
	verdicts []verdict
}

type suite struct {
	name string
	run  func(*bench, context.Context) error
}

var suites = []suite{
	{"peers", (*bench).peers},
	{"instant", (*bench).instant},
	{"fifolimit", (*bench).fifoLimit},
	{"scaling", (*bench).scaling},
	{"coldstart", (*bench).coldStart},
	{"memory", (*bench).memory},
	{"scaleout", (*bench).scaleOut},
}

func main() {
	log.SetFlags(log.Ltime)
	b := parseFlags()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := b.run(ctx)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func parseFlags() *bench {
	b := &bench{}
	choose(&b.suites, "suite", suites, func(s suite) string { return s.name })
	choose(&b.consumers, "consumers", consumers, func(c consumer) string { return c.name })
	choose(&b.workloads, "workloads", workloads, func(w workload) string { return w.name })
	flag.IntVar(&b.runs, "runs", 3, "runs of each case")
	flag.Float64Var(&b.scale, "scale", 1, "multiply each backlog by this; the targets are for 1")
	flag.StringVar(&b.chart, "chart", "", "draw the peers suite in this SVG `file`")
	flag.StringVar(&b.profile, "profile", "", "write the poller's CPU profiles of peers and instant to this `directory`")
	flag.Func("set", "give the poller this `NAME=value` too, such as GOGC=400; may be repeated", func(text string) error {
		if !strings.Contains(text, "=") || strings.HasPrefix(text, "AWS_") {
			return errors.New("must be NAME=value, and not one of AWS's variables")
		}
		b.settings = append(b.settings, text)
		return nil
	})
	flag.Parse()
	if b.runs < 1 || b.scale <= 0 || flag.NArg() > 0 {
		fmt.Fprintln(os.Stderr, "bench: -runs and -scale must be above zero, and there are no arguments; see -help")
		os.Exit(2)
	}
	return b
}

// choose declares a flag that narrows all to the names given.
func choose[T any](chosen *[]T, flagName string, all []T, name func(T) string) {
	*chosen = all
	var names []string
	for _, item := range all {
		names = append(names, name(item))
	}
	known := strings.Join(names, ",")
	flag.Func(flagName, "only these `names` of "+known, func(text string) error {
		*chosen = nil
		for wanted := range strings.SplitSeq(text, ",") {
			i := slices.Index(names, strings.TrimSpace(wanted))
			if i < 0 {
				return fmt.Errorf("%q is not one of %s", wanted, known)
			}
			*chosen = append(*chosen, all[i])
		}
		return nil
	})
}

func (b *bench) run(ctx context.Context) error {
	if b.chart != "" && !b.hasSuite("peers") {
		return errors.New("-chart needs the peers suite")
	}
	if err := b.setUp(ctx); err != nil {
		return err
	}
	b.printConditions(ctx)
	var errs []error
	for _, s := range b.suites {
		start := time.Now()
		if err := s.run(b, ctx); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", s.name, err))
			paragraph("**Some runs failed, and are left out of these figures.**")
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		log.Printf("%s took %v", s.name, time.Since(start).Round(time.Second))
	}
	b.printVerdicts()
	return errors.Join(errs...)
}

func (b *bench) hasSuite(name string) bool {
	return slices.ContainsFunc(b.suites, func(s suite) bool { return s.name == name })
}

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
			result, err := measure(cases[i], round)
			if err != nil {
				log.Print(err)
				errs = append(errs, err)
				continue
			}
			results[i] = append(results[i], result)
		}
	}
	return results, errors.Join(errs...)
}
