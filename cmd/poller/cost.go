package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/poller/poller/internal/cli/cost"
	"github.com/poller/poller/internal/settings"
)

const costUsage = `Usage: poller cost --messages-per-day N [flags]

Estimates the monthly bill of one queue, with single and with batch deletes,
and how long its messages wait.
The prices are second-hand list prices for us-east-1 and arm64: check them
against AWS's own, and override them with the --price flags.

Examples:
  poller cost --messages-per-day 1000000
  poller cost --messages-per-day 1000000 --max-delay 10s
  poller cost --messages-per-day 1000000 --rate-limit 20/s --limit-table limits
  poller cost --messages-per-day 50000 --fifo --message-bytes 100000 --handler-time 300ms
  poller cost --messages-per-day 1000000 --price-lambda-gb-second 0.0000166667
`

const costNotes = `
Messages arrive at random, at a steady mean rate. --max-delay buys a shorter wait.
Prices are second-hand list prices (us-east-1, arm64) unless overridden; see --help.
Left out: free tiers, sends, retries, logs, KMS calls, transfer between regions,
the charge for fair queues, and the target's own bill.
`

// costSettings are those that change the estimate.
var costSettings = []*settings.Setting{
	settings.MaxDelay.Setting, settings.Concurrency.Setting, settings.BatchSize.Setting, settings.WaitTime.Setting,
	settings.ScheduleInterval.Setting, settings.Metrics.Setting, settings.RateLimit.Setting, settings.LimitTable.Setting,
}

type estimate struct {
	Daily   cost.Usage `json:"daily"`
	Monthly cost.Bill  `json:"monthly"`
	Wait    cost.Wait  `json:"wait"`
}

func newEstimate(w cost.Workload, prices cost.Prices, singleDeletes bool) estimate {
	usage, wait := cost.Daily(w, singleDeletes)
	return estimate{usage, prices.Monthly(w, usage), wait}
}

type comparison struct {
	Single estimate    `json:"single"`
	Batch  estimate    `json:"batch"`
	Prices cost.Prices `json:"prices"`
}

func (t terminal) cost(args []string) error {
	flags := newFlagSet("cost", costUsage, costSettings)
	asJSON := flags.Bool("json", false, "print the estimate as one line of JSON")
	w := cost.Workload{MessagesPerDay: -1, MessageBytes: 1024, HandlerTime: 50 * time.Millisecond, RoundTrip: 10 * time.Millisecond, MemoryMB: 256}
	prices := cost.ListPrices
	flags.BoolVar(&w.FIFO, "fifo", false, "the queue is FIFO")
	declare(flags, &w.MessagesPerDay, "messages-per-day", "the queue gets `N` messages a day (required)", between(0, 1e12))
	flags.Lookup("messages-per-day").DefValue = ""
	declare(flags, &w.MessageBytes, "message-bytes", "a message with its attributes is `N` bytes", whole(1, 1<<20))
	declare(flags, &w.Groups, "groups", "the FIFO queue has `N` message groups; 0 for one a message", whole(0, 1e9))
	declare(flags, &w.MemoryMB, "memory-mb", "the function has `N` MB", whole(128, 10240))
	declare(flags, &w.HandlerTime, "handler-time", "`duration` of the target's work on one message", settings.ParseDuration)
	declare(flags, &w.RoundTrip, "round-trip", "`duration` of a request to AWS", settings.ParseDuration)
	price := between(0, 1e6)
	declare(flags, &prices.SQS, "price-sqs", "`USD` for a million requests to a standard queue", price)
	declare(flags, &prices.SQSFIFO, "price-sqs-fifo", "`USD` for a million requests to a FIFO queue", price)
	declare(flags, &prices.LambdaGBSecond, "price-lambda-gb-second", "`USD` for a GB-second", price)
	declare(flags, &prices.LambdaRequests, "price-lambda-requests", "`USD` for a million invocations", price)
	declare(flags, &prices.Metric, "price-metric", "`USD` for a custom metric, a month", price)
	declare(flags, &prices.MetricCalls, "price-metric-calls", "`USD` for a thousand PutMetricData calls", price)
	declare(flags, &prices.TableWrites, "price-table-writes", "`USD` for a million writes to the limit table", price)
	declare(flags, &prices.TableReads, "price-table-reads", "`USD` for a million reads of the limit table", price)
	src, err := flags.parse(t, args)
	if err != nil {
		return err
	}
	if w.MessagesPerDay < 0 {
		return usageErrorf("--messages-per-day: not set; try poller cost --messages-per-day 1000000")
	}
	if w.Groups > 0 && !w.FIFO {
		return usageErrorf("--groups: only a FIFO queue has groups; add --fifo")
	}
	if err := badSettings(src.explain(readCostSettings(src, &w))); err != nil {
		return err
	}
	if !w.HasTimeToReceive() {
		return usageErrorf("a run of %v has no time to receive and delete, with SQS %v away: lengthen --schedule-interval, or shorten --round-trip", w.RunLength(), w.RoundTrip)
	}

	c := comparison{newEstimate(w, prices, true), newEstimate(w, prices, false), prices}
	if warning := c.Batch.warning(w); warning != "" {
		fmt.Fprintln(t.stderr, "poller: warning:", warning)
	}
	if *asJSON {
		return json.NewEncoder(t.stdout).Encode(c)
	}
	_, err = io.WriteString(t.stdout, c.describe(w))
	return err
}

