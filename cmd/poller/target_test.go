package main

import (
	"bytes"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-lambda-go/lambdacontext"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/settings"
	"github.com/poller/poller/pollertest"
)

// targetVars are variables without their POLLER_ prefix.
type targetVars map[string]string

func (v targetVars) get(name string) string { return v[strings.TrimPrefix(name, "POLLER_")] }

// targetAWS is a config whose every service is handler, and the count of its requests.
func targetAWS(t *testing.T, handler http.Handler) (aws.Config, *atomic.Int32) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return aws.Config{
		Region: "us-east-1", BaseEndpoint: &server.URL, Credentials: credentials.NewStaticCredentialsProvider("test", "test", ""),
	}, &requests
}

func mustEndpoint(t *testing.T, awsCfg aws.Config, vars targetVars) endpoint {
	t.Helper()
	e, err := newEndpoint(awsCfg, vars.get, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func TestEndpointKindFollowsTheTarget(t *testing.T) {
	awsCfg, requests := targetAWS(t, http.NotFoundHandler())
	for text, batch := range map[string]bool{
		"Print-And-Delete":                                     false,
		"HTTPS://hooks.test/123456789012/orders":               false,
		"arn:aws:lambda:us-east-1:123456789012:function:ship":  true,
		"arn:aws-cn:sqs:cn-north-1:123456789012:orders":        true,
		"https://sqs.eu-west-1.amazonaws.com/123456789012/out": true,
		*awsCfg.BaseEndpoint + "/123456789012/out":             true,
	} {
		e := mustEndpoint(t, awsCfg, targetVars{"TARGET": text})
		if (e.batchHandler != nil) != batch || (e.handler != nil) == batch || e.probe == nil {
			t.Errorf("%s gave %+v", text, e)
		}
	}
	if requests.Load() > 0 {
		t.Error("building an endpoint made a request")
	}
}

func TestEndpointGivesOneErrorForEachBadSetting(t *testing.T) {
	awsCfg, _ := targetAWS(t, http.NotFoundHandler())
	check := func(vars targetVars, want ...string) {
		t.Helper()
		_, err := newEndpoint(awsCfg, vars.get, nil, nil)
		if err == nil {
			t.Fatalf("%v gave no error", vars)
		}
		var got []string
		for _, err := range (source{env: vars.get}).explain(err) {
			name, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "POLLER_"), ": ")
			got = append(got, name)
		}
		if slices.Sort(got); !slices.Equal(got, want) || strings.Contains(err.Error(), "s3cr3t") {
			t.Errorf("%v gave %v, want errors for %v that leak nothing", vars, err, want)
		}
	}
	for name, values := range map[string][]string{
		"TARGET":                    {"", "print", "hooks.test/s3cr3t", "http:///s3cr3t", "arn:aws:sqs:::q", "arn:aws:lambda:x", "arn:aws:sns:us-east-1:123456789012:t"},
		"HTTP_METHOD":               {"FETCH"},
		"HTTP_CONTENT_TYPE":         {"json"},
		"HTTP_HEADERS":              {"s3cr3t", "Bearer s3cr3t: x", `{"A": s3cr3t}`, `{"A": ["s3cr3t"]}`, `{"A": null}`, "A: 1\nA: 2"},
		"HTTP_SECRET":               {"unused"},
		"HTTP_SIGV4":                {"true"},
		"HTTP_WORKER_HEADERS":       {"maybe"},
		"HTTP_SUCCESS_STATUSES":     {"none", "ok", "299-200", "200 201"},
		"HTTP_UNAVAILABLE_STATUSES": {"600", "500-99999999999"},
		"HTTP_PERMANENT_STATUSES":   {"400,,404", "xx", "-404"},
		"SQS_MAX_MOVES":             {"0"},
	} {
		for _, value := range values {
			vars := targetVars{"TARGET": *awsCfg.BaseEndpoint}
			vars[name] = value
			check(vars, name)
		}
	}
	check(targetVars{"TARGET": "http://", "HTTP_METHOD": "?", "HTTP_HEADERS": "{secret}", "HTTP_SECRET": "token"},
		"HTTP_HEADERS", "HTTP_METHOD", "TARGET")
}

