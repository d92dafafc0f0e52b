package poller

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/poller/poller/internal/filter"
	"github.com/poller/poller/internal/runner"
	"github.com/poller/poller/internal/settings"
	"github.com/poller/poller/internal/sharing"
)

// check adds, to the range that each setting has by itself, what the fields need together.
func (c Config) check() error {
	errs := []error{
		require(c.SQS != nil, "Config.SQS is nil"),
		require(len(c.Routes) > 0, "Config.Routes is empty"),
		require(c.MaxHeldBytes >= 0, "Config.MaxHeldBytes is negative"),
		require(c.MaxInvocations <= 1 || c.Lambda != nil, "Config.Lambda is nil, and MaxInvocations above 1 needs it"),
	}
	errs = append(errs, settings.CheckFields(&c)...)
	names := map[string]bool{}
	for i, r := range c.Routes {
		name := r.name()
		wrong := settings.CheckFields(&r)
		for _, conflict := range r.conflicts() {
			wrong = append(wrong, conflict.ByField())
		}
		wrong = append(wrong,
			require((r.Handler == nil) != (r.BatchHandler == nil), "set one of Handler and BatchHandler"),
			require(name == "" || !names[name], "another route has this name; give each its own"))
		wrong = append(wrong, r.checkKeys()...)
		names[name] = true
		for _, err := range wrong {
			if err != nil {
				errs = append(errs, fmt.Errorf("route %s: %w", cmp.Or(name, strconv.Itoa(i+1)), err))
			}
		}
	}
	return errors.Join(append(errs, c.checkSharing(), c.checkLimits())...)
}

// checkSharing refuses routes that would turn away each other's messages.
func (c Config) checkSharing() error {
	var region string
	if client, _ := c.SQS.(*sqs.Client); client != nil {
		region = client.Options().Region
	}
	var earlier []sharing.Route
	var errs []error
	for _, r := range c.Routes {
		ref, _ := settings.ParseQueue(r.Queue)
		route := sharing.Route{Name: r.name(), Queue: ref, Filter: r.Filter, Unmatched: r.Unmatched, UnwrapSNS: r.UnwrapSNS}
		errs = append(errs, route.Check(earlier, region))
		earlier = append(earlier, route)
	}
	return errors.Join(errs...)
}

// checkKeys is apart from conflicts, as a program may add its KeyFunc after the variables are read.
func (r Route) checkKeys() []error {
	if !r.keyed() {
		return []error{require(r.KeyConcurrency == 0 && r.KeyRateLimit == Rate{} && r.KeyRateFunc == nil, "a limit for each key needs a key: set Key (POLLER_KEY)")}
	}
	return []error{
		require(r.Key == "" || r.KeyFunc == nil, "set only one of Key (POLLER_KEY) and KeyFunc"),
		require(r.BatchHandler == nil, "Key (POLLER_KEY) needs a handler or target that takes one message a call: a batch would mix keys"),
	}
}

// conflicts lists the settings that do not fit the route's others, whether they
// came from fields or from variables.
func (r Route) conflicts() (errs []*settings.Error) {
	if r.MaxDuration > 0 {
		if err := runner.CheckHandlerTimeout(r.HandlerTimeout, r.MaxDuration); err != nil {
			errs = append(errs, &settings.Error{Setting: settings.HandlerTimeout.Setting, Err: err})
		}
	}
	wrong := func(s *settings.Setting, text string) {
		errs = append(errs, &settings.Error{Setting: s, Err: errors.New(text)})
	}
	if r.Filter != "" {
		if _, err := filter.Parse(r.Filter); err != nil {
			errs = append(errs, &settings.Error{Setting: settings.Filter.Setting, Err: err})
		}
	}
	switch {
	case r.Filter != "" && r.Unmatched == "":
		wrong(settings.Unmatched.Setting, "not set, and a filter needs it: say delete or reject for the messages that do not match")
	case r.Unmatched != "" && r.Unmatched != "delete" && r.Unmatched != "reject":
		wrong(settings.Unmatched.Setting, "must be delete or reject")
	}
	ref, _ := settings.ParseQueue(r.Queue)
	return append(append(errs, r.limitConflicts()...), settings.CheckBatches(r.BatchSize, r.BatchWindow, ref.FIFO(), r.Handler != nil)...)
}

func require(ok bool, otherwise string) error {
	if ok {
		return nil
	}
	return errors.New(otherwise)
}
