//go:build !poller.noprometheus

package main

import "github.com/poller/poller/internal/cli/exporter"

var newMonitor = exporter.New
