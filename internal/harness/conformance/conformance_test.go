package conformance

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"golang.org/x/sync/errgroup"

	"github.com/poller/poller/pollertest"
)

// behaviour is one thing that SQS does. It notes what it sees and does not
// judge it, so that a server's known difference can be held as exactly as want.
type behaviour struct {
	name string
	want string // what AWS does, as the notes joined by "; "
	run  func(*probe)
}

var behaviours = slices.Concat(receiving, sending, settling, ordering, assumed)

func TestConformance(t *testing.T) {
	backend, endpoint := os.Getenv("CONFORMANCE_BACKEND"), os.Getenv("CONFORMANCE_ENDPOINT")
	if err := checkTarget(backend, endpoint); err != nil {
		t.Fatal(err)
	}
	switch backend {
	case "":
		t.Run("in process", func(t *testing.T) {
			runVirtually(t, func(srv *pollertest.Server) client { return srv })
		})
		t.Run("through the SDK", func(t *testing.T) {
			runVirtually(t, func(srv *pollertest.Server) client { return localClient("http://127.0.0.1", direct{srv}) })
		})
	case "aws":
		cfg, err := config.LoadDefaultConfig(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		runLive(t, backend, sqs.NewFromConfig(cfg))
	default:
		runLive(t, backend, localClient(endpoint, nil))
	}
}

// checkTarget keeps the suite on this machine unless it is told to use AWS.
func checkTarget(backend, endpoint string) error {
	if backend == "" || backend == "aws" {
		if endpoint != "" {
			return errors.New("CONFORMANCE_ENDPOINT needs CONFORMANCE_BACKEND=localstack or elasticmq")
		}
		return nil
	}
	if _, known := differences[backend]; !known {
		return fmt.Errorf("CONFORMANCE_BACKEND is %q: want localstack, elasticmq or aws", backend)
	}
	if u, err := url.Parse(endpoint); err == nil {
		if ip, _ := netip.ParseAddr(u.Hostname()); ip.IsLoopback() || u.Hostname() == "localhost" {
			return nil
		}
	}
	return fmt.Errorf("CONFORMANCE_ENDPOINT is %q: want a loopback URL, such as http://127.0.0.1:4566", endpoint)
}

func TestMistakenTargetIsRefused(t *testing.T) {
	for _, target := range [][2]string{
		{"", "http://127.0.0.1:4566"},
		{"aws", "http://127.0.0.1:4566"},
		{"localstak", "http://127.0.0.1:4566"},
		{"localstack", ""},
		{"elasticmq", "https://sqs.example"},
	} {
		if checkTarget(target[0], target[1]) == nil {
			t.Errorf("backend %q at %q was accepted", target[0], target[1])
		}
	}
}

func runVirtually(t *testing.T, connect func(*pollertest.Server) client) {
	for _, b := range behaviours {
		t.Run(b.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b.check(t, "pollertest", connect(pollertest.New(pollertest.Config{})))
			})
		})
	}
}

// runLive overlaps the behaviours, which mostly wait. t.Parallel would hold
// them to the number of cores.
func runLive(t *testing.T, backend string, c client) {
	var running errgroup.Group
	running.SetLimit(8)
	for _, b := range behaviours {
		running.Go(func() error {
			t.Run(b.name, func(t *testing.T) { b.check(t, backend, c) })
			return nil
		})
	}
	_ = running.Wait() // failures are reported through t
}

func (b behaviour) check(t *testing.T, backend string, c client) {
	p := &probe{t: t, sqs: c}
	b.run(p)
	got := p.seen()
	listed, differs := differences[backend][b.name]
	standard := "AWS"
	if slices.ContainsFunc(assumed, func(a behaviour) bool { return a.name == b.name }) {
		standard = "what the poller assumes"
	}
	switch {
	case !differs && got != b.want:
		t.Errorf("%s differs from %s\n got: %q\nwant: %q", backend, standard, got, b.want)
	case differs && got == b.want:
		t.Errorf("%s now agrees with %s: take this off the differences and docs/contributors/conformance.md", backend, standard)
	case differs && got != listed:
		t.Errorf("%s differs in a new way\n   got: %q\nlisted: %q\n  want: %q", backend, got, listed, b.want)
	}
}

// localClient reads nothing from the environment, so it can only reach endpoint.
func localClient(endpoint string, transport sqs.HTTPClient) *sqs.Client {
	return sqs.New(sqs.Options{
		Region:       "us-east-1",
		BaseEndpoint: &endpoint,
		Credentials:  credentials.NewStaticCredentialsProvider("test", "test", ""),
		HTTPClient:   transport,
	})
}

// direct hands requests to a handler. A socket would stop synctest's clock.
type direct struct{ handler http.Handler }

func (d direct) Do(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	d.handler.ServeHTTP(w, r)
	return w.Result(), nil
}
