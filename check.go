package poller

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/poller/poller/internal/cycle"
	"github.com/poller/poller/internal/host"
	"github.com/poller/poller/internal/queue"
	"github.com/poller/poller/internal/settings"
)

const (
	defaultConcurrency      = 10
	defaultWaitTime         = time.Second
	defaultRetryDelay       = 10 * time.Second
	defaultFlushMargin      = time.Second
	defaultScheduleInterval = time.Minute
	defaultNamespace        = "SQSPoller"

	maxConcurrency = 10_000
	maxInvocations = 1000
	minFlushMargin = 100 * time.Millisecond
	minSpacing     = 10 * time.Microsecond
	day            = 24 * time.Hour
)

var namespaceForm = regexp.MustCompile(`^[\w./#-][\w./#: -]*$`)

// defaultMaxHeldBytes leaves room for the copies that decoding and handlers make.
func defaultMaxHeldBytes() int { return cmp.Or(host.FunctionMemory()/4, 512<<20) }

func (c Config) withDefaults() Config {
	c.FlushMargin = cmp.Or(c.FlushMargin, defaultFlushMargin)
	c.ScheduleInterval = cmp.Or(c.ScheduleInterval, defaultScheduleInterval)
	c.MaxHeldBytes = cmp.Or(c.MaxHeldBytes, defaultMaxHeldBytes())
	c.Metrics.Namespace = cmp.Or(c.Metrics.Namespace, defaultNamespace)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	return c
}

func (c Config) check() error {
	var all checker
	all.require(c.SQS != nil, "Config.SQS is nil")
	all.require(len(c.Routes) > 0, "Config.Routes is empty")
	all.require(c.MaxHeldBytes >= 0, "Config.MaxHeldBytes is negative")
	all.require(c.MaxInvocations <= 1 || c.Lambda != nil, "Config.Lambda is nil, and MaxInvocations above 1 needs it")
	all.run(c)
	names := map[string]bool{}
	for i, r := range c.Routes {
		var one checker
		name := r.name()
		one.route(r)
		one.require((r.Handler == nil) != (r.BatchHandler == nil), "set one of Handler and BatchHandler")
		one.require(name == "" || !names[name], "another route has this name; give each its own")
		names[name] = true
		for _, err := range one.errs {
			all.errs = append(all.errs, fmt.Errorf("route %s: %w", cmp.Or(name, strconv.Itoa(i+1)), err))
		}
	}
	return errors.Join(all.errs...)
}

// A checker collects what is wrong with a configuration.
type checker struct {
	// fromEnv names the variable in each error, in place of the field.
	fromEnv bool
	errs    []error
}

func (k *checker) run(c Config) {
	k.field("FlushMargin", settings.FlushMargin, within(c.FlushMargin, minFlushMargin, time.Hour))
	k.field("ScheduleInterval", settings.ScheduleInterval, within(c.ScheduleInterval, time.Second, 31*day))
	k.field("MaxInvocations", settings.MaxInvocations, within(c.MaxInvocations, 1, maxInvocations))
	k.field("Metrics.Namespace", settings.MetricsNamespace, checkNamespace(c.Metrics.Namespace))
}

// route covers all but the handlers, which no setting gives.
func (k *checker) route(r Route) {
	_, errQueue := settings.ParseQueue(r.Queue)
	_, errHours := r.hours()
	k.field("Queue", settings.Queue, errQueue)
	k.field("ActiveHours", settings.ActiveHours, errHours)
	k.field("RateLimit", settings.RateLimit, r.RateLimit.check())
	k.field("Concurrency", settings.Concurrency, within(r.Concurrency, 1, maxConcurrency))
	k.field("BatchSize", settings.BatchSize, within(r.BatchSize, 1, queue.MaxBatch))
	k.field("ParallelCycles", settings.ParallelCycles, within(r.ParallelCycles, 1, maxConcurrency))
	k.field("Linger", settings.Linger, within(r.Linger, 0, time.Hour))
	k.field("WaitTime", settings.WaitTime, checkWait(r.WaitTime))
	k.field("RetryDelay", settings.RetryDelay, within(r.RetryDelay, time.Second, cycle.MaxBackoff))
	k.field("IdleTimeout", settings.IdleTimeout, notNegative(r.IdleTimeout))
	k.field("MaxMessages", settings.RunMaxMessages, notNegative(r.MaxMessages))
	k.field("MaxDuration", settings.RunMaxDuration, notNegative(r.MaxDuration))
	errTimeout := within(r.HandlerTimeout, time.Millisecond, queue.MaxVisibility)
	if r.MaxDuration > 0 {
		errTimeout = cmp.Or(errTimeout, checkHandlerTimeout(r.HandlerTimeout, r.MaxDuration))
	}
	k.field("HandlerTimeout", settings.HandlerTimeout, errTimeout)
}

func (k *checker) field(name string, s settings.Setting, err error) {
	switch {
	case err == nil:
	case k.fromEnv:
		k.errs = append(k.errs, &settings.Error{Setting: s, Err: err})
	default:
		k.errs = append(k.errs, fmt.Errorf("%s: %w", name, err))
	}
}

func (k *checker) require(ok bool, otherwise string) {
	if !ok {
		k.errs = append(k.errs, errors.New(otherwise))
	}
}

// within lets zero pass, as it stands for the default.
func within[T int | time.Duration](value, lowest, highest T) error {
	if value == 0 || lowest <= value && value <= highest {
		return nil
	}
	return fmt.Errorf("must be from %v to %v, not %v", lowest, highest, value)
}

func notNegative[T int | time.Duration](value T) error {
	if value < 0 {
		return errors.New("is negative")
	}
	return nil
}

func checkWait(wait time.Duration) error {
	if wait%time.Second != 0 {
		return fmt.Errorf("must be whole seconds, not %v", wait)
	}
	return within(wait, time.Second, queue.MaxWait)
}

func checkNamespace(name string) error {
	if name != "" && (len(name) > 255 || !namespaceForm.MatchString(name) || strings.HasPrefix(name, "AWS/")) {
		return errors.New("must be up to 255 letters, digits, spaces and .-_/#: and not start with AWS/ or a colon")
	}
	return nil
}

// checkHandlerTimeout takes the time from a run's start to its cutoff.
func checkHandlerTimeout(timeout, run time.Duration) error {
	if room := max(run-firstReceive, 0); timeout > room {
		return fmt.Errorf("%v is longer than the %v that a run has for handlers, so no call could start", timeout, room.Round(time.Millisecond))
	}
	return nil
}

func (r Rate) check() error {
	if spacing := r.spacing(); r != (Rate{}) && (spacing < minSpacing || spacing > day) {
		return errors.New("cannot be kept: it must be from one message a day to 100,000 a second")
	}
	return nil
}
