package main

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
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
	reread := func(row settings.Row[[]int], defaults []int, before ...[]int) []int {
		statuses, _ := settings.ParseStatuses(row.Text(getenv), defaults, slices.Concat(before...))
		return statuses
	}
	defaults := settings.HTTPUnavailableStatuses.Default
	unavailable := defaults
	if cfg.UnavailableStatuses != nil {
		// Written as "default", they still give way to a status that another list names.
		named := slices.Concat(cfg.SuccessStatuses, reread(settings.HTTPPermanentStatuses, nil, defaults))
		defaults = slices.DeleteFunc(slices.Clone(defaults), func(status int) bool { return slices.Contains(named, status) })
		unavailable = reread(settings.HTTPUnavailableStatuses, defaults, cfg.SuccessStatuses)
		cfg.UnavailableStatuses = unavailable
	}
	if cfg.PermanentStatuses != nil {
		cfg.PermanentStatuses = reread(settings.HTTPPermanentStatuses, nil, cfg.SuccessStatuses, unavailable)
	}
	return cfg
}

// statusWarnings catches a list that was meant to add to the default, and takes its place.
func statusWarnings(cfg *target.HTTPConfig) []string {
	if cfg == nil || len(cfg.UnavailableStatuses) == 0 { // "none" is no slip
		return nil
	}
	var dropped []string
	for _, status := range []int{http.StatusTooManyRequests, http.StatusServiceUnavailable} {
		if !slices.Contains(cfg.UnavailableStatuses, status) && !slices.Contains(cfg.SuccessStatuses, status) {
			dropped = append(dropped, strconv.Itoa(status))
		}
	}
	if dropped == nil {
		return nil
	}
	return []string{fmt.Sprintf("%s leaves out %s, so a busy target makes messages fail; to add to the default, write it as default,500",
		settings.HTTPUnavailableStatuses.Name, strings.Join(dropped, " and "))}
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