func TestEndpointSendsHeadersGivenInEitherForm(t *testing.T) {
	for _, headers := range []string{"Authorization: Bearer {secret}\r\n\r\nX-N : 1", `{"authorization": "Bearer {secret}", "X-N": 1}`} {
		awsCfg, requests := targetAWS(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/hook" {
				_, _ = w.Write([]byte(`{"SecretString":"abc"}`))
			} else if r.Method != http.MethodPut || r.Header.Get("Authorization") != "Bearer abc" || r.Header.Get("X-N") != "1" || r.Header.Get("X-Aws-Sqsd-Msgid") != "" {
				t.Errorf("got %s with %v", r.Method, r.Header)
			}
		}))
		e := mustEndpoint(t, awsCfg, targetVars{
			"TARGET": *awsCfg.BaseEndpoint + "/hook", "HTTP_HEADERS": headers, "HTTP_SECRET": "token",
			"HTTP_METHOD": "put", "HTTP_WORKER_HEADERS": "off", "HTTP_SIGV4": "Off",
		})
		err := errors.Join(e.ready(t.Context()), e.ready(t.Context()), e.probe(t.Context()), e.handler(t.Context(), poller.Message{ID: "a", Body: "a"}))
		if err != nil || requests.Load() != 2 {
			t.Errorf("%d requests (%v), want one read and one delivery", requests.Load(), err)
		}
	}
}

func TestPermanentRangeLeavesOutTheStatusesOfOtherLists(t *testing.T) {
	for text, want := range map[string][]int{
		"400-404":       {400, 402},
		"403, 428-430":  {403, 428, 430},
		"422":           {422},
		"None":          {},
		"501 - 505,410": {501, 505, 410},
	} {
		vars := targetVars{"HTTP_PERMANENT_STATUSES": text, "HTTP_SUCCESS_STATUSES": "2XX,404"}
		r := settings.NewReader(vars.get)
		if cfg := readHTTPSettings(r, vars.get); r.Err() != nil || !slices.Equal(cfg.PermanentStatuses, want) || len(cfg.SuccessStatuses) != 101 {
			t.Errorf("%q gave %v (%v), want %v", text, cfg.PermanentStatuses, r.Err(), want)
		}
	}
}

func TestQueueEndpointIsReadyOnceItsQueueExists(t *testing.T) {
	server := pollertest.New(pollertest.Config{})
	in := server.AddQueue(pollertest.QueueConfig{Name: "in"})
	awsCfg, requests := targetAWS(t, server)
	e := mustEndpoint(t, awsCfg, targetVars{"QUEUE": "in", "TARGET": in.ARN() + "2"})
	if err := e.ready(t.Context()); err == nil || !strings.Contains(err.Error(), "in2") {
		t.Errorf("a missing queue gave %v", err)
	}
	server.AddQueue(pollertest.QueueConfig{Name: "in2"})
	cold := e.ready(t.Context())
	requests.Store(0)
	if err := errors.Join(cold, e.ready(t.Context())); err != nil || requests.Load() > 0 {
		t.Errorf("%d warm requests (%v)", requests.Load(), err)
	}
}

func TestEndpointIsNeverThePollerItself(t *testing.T) {
	const function = "arn:aws:lambda:us-east-1:123456789012:function:poller"
	server := pollertest.New(pollertest.Config{})
	in := server.AddQueue(pollertest.QueueConfig{Name: "in"})
	awsCfg, _ := targetAWS(t, server)
	ctx := lambdacontext.NewContext(t.Context(), &lambdacontext.LambdaContext{InvokedFunctionArn: function})
	for text, refused := range map[string]bool{in.ARN(): true, in.URL(): true, function + ":live": true, function + "2": false} {
		err := mustEndpoint(t, awsCfg, targetVars{"QUEUE": "in", "TARGET": text}).ready(ctx)
		if bad, ok := errors.AsType[*settings.Error](err); refused && (!ok || bad.Setting != settings.Target.Setting) || !refused && err != nil {
			t.Errorf("%s gave %v", text, err)
		}
	}
}

func TestLambdaEndpointCallsTheEmulatorsFunctionByName(t *testing.T) {
	emulator := http.NewServeMux()
	emulator.HandleFunc("/2015-03-31/functions/function/invocations", func(http.ResponseWriter, *http.Request) {})
	awsCfg, _ := targetAWS(t, emulator)
	for name, found := range map[string]bool{"function": true, "ship": false} {
		e := mustEndpoint(t, awsCfg, targetVars{"TARGET": "arn:aws:lambda:us-east-1:123456789012:function:" + name})
		if err := e.batchHandler(t.Context(), []poller.Message{{ID: "a"}}); (err == nil) != found {
			t.Errorf("%s gave %v", name, err)
		}
	}
}

func TestPrintEndpointWritesToStdout(t *testing.T) {
	var stdout bytes.Buffer
	e, err := newEndpoint(aws.Config{}, targetVars{"TARGET": "print-and-delete"}.get, &stdout, nil)
	if err != nil {
		t.Fatal(err)
	}
	err = errors.Join(e.ready(t.Context()), e.probe(t.Context()), e.handler(t.Context(), poller.Message{Body: "hello"}))
	if err != nil || !strings.HasSuffix(stdout.String(), `"body":"hello"}`+"\n") {
		t.Errorf("printed %q (%v)", &stdout, err)
	}
}
