package main

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/poller/poller/internal/cli/check"
	"github.com/poller/poller/internal/cli/endpoints"
	"github.com/poller/poller/internal/cli/routesfile"
	"github.com/poller/poller/internal/cli/stack"
	"github.com/poller/poller/internal/settings"
)

// forStack lists what the route uses. Settings that its target ignores earn no permission.
func (p plannedRoute) forStack() stack.Route {
	getenv := p.source.getenv
	r := settings.NewReader(getenv)
	hours, _ := settings.ParseHours(settings.ActiveHours.Text(getenv)) // blank gives the zero value, which is always open
	route := stack.Route{Queue: p.queue, DeadLetter: p.source.deadLetter(), Pause: hours.Pause(), LimitTable: settings.LimitTable.Read(r)}
	if !p.toQueue {
		route.Buckets = settings.S3PayloadBuckets.Read(r)
	}
	switch text := settings.Target.Text(getenv); {
	case p.table != nil:
		route.Secret = settings.HTTPSecret.Read(r)
		if from := settings.HTTPEndpoints.Read(r); endpoints.IsSecret(from) {
			route.Endpoints = from
		}
	case p.toQueue:
		route.TargetQueue, _ = settings.ParseQueue(text)
	case arnOf(text, "lambda"):
		route.TargetFunction = text
	case strings.HasPrefix(strings.ToLower(text), "http"):
		route.Secret = settings.HTTPSecret.Read(r)
		switch settings.HTTPSigV4.Read(r) {
		case "lambda":
			route.Needs = "HttpFunctionUrlArns"
		case "execute-api":
			if route.APIs = stack.APIMethods(cmp.Or(settings.HTTPMethod.Read(r), settings.HTTPMethod.Default), text); route.APIs == nil {
				route.Needs = "HttpApiArns"
			}
		}
	}
	return route
}

// checkEndpointsDeploy refuses a file that the function cannot have. One with an
// absolute path may come from a layer or a mount.
func (s source) checkEndpointsDeploy(packer string) error {
	from := settings.HTTPEndpoints.Text(s.getenv)
	if from == "" || endpoints.IsSecret(from) || path.IsAbs(from) {
		return nil
	}
	return settings.HTTPEndpoints.Wrong(errors.New(packer + " does not pack this file; put the table in a secret, and give its ARN"))
}

// deadLetter is the queue that the routes file names as the route's dead-letter queue, or zero.
func (s source) deadLetter() settings.QueueRef {
	if s.route.DeadLetter.Text == routesfile.NoDeadLetter {
		return settings.QueueRef{}
	}
	ref, _ := settings.ParseQueue(s.route.DeadLetter.Text)
	return ref
}

// checkDeadLetter refuses what SQS would never have accepted in a redrive policy.
func (s source) checkDeadLetter() error {
	q, dead := s.queue(), s.deadLetter()
	differ := func(a, b string) bool { return a != "" && b != "" && a != b }
	var why string
	switch {
	case dead.Name == "":
		return nil
	case dead.Name == q.Name:
		why = "is the route's own queue"
	case dead.FIFO() != q.FIFO():
		why = "must be FIFO if its queue is, and standard if not"
	case differ(dead.Region, q.Region), differ(dead.Account, q.Account):
		why = "must be in its queue's region and account"
	default:
		return nil
	}
	return fmt.Errorf("%s: %s: %s %s", s.route.DeadLetter.Place, s.route.DeadLetter.Key, dead.Name, why)
}

// deadLetterWarnings compares the routes file with the queue's redrive policy.
func (s source) deadLetterWarnings(found check.Queue) []string {
	said, is := s.route.DeadLetter, routesfile.NoDeadLetter
	if found.DeadLetter != nil {
		is = found.DeadLetter.Name
	}
	if said.Text == "" || found.Error != "" || is == cmp.Or(s.deadLetter().Name, routesfile.NoDeadLetter) {
		return nil
	}
	return []string{fmt.Sprintf("%s: %s is %s, but the queue's redrive policy has %s; a stack would grant and watch the wrong one", said.Place, said.Key, said.Text, is)}
}

// curableByParameter reports whether a default from the template's parameters
// might remove the fault.
func (s source) curableByParameter(fault error) bool {
	bad, ok := errors.AsType[*settings.Error](fault)
	if !ok {
		return false
	}
	_, inFile := s.route.Values[bad.Setting.Name]
	// A secret is at fault if nothing uses it, as a header from a parameter may.
	return !inFile || bad.Setting == settings.HTTPSecret.Setting
}
