package settings_test

import (
	"strings"
	"testing"

	"github.com/poller/poller/internal/settings"
)

func TestMisspeltVariableIsRefused(t *testing.T) {
	for pair, want := range map[string]string{
		"POLLER_ACTIVE_HOUR=01:00-05:00 UTC": "POLLER_ACTIVE_HOURS",
		"POLLER_RATELIMIT=1/s":               "POLLER_RATE_LIMIT",
		"poller_rate_limit=1/s":              "POLLER_RATE_LIMIT",
		"POLLER_MAX_MESSAGES=5":              "POLLER_RUN_MAX_MESSAGES",
	} {
		if err := settings.CheckNames([]string{pair}); err == nil || !strings.HasSuffix(err.Error(), "the nearest is "+want) {
			t.Errorf("%s: error = %v, want it to suggest %s", pair, err, want)
		}
	}
	if err := settings.CheckNames([]string{"POLLER_QUEUE=jobs", "POLLER_RATELIMIT=", "POLLER_SERVICE_HOST=x", "PATH=/bin"}); err != nil {
		t.Errorf("settings, blanks and others' variables: %v", err)
	}
}
