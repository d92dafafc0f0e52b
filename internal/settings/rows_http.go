package settings

import (
	"errors"
	"strings"
)

// The HTTP target. What the values mean together is for target.NewHTTP to check.
var (
	HTTPMethod = declare(text("method").or("POST"), Setting{
		Name: "POLLER_HTTP_METHOD", Field: "HTTPConfig.Method", Section: HTTPTarget,
		Help: "request method", Takes: "`POST`, `PUT`, `PATCH`, `DELETE` or `GET`",
	})
	HTTPContentType = declare(text("type").or("application/json"), Setting{
		Name: "POLLER_HTTP_CONTENT_TYPE", Field: "HTTPConfig.ContentType", Section: HTTPTarget,
		Help: "Content-Type of each request",
	})
	HTTPHeaders = declare(headers(), Setting{
		Name: "POLLER_HTTP_HEADERS", Field: "HTTPConfig.Headers", Section: HTTPTarget, Secret: true,
		Help: "extra headers, in which {secret} or {secret:key} stands for the secret",
		More: "They win over the built-in headers",
	})
	HTTPSecret = declare(text("secret"), Setting{
		Name: "POLLER_HTTP_SECRET", Field: "HTTPConfig.Secret", Section: HTTPTarget,
		Help: "the Secrets Manager secret that the headers use", Takes: "complete ARN, or name",
	})
	HTTPSigV4 = declare(mapped(keyword("service", "lambda", "execute-api", "off"), blankIfOff), Setting{
		Name: "POLLER_HTTP_SIGV4", Field: "HTTPConfig.SigV4", Section: HTTPTarget, Blank: "off",
		Help:      "sign requests for a function URL or for API Gateway",
		More:      "The region is the host's, or else the poller's",
		Parameter: `Type: String, Default: "", AllowedValues: ["", lambda, execute-api]`,
	})
	HTTPWorkerHeaders = declare(onByDefault(), Setting{
		Name: "POLLER_HTTP_WORKER_HEADERS", Field: "HTTPConfig.NoWorkerHeaders", Section: HTTPTarget,
		Help: "send Elastic Beanstalk's worker headers",
	})
	HTTPSuccessStatuses = declare(statuses("200-299").and(someStatus), Setting{
		Name: "POLLER_HTTP_SUCCESS_STATUSES", Field: "HTTPConfig.SuccessStatuses", Section: HTTPTarget,
		Help: "statuses that commit a message",
	})
	HTTPUnavailableStatuses = declare(statuses("401,403,429,502-504"), Setting{
		Name: "POLLER_HTTP_UNAVAILABLE_STATUSES", Field: "HTTPConfig.UnavailableStatuses", Section: HTTPTarget,
		Help: "statuses that blame the target",
		More: "Ten in a row stop the route",
	})
	HTTPPermanentStatuses = declare(statuses("none"), Setting{
		Name: "POLLER_HTTP_PERMANENT_STATUSES", Field: "HTTPConfig.PermanentStatuses", Section: HTTPTarget,
		Help: "statuses that send a message to the dead-letter queue at once",
	})
)

func blankIfOff(word string) string { return strings.TrimPrefix(word, "off") }

func someStatus(statuses []int) error {
	if len(statuses) == 0 {
		return errors.New("no message could succeed; give at least one status")
	}
	return nil
}
