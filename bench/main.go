// Command bench measures the poller beside other SQS consumers, against
// pollertest, and prints Markdown. It needs Linux, Node 20 and a quiet machine.
//
//	go run . -docs ../docs/contributors
//	go run . -suite peers -consumers poller,loop -workloads steady -runs 1
//	go run . -suite peers,live -baseline HEAD~1
//	go run . -suite peers,instant -consumers poller -profile profiles
//	go run . -sweep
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

// A bench is one execution: its settings, and its findings so far.
type bench struct {
	suites    []suite
	consumers []consumer
	workloads []workload
	runs      int
	cpuRuns   int // of the cases whose CPU times are compared
	scale     float64
	docs      docs
	profile   string
	baseline  string // a git revision
	sweep     bool
	settings  []string // further variables for the poller

	bin    string // where the programs are built
	tuning tuning
	markdown
	verdicts verdicts
	changes  []change
}

type suite struct {
	name string
	run  func(*bench, context.Context) error
}

var suites = []suite{
	{"peers", (*bench).peers},
	{"uneven", (*bench).uneven},
	{"live", (*bench).live},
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
	flag.IntVar(&b.cpuRuns, "cpu-runs", 0, "runs of the cases whose CPU times are compared, if more than -runs")
	flag.Float64Var(&b.scale, "scale", 1, "multiply each backlog, and the times of live traffic, by this; the targets are for 1")
	flag.StringVar((*string)(&b.docs), "docs", "", "rewrite the tables of "+pageFile+", and its charts, in this `directory`")
	flag.StringVar(&b.baseline, "baseline", "", "run the poller of this git `revision` too, and compare")
	flag.BoolVar(&b.sweep, "sweep", false, "in place of the suites, find each tuned peer's best number of loops and write it to "+tuningFile)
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
	b.cpuRuns = max(b.cpuRuns, b.runs)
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
	if b.baseline != "" {
		b.consumers = append(slices.Clip(b.consumers), baseline)
	}
	if err := b.setUp(ctx); err != nil {
		return err
	}
	if b.sweep {
		return b.sweepAll(ctx)
	}
	b.printConditions(ctx)
	if err := b.docs.update("conditions", b.flush()); err != nil {
		return err
	}
	var errs []error
	for _, s := range b.suites {
		start := time.Now()
		if err := s.run(b, ctx); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", s.name, err))
			b.paragraph("**Some runs failed, and are left out of these figures.**")
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		errs = append(errs, b.docs.update(s.name, b.flush()))
		log.Printf("%s took %v", s.name, time.Since(start).Round(time.Second))
	}
	b.printChanges()
	b.verdicts.print(&b.markdown)
	b.flush()
	return errors.Join(errs...)
}

// chosen returns the suite's workloads that were asked for, at the scale.
func (b *bench) chosen(suite string) (chosen []workload) {
	for _, w := range b.workloads {
		if w.suite == suite {
			chosen = append(chosen, w.scaled(b.scale))
		}
	}
	return chosen
}

func (b *bench) hasSuite(name string) bool {
	return slices.ContainsFunc(b.suites, func(s suite) bool { return s.name == name })
}
