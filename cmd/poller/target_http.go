package main

import (
	"regexp"
	"slices"
	"strings"

	"github.com/poller/poller/internal/settings"
	"github.com/poller/poller/target"
)

// readHTTPSettings parses the text. What it means is for [target.NewHTTP] to check.
func readHTTPSettings(r *settings.Reader, getenv func(string) string) target.HTTPConfig {
	var cfg target.HTTPConfig
	settings.Fill(r, &cfg)
	if cfg.Headers == nil && settings.HTTPHeaders.Text(getenv) != "" || cfg.SigningKey == "" && settings.HTTPSigningKey.Text(getenv) != "" {
		cfg.Secret = "" // what may use it is bad, so it would be blamed for being unused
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

// httpEndpoint sends batches in the given format, or one message a request if that is blank.
func httpEndpoint(cfg target.HTTPConfig, batch string) (endpoint, error) {
	if batch != "" {
		t, err := target.NewHTTPBatch(target.HTTPBatchConfig{HTTPConfig: cfg, Lines: batch == "lines"})
		if err != nil {
			return endpoint{}, blameSettings[target.HTTPConfig](err)
		}
		return endpoint{batchHandler: t.Handle, probe: t.Probe, prepare: t.Ready}, nil
	}
	t, err := target.NewHTTP(cfg)
	if err != nil {
		return endpoint{}, blameSettings[target.HTTPConfig](err)
	}
	return endpoint{handler: t.Handle, probe: t.Probe, prepare: t.Ready}, nil
}

// braceWarnings catches /orders/{id}, which is allowed but seldom meant.
func braceWarnings(getenv func(string) string) []string {
	text := settings.Target.Text(getenv) + strings.ReplaceAll(settings.HTTPHeaders.Text(getenv), "{secret}", "")
	if !regexp.MustCompile(`\{\w+\}`).MatchString(text) {
		return nil
	}
	// The word is not quoted: it may be a secret.
	return []string{"the URL or a header has one word in braces, which is sent as it is: a placeholder has a dot, as in {body.id} or {message.id}"}
}
