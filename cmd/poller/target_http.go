package main

import (
	"slices"

	"github.com/poller/poller/internal/settings"
	"github.com/poller/poller/target"
)

// readHTTPSettings parses the text. What it means is for [target.NewHTTP] to check.
func readHTTPSettings(r *settings.Reader, getenv func(string) string) target.HTTPConfig {
	var cfg target.HTTPConfig
	settings.Fill(r, &cfg)
	if cfg.Headers == nil && settings.HTTPHeaders.Text(getenv) != "" {
		cfg.Secret = "" // the headers are bad, so it would be blamed for being unused
	}

	// A range leaves out the statuses of the lists before it: whoever calls
	// 400-499 permanent does not mean to reject messages over a 429.
	unavailable := settings.HTTPUnavailableStatuses.Default
	if cfg.UnavailableStatuses != nil {
		cfg.UnavailableStatuses, _ = settings.ParseStatuses(settings.HTTPUnavailableStatuses.Text(getenv), cfg.SuccessStatuses)
		unavailable = cfg.UnavailableStatuses
	}
	if cfg.PermanentStatuses != nil {
		cfg.PermanentStatuses, _ = settings.ParseStatuses(settings.HTTPPermanentStatuses.Text(getenv), slices.Concat(cfg.SuccessStatuses, unavailable))
	}
	return cfg
}