func (e estimate) warning(w cost.Workload) string {
	switch {
	case e.Wait.Grows:
		cure := "raise --concurrency, or allow more invocations"
		if 0 < w.Groups && w.Groups <= w.Concurrency {
			cure = "spread the messages over more groups"
		}
		if w.HeldByRate() {
			cure = "raise --rate-limit"
		}
		return fmt.Sprintf("a run needs %s s and the next starts after %v: %s", grouped(e.Daily.RunTime()), w.Interval, cure)
	case w.MaxDelay > 0 && w.MaxDelay < min(w.Interval-w.RunLength()+2*time.Second, w.Interval):
		return fmt.Sprintf("--max-delay %v cannot be kept: nothing is received between runs; use poller serve", w.MaxDelay)
	}
	return ""
}

func readCostSettings(src source, w *cost.Workload) error {
	r := settings.NewReader(src.getenv)
	w.Concurrency = cmp.Or(settings.Concurrency.Read(r), settings.Concurrency.Default)
	w.BatchSize = cmp.Or(settings.BatchSize.Read(r), settings.BatchSize.Default)
	w.WaitTime = settings.WaitTime.Read(r)
	w.MaxDelay = settings.MaxDelay.Read(r)
	w.Interval = cmp.Or(settings.ScheduleInterval.Read(r), settings.ScheduleInterval.Default)
	w.Metrics = cmp.Or(settings.Metrics.Read(r), "cloudwatch")
	w.Spacing = settings.RateLimit.Read(r).Spacing()
	w.LimitTable = settings.LimitTable.Read(r) != ""
	return r.Err()
}

// declare adds a flag that parse reads into value, which holds the default.
func declare[T int | float64 | time.Duration](f *flagSet, value *T, name, usage string, parse func(string) (T, error)) {
	f.Func(name, usage, func(text string) (err error) {
		*value, err = parse(text)
		return err
	})
	f.Lookup(name).DefValue = fmt.Sprint(*value)
	if n, ok := any(*value).(float64); ok {
		f.Lookup(name).DefValue = strconv.FormatFloat(n, 'f', -1, 64)
	}
}

func between(low, high float64) func(string) (float64, error) {
	return func(text string) (float64, error) {
		n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil || math.IsNaN(n) || n < low || n > high {
			return 0, fmt.Errorf("must be a number from %.0f to %.0f, with no commas or unit", low, high)
		}
		return n, nil
	}
}

func whole(low, high int) func(string) (int, error) {
	return func(text string) (int, error) {
		n, err := strconv.Atoi(strings.TrimSpace(text))
		if err != nil || n < low || n > high {
			return 0, fmt.Errorf("must be a whole number from %d to %d", low, high)
		}
		return n, nil
	}
}

func (c comparison) describe(w cost.Workload) string {
	var b strings.Builder
	row := func(label, single, batch string) { fmt.Fprintf(&b, "%-28s %14s %14s\n", label, single, batch) }
	count := func(label string, single, batch float64) { row("  "+label, grouped(single), grouped(batch)) }
	dollars := func(label string, single, batch float64) {
		row("  "+label, fmt.Sprintf("$%.2f", single), fmt.Sprintf("$%.2f", batch))
	}
	kind := "standard"
	if w.FIFO {
		kind = "FIFO"
	}
	fmt.Fprintf(&b, "%s messages a day of %s bytes, on a %s queue; a run every %v\n", grouped(w.MessagesPerDay), grouped(float64(w.MessageBytes)), kind, w.Interval)
	fmt.Fprintf(&b, "%v a message, %d at once, in %d MB\n\n", w.HandlerTime, w.Concurrency, w.MemoryMB)

	single, batch := c.Single.Daily, c.Batch.Daily
	row("A day", "single", "batch")
	count("receive requests", single.Receives, batch.Receives)
	count("further 64 KB chunks", single.ExtraChunks, batch.ExtraChunks)
	count("delete requests", single.Deletes, batch.Deletes)
	count("attribute requests", single.AttributeReads, batch.AttributeReads)
	count("invocations", single.Invocations, batch.Invocations)
	count("Lambda seconds", single.LambdaSeconds, batch.LambdaSeconds)
	count("PutMetricData calls", single.MetricCalls, batch.MetricCalls)
	if w.LimitTable {
		count("limit table writes", single.TableWrites, batch.TableWrites)
		count("limit table reads", single.TableReads, batch.TableReads)
	}
	fmt.Fprintf(&b, "\nA month of %d days\n", cost.Days)
	dollars("SQS", c.Single.Monthly.SQS, c.Batch.Monthly.SQS)
	dollars("Lambda", c.Single.Monthly.Lambda, c.Batch.Monthly.Lambda)
	dollars("metrics", c.Single.Monthly.Metrics, c.Batch.Monthly.Metrics)
	if w.LimitTable {
		dollars("limit table", c.Single.Monthly.Table, c.Batch.Monthly.Table)
	}
	dollars("total", c.Single.Monthly.Total, c.Batch.Monthly.Total)
	b.WriteString("\nA message waits to be received\n")
	waits := func(label string, single, batch float64) {
		row("  "+label, seconds(single, c.Single.Wait.Grows), seconds(batch, c.Batch.Wait.Grows))
	}
	waits("on average", c.Single.Wait.Mean, c.Batch.Wait.Mean)
	waits("at most, about", c.Single.Wait.Longest, c.Batch.Wait.Longest)
	return b.String() + costNotes
}

func seconds(wait float64, grows bool) string {
	if grows {
		return "ever longer"
	}
	return fmt.Sprintf("%.1f s", wait)
}

// grouped rounds n and puts a comma between its thousands.
func grouped(n float64) string {
	digits := strconv.FormatFloat(n, 'f', 0, 64)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}
