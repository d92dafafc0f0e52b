package poller

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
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
	var errs []error
	if c.SQS == nil {
		errs = append(errs, errors.New("Config.SQS is nil"))
	}
	if len(c.Routes) == 0 {
		errs = append(errs, errors.New("Config.Routes is empty"))
	}
	if c.MaxHeldBytes < 0 {
		errs = append(errs, errors.New("Config.MaxHeldBytes is negative"))
	}
	if c.MaxInvocations > 1 && c.Lambda == nil {
		errs = append(errs, errors.New("Config.Lambda is nil, and MaxInvocations above 1 needs it"))
	}
	names := map[string]bool{}
	for i, r := range c.Routes {
		name := r.name()
		err := r.check()
		if (r.Handler == nil) == (r.BatchHandler == nil) {
			err = errors.Join(err, errors.New("set one of Handler and BatchHandler"))
		}
		if names[name] && name != "" {
			err = errors.Join(err, errors.New("another route has this name; give each its own"))
		}
		names[name] = true
		if err != nil {
			errs = append(errs, fmt.Errorf("route %s: %w", cmp.Or(name, fmt.Sprint(i+1)), err))
		}
	}
	return errors.Join(append(errs, c.checkBounds())...)
}

func (c Config) checkBounds() error {
	var errNamespace error
	if ns := c.Metrics.Namespace; ns != "" && (len(ns) > 255 || !namespaceForm.MatchString(ns) || strings.HasPrefix(ns, "AWS/")) {
		errNamespace = bad(settings.MetricsNamespace, "Metrics.Namespace must be up to 255 letters, digits, spaces and .-_/#: and not start with AWS/ or a colon")
	}
	return errors.Join(
		within(settings.FlushMargin, "FlushMargin", c.FlushMargin, minFlushMargin, time.Hour),
		within(settings.ScheduleInterval, "ScheduleInterval", c.ScheduleInterval, time.Second, 31*day),
		within(settings.MaxInvocations, "MaxInvocations", c.MaxInvocations, 1, maxInvocations),
		errNamespace,
	)
}

// check covers all but the handlers, which no setting gives.
func (r Route) check() error {
	var errs []error
	if _, err := settings.ParseQueue(r.Queue); err != nil {
		errs = append(errs, &settings.Error{Setting: settings.Queue, Err: err})
	}
	if _, err := r.hours(); err != nil {
		errs = append(errs, &settings.Error{Setting: settings.ActiveHours, Err: err})
	}
	if spacing := r.RateLimit.spacing(); r.RateLimit != (Rate{}) && (spacing < minSpacing || spacing > day) {
		errs = append(errs, bad(settings.RateLimit, "RateLimit cannot be kept: it must be from one message a day to 100,000 a second"))
	}
	errWait := within(settings.WaitTime, "WaitTime", r.WaitTime, time.Second, queue.MaxWait)
	if errWait == nil && r.WaitTime%time.Second != 0 {
		errWait = bad(settings.WaitTime, "WaitTime must be whole seconds")
	}
	if r.MaxDuration > 0 && r.HandlerTimeout >= r.MaxDuration {
		errs = append(errs, errHandlerTimeout(r.HandlerTimeout, r.MaxDuration))
	}
	return errors.Join(append(errs, errWait,
		within(settings.Concurrency, "Concurrency", r.Concurrency, 1, maxConcurrency),
		within(settings.BatchSize, "BatchSize", r.BatchSize, 1, queue.MaxBatch),
		within(settings.ParallelCycles, "ParallelCycles", r.ParallelCycles, 1, maxConcurrency),
		within(settings.Linger, "Linger", r.Linger, 0, time.Hour),
		within(settings.HandlerTimeout, "HandlerTimeout", r.HandlerTimeout, time.Millisecond, queue.MaxVisibility),
		within(settings.RetryDelay, "RetryDelay", r.RetryDelay, time.Second, cycle.MaxBackoff),
		notNegative(settings.IdleTimeout, "IdleTimeout", r.IdleTimeout),
		notNegative(settings.RunMaxMessages, "MaxMessages", r.MaxMessages),
		notNegative(settings.RunMaxDuration, "MaxDuration", r.MaxDuration),
	)...)
}

// within lets zero pass, as it stands for the default.
func within[T int | time.Duration](s settings.Setting, field string, value, lowest, highest T) error {
	if value == 0 || lowest <= value && value <= highest {
		return nil
	}
	return bad(s, fmt.Sprintf("%s is %v, and must be from %v to %v", field, value, lowest, highest))
}

func notNegative[T int | time.Duration](s settings.Setting, field string, value T) error {
	if value >= 0 {
		return nil
	}
	return bad(s, field+" is negative")
}

func errHandlerTimeout(timeout, run time.Duration) error {
	return bad(settings.HandlerTimeout, fmt.Sprintf("HandlerTimeout is %v, and a run leaves %v for handlers, so no call could start", timeout, run.Round(time.Millisecond)))
}

// bad names the variable beside the field, for whichever of them was set.
func bad(s settings.Setting, text string) error {
	return &settings.Error{Setting: s, Err: errors.New(text)}
}
