package settings

import (
	"errors"
	"strings"
)

// The HTTP target. What the values mean together is for target.NewHTTP to check.
var (
	HTTPEndpoints = declare(text("table"), Setting{
		Name: "POLLER_HTTP_ENDPOINTS", Section: HTTPTarget,
		Help: "in place of a target, the table that gives each key its own endpoint", Takes: "a secret's complete ARN or, outside the template, a file's path",
		More:      "See [an endpoint for each key](tenants.md#an-endpoint-for-each-key)",
		Parameter: `Type: String, Default: "", AllowedPattern: "(arn:[a-z-]+:secretsmanager:[a-z0-9-]+:[0-9]{12}:secret:[^*?, ]+)?", ConstraintDescription: "must be a secret's ARN, since no file of endpoints is packed with the function"`,
	})
	HTTPMethod = declare(text("method").or("POST"), Setting{
		Name: "POLLER_HTTP_METHOD", Field: "HTTPConfig.Method", Section: HTTPTarget,
		Help: "request method", Takes: "`POST`, `PUT`, `PATCH`, `DELETE` or `GET`",
	})
	HTTPContentType = declare(text("type").or("application/json"), Setting{
		Name: "POLLER_HTTP_CONTENT_TYPE", Field: "HTTPConfig.ContentType", Section: HTTPTarget,
		Help: "Content-Type of each request", More: "A batch of lines has `application/x-ndjson` by default",
	})
	HTTPBody = declare(text("template"), Setting{
		Name: "POLLER_HTTP_BODY", Field: "HTTPConfig.Body", Section: HTTPTarget, Blank: "the message's",
		Help: "the body to send, in which {body.name} stands for a field of the message and {body} for all of it",
		More: "See [a body of your own](apis.md#a-body-of-your-own)",
	})
	HTTPHeaders = declare(headers(), Setting{
		Name: "POLLER_HTTP_HEADERS", Field: "HTTPConfig.Headers", Section: HTTPTarget, Secret: true,
		Help: "extra headers, in which {secret:key} stands for the secret and {body.id} for a field of the message",
		More: "They win over the built-in headers",
	})
	HTTPSecret = declare(text("secret"), Setting{
		Name: "POLLER_HTTP_SECRET", Field: "HTTPConfig.Secret", Section: HTTPTarget,
		Help: "the Secrets Manager secret that {secret} stands for", Takes: "complete ARN, or name",
	})
	HTTPOAuthTokenURL = declare(text("url"), Setting{
		Name: "POLLER_HTTP_OAUTH_TOKEN_URL", Field: "HTTPConfig.OAuthTokenURL", Section: HTTPTarget,
		Help: "where to get a bearer token, by OAuth2's client credentials grant",
	})
	HTTPOAuthClientID = declare(text("id"), Setting{
		Name: "POLLER_HTTP_OAUTH_CLIENT_ID", Field: "HTTPConfig.OAuthClientID", Section: HTTPTarget,
		Help: "the OAuth2 client's id", Takes: "a literal or `{secret:key}`",
	})
	HTTPOAuthClientSecret = declare(text("secret"), Setting{
		Name: "POLLER_HTTP_OAUTH_CLIENT_SECRET", Field: "HTTPConfig.OAuthClientSecret", Section: HTTPTarget, Secret: true,
		Help: "the OAuth2 client's secret", Takes: "a literal or `{secret:key}`",
	})
	HTTPOAuthScopes = declare(list("scopes"), Setting{
		Name: "POLLER_HTTP_OAUTH_SCOPES", Field: "HTTPConfig.OAuthScopes", Section: HTTPTarget,
		Help: "scopes to ask for, with commas or spaces between them",
	})
	HTTPOAuthAudience = declare(text("audience"), Setting{
		Name: "POLLER_HTTP_OAUTH_AUDIENCE", Field: "HTTPConfig.OAuthAudience", Section: HTTPTarget,
		Help: "audience to ask for, if the token's issuer wants one",
	})
	HTTPOAuthForm = declare(text("fields"), Setting{
		Name: "POLLER_HTTP_OAUTH_FORM", Field: "HTTPConfig.OAuthForm", Section: HTTPTarget, Secret: true,
		Help: "further fields of the request for a token", Takes: "`name=value&name=value`, as in a URL's query",
	})
	HTTPSigningKey = declare(mapped(list("keys"), withSpaces), Setting{
		Name: "POLLER_HTTP_SIGNING_KEY", Field: "HTTPConfig.SigningKey", Section: HTTPTarget, Secret: true,
		Help: "sign requests as Standard Webhooks, with two keys during a rotation", Takes: "`whsec_` and base64, or `{secret:key}`",
	})
	HTTPTLSCert = declare(text("file"), Setting{
		Name: "POLLER_HTTP_TLS_CERT", Field: "HTTPConfig.TLSCert", Section: HTTPTarget,
		Help: "a client certificate, as PEM", Takes: "a file's path, `{secret}` or `{secret:key}`",
	})
	HTTPTLSKey = declare(text("file"), Setting{
		Name: "POLLER_HTTP_TLS_KEY", Field: "HTTPConfig.TLSKey", Section: HTTPTarget, Blank: "with the certificate",
		Help: "the client certificate's private key, as PEM", Takes: "a file's path, `{secret}` or `{secret:key}`",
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
	HTTPTaskPaths = declare(list("paths"), Setting{
		Name: "POLLER_HTTP_TASK_PATHS", Field: "HTTPConfig.TaskPaths", Section: HTTPTarget,
		Help: "paths that Elastic Beanstalk's periodic tasks may name, with commas between them",
	})
	HTTPBatch = declare(mapped(keyword("format", "json", "lines", "off"), blankIfOff), Setting{
		Name: "POLLER_HTTP_BATCH", Section: HTTPTarget, Blank: "off",
		Help: "send a batch in each request, as a JSON array or with a body on each line",
		More: "In Go, `target.NewHTTPBatch`",
	})
	HTTPSuccessStatuses = declare(statuses("200-299").and(someStatus), Setting{
		Name: "POLLER_HTTP_SUCCESS_STATUSES", Field: "HTTPConfig.SuccessStatuses", Section: HTTPTarget,
		Help: "statuses that commit a message",
	})
	HTTPUnavailableStatuses = declare(statuses("401,403,429,502-504"), Setting{
		Name: "POLLER_HTTP_UNAVAILABLE_STATUSES", Field: "HTTPConfig.UnavailableStatuses", Section: HTTPTarget,
		Help: "statuses that blame the target; default,500 adds one to the default",
		More: "Such a call is [made again](trouble.md), with no new receive",
	})
	HTTPPermanentStatuses = declare(statuses("none"), Setting{
		Name: "POLLER_HTTP_PERMANENT_STATUSES", Field: "HTTPConfig.PermanentStatuses", Section: HTTPTarget,
		Help: "statuses that send a message to the dead-letter queue at once",
	})
	HTTPSuccessAnswer = declare(text("pattern"), Setting{
		Name: "POLLER_HTTP_SUCCESS_ANSWER", Field: "HTTPConfig.SuccessAnswer", Section: HTTPTarget,
		Help: `what the answer's JSON must match to commit a message, such as {"ok": [true]}`,
		More: "See [errors in the answer](apis.md#errors-in-the-answer)",
	})
	HTTPUnavailableAnswer = declare(text("pattern"), Setting{
		Name: "POLLER_HTTP_UNAVAILABLE_ANSWER", Field: "HTTPConfig.UnavailableAnswer", Section: HTTPTarget,
		Help: "answers that blame the target",
	})
	HTTPPermanentAnswer = declare(text("pattern"), Setting{
		Name: "POLLER_HTTP_PERMANENT_ANSWER", Field: "HTTPConfig.PermanentAnswer", Section: HTTPTarget,
		Help: "answers that send a message to the dead-letter queue at once",
	})
)

func blankIfOff(word string) string { return strings.TrimPrefix(word, "off") }

func withSpaces(words []string) string { return strings.Join(words, " ") }

func someStatus(statuses []int) error {
	if len(statuses) == 0 {
		return errors.New("no message could succeed; give at least one status")
	}
	return nil
}
