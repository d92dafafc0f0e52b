package settings

import (
	"errors"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// What every route of a run shares.
var (
	Config = declare(text("file"), Setting{
		Name: "POLLER_CONFIG", Section: WholeRun, OwnTemplate: true,
		Help: "several routes", Takes: "a YAML or JSON file, or the JSON itself",
		More: "See [routes file](settings.md#a-routes-file). For the stock binary only",
	})
	LogLevel = declare(keyword("level", "debug", "info", "warn", "error").or("info"), Setting{
		Name: "POLLER_LOG_LEVEL", Section: WholeRun,
		Help: "least level that is logged",
		More: "`debug` has a line for each cycle",
	})
	LogFormat = declare(keyword("format", "text", "json"), Setting{
		Name: "POLLER_LOG_FORMAT", Section: WholeRun, Blank: "json on Lambda, else text",
		Help: "how the log is written",
	})
	Metrics = declare(keyword("mode", "cloudwatch", "emf", "off"), Setting{
		Name: "POLLER_METRICS", Section: WholeRun, Blank: "cloudwatch on Lambda, else off",
		Help:      "where metrics go",
		More:      "See [metrics](metrics.md)",
		Parameter: `Type: String, Default: cloudwatch, AllowedValues: [cloudwatch, emf, "off"]`,
	})
	MetricsNamespace = declare(text("name").and(checkNamespace).or("SQSPoller"), Setting{
		Name: "POLLER_METRICS_NAMESPACE", Field: "Config.Metrics.Namespace", Section: WholeRun,
		Help:      "CloudWatch namespace",
		Parameter: `Type: String, Default: SQSPoller, AllowedPattern: "[A-Za-z0-9._/#:-]{1,255}"`,
	})
	MetricsDetailed = declare(offByDefault(), Setting{
		Name: "POLLER_METRICS_DETAILED", Field: "Config.Metrics.Detailed", Section: WholeRun,
		Help: "also publish batch fill, flush reasons and buffer time",
	})
	MaxInvocations = declare(count(1000).or(1), Setting{
		Name: "POLLER_MAX_INVOCATIONS", Field: "Config.MaxInvocations", Section: WholeRun,
		Help:      "invocations that may share one tick's backlog",
		More:      "See [scaling out](trouble.md#scaling-out)",
		Parameter: `Type: Number, Default: 1, MinValue: 1`,
	})
	ScheduleInterval = declare(duration(time.Second, 31*day).or(time.Minute), Setting{
		Name: "POLLER_SCHEDULE_INTERVAL", Field: "Config.ScheduleInterval", Section: WholeRun, OwnTemplate: true,
		Help: "time between ticks",
		More: "It matters for [rates under one message a tick](trouble.md#rate-limit). The template sets it from `ScheduleMinutes`",
	})
	FlushMargin = declare(duration(100*time.Millisecond, time.Hour).or(time.Second), Setting{
		Name: "POLLER_FLUSH_MARGIN", Field: "Config.FlushMargin", Section: WholeRun,
		Help: "time kept free before the deadline",
	})
	GracePeriod = declare(duration(time.Second, 12*time.Hour).or(25*time.Second), Setting{
		Name: "POLLER_GRACE_PERIOD", Field: "Config.GracePeriod", Section: WholeRun, ServeOnly: true,
		Help: "how long a service lets running calls finish when it is told to stop",
		More: "See [stopping](cli.md#stopping)",
	})
	Listen = declare(text("address").and(checkAddress), Setting{
		Name: "POLLER_LISTEN", Section: WholeRun, ServeOnly: true, Blank: "off",
		Help: "where a service answers /healthz and /metrics", Takes: "such as `:9090` or `127.0.0.1:9090`",
		More: "See [health and metrics](metrics.md#in-a-service)",
	})
)

var namespaceForm = regexp.MustCompile(`^[\w./#-][\w./#: -]*$`)

func checkNamespace(name string) error {
	if len(name) > 255 || !namespaceForm.MatchString(name) || strings.HasPrefix(name, "AWS/") {
		return errors.New("must be up to 255 letters, digits, spaces and .-_/#: and not start with AWS/ or a colon")
	}
	return nil
}

func checkAddress(address string) error {
	_, port, _ := net.SplitHostPort(address)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return fmt.Errorf("%.80q is not a host and a port, such as 127.0.0.1:9090, or :9090 for every interface", address)
	}
	return nil
}
