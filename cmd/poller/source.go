package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/poller/poller/internal/cli/routesfile"
	"github.com/poller/poller/internal/settings"
)

// A source is where one route's settings come from: its keys in the routes
// file, over the flags, over the environment.
type source struct {
	route routesfile.Route  // zero without a routes file
	dir   string            // the routes file's directory, if it is a file
	flags map[string]string // by variable name; nil on Lambda
	env   func(string) string
}

func (s source) getenv(name string) string {
	if value, ok := s.route.Values[name]; ok {
		return value.Text
	}
	if text, ok := s.flags[name]; ok {
		return text
	}
	return s.env(name)
}

// queue is zero if the setting is wrong, which reading the route reports.
func (s source) queue() settings.QueueRef {
	ref, _ := settings.ParseQueue(settings.Queue.Text(s.getenv))
	return ref
}

func (s source) name() string { return cmp.Or(s.route.Name, s.queue().Name) }

// spell names a setting as the user wrote it, or as they could write it.
func (s source) spell(setting *settings.Setting) string {
	value, inFile := s.route.Values[setting.Name]
	_, isFlag := s.flags[setting.Name]
	switch {
	case inFile:
		return fmt.Sprintf("%s: %s", value.Place, value.Key)
	case isFlag:
		return "--" + setting.Flag()
	case setting.Text(s.getenv) != "":
		return setting.Name
	case s.route.Values != nil && setting.Section != settings.WholeRun:
		return fmt.Sprintf("%s: %s", s.route.Place, setting.Flag())
	case s.flags != nil:
		return fmt.Sprintf("--%s or %s", setting.Flag(), setting.Name)
	}
	return setting.Name
}

// faults takes err apart, so that each wrong setting is an error of its own.
func faults(err error) []error {
	for inner := err; inner != nil; inner = errors.Unwrap(inner) {
		switch inner := inner.(type) { //nolint:errorlint // the tree is walked by hand, to reach every branch
		case *settings.Error:
			return []error{inner}
		case interface{ Unwrap() []error }:
			if !is[*settings.Error](err) {
				continue
			}
			var errs []error
			for _, branch := range inner.Unwrap() {
				errs = append(errs, faults(branch)...)
			}
			return errs
		}
	}
	if err == nil {
		return nil
	}
	return []error{err}
}

// explain returns one error for each fault in err, in the user's own spelling.
func (s source) explain(err error) []error {
	errs := faults(err)
	for i, fault := range errs {
		if bad, ok := errors.AsType[*settings.Error](fault); ok {
			errs[i] = fmt.Errorf("%s: %w", s.spell(bad.Setting), bad.Err)
		} else if s.route.Values != nil {
			errs[i] = fmt.Errorf("%s: %w", s.route.Place, fault)
		}
	}
	return errs
}

// badSettings joins errs, if there are any. Routes that inherit the same bad
// value give the same error, which is kept once.
func badSettings(errs []error) error {
	var distinct []error
	for _, err := range errs {
		if !slices.ContainsFunc(distinct, func(seen error) bool { return seen.Error() == err.Error() }) {
			distinct = append(distinct, err)
		}
	}
	if len(distinct) == 0 {
		return nil
	}
	return exitError{exitUsage, errors.Join(distinct...)}
}

// routes returns a source for each route of the routes file, or s if there is none.
func (s source) routes() ([]source, error) {
	config := settings.Config.Text(s.getenv)
	switch {
	case config == "":
		return []source{s}, nil
	case routesfile.IsInline(config):
		return s.parseRoutes(s.spell(settings.Config.Setting), []byte(config))
	}
	data, err := routesfile.ReadFile(config)
	if err != nil {
		return nil, usageErrorf("%s: %w", s.spell(settings.Config.Setting), err)
	}
	s.dir = filepath.Dir(config)
	return s.parseRoutes(config, data)
}

func (s source) parseRoutes(name string, data []byte) ([]source, error) {
	routes, err := routesfile.Parse(name, data)
	if err != nil {
		return nil, exitError{exitUsage, err}
	}
	sources := make([]source, len(routes))
	for i, route := range routes {
		sources[i] = source{route, s.dir, s.flags, s.env}
	}
	return sources, nil
}
