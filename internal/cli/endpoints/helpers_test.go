package endpoints_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"go.uber.org/goleak"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/cli/endpoints"
	"github.com/poller/poller/internal/httpshare"
	"github.com/poller/poller/target"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	tableARN = "arn:aws:secretsmanager:eu-west-1:123456789012:secret:hooks-AbCdEf"
	private  = "s3cr3t"
)

// A world is the hosts, the secrets and the log of a test, in memory.
type world struct {
	*testing.T
	file string
	pool *httpshare.Pool

	mu          sync.Mutex
	log         bytes.Buffer
	last        *http.Request
	dials, open int
	secrets     map[string]string
	reads       int
	delay       time.Duration // of Secrets Manager
	status      int           // with which it fails, under code
	code        string
}

// inWorld runs test in virtual time.
func inWorld(t *testing.T, test func(w *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t, file: filepath.Join(t.TempDir(), "e.yaml"), secrets: map[string]string{}}
		transport := httpshare.NewTransport()
		transport.Proxy, transport.DialContext = nil, w.dial
		w.pool = httpshare.NewPool(transport, 100)
		test(w)
		time.Sleep(time.Minute)
		w.locked(func() {
			if w.open > 0 || strings.Contains(w.log.String(), private) {
				t.Errorf("%d connections are left, and the log is:\n%s", w.open, &w.log)
			}
		})
	})
}

func (w *world) locked(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

// dial reaches a host that takes every request.
func (w *world) dial(context.Context, string, string) (net.Conn, error) {
	client, server := net.Pipe()
	w.locked(func() { w.dials, w.open = w.dials+1, w.open+1 })
	go func() {
		defer w.locked(func() { w.open-- })
		for in := bufio.NewReader(server); ; {
			req, err := http.ReadRequest(in)
			if err != nil {
				return
			}
			_, _ = io.Copy(io.Discard, req.Body)
			w.locked(func() { w.last = req })
			_, _ = io.WriteString(server, "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
		}
	}()
	return client, nil
}

// Do is Secrets Manager.
func (w *world) Do(req *http.Request) (*http.Response, error) {
	var in struct{ SecretID string }
	if err := json.NewDecoder(req.Body).Decode(&in); err != nil {
		return nil, err
	}
	var delay time.Duration
	var answer map[string]string
	status := http.StatusOK
	w.locked(func() {
		w.reads++
		delay, answer = w.delay, map[string]string{"SecretString": w.secrets[in.SecretID]}
		if w.status != 0 {
			status, answer = w.status, map[string]string{"__type": w.code, "Message": private}
		}
	})
	select {
	case <-time.After(delay):
	case <-req.Context().Done():
		return nil, req.Context().Err()
	}
	body, err := json.Marshal(answer)
	return &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(bytes.NewReader(body))}, err
}

// Write is the log.
func (w *world) Write(line []byte) (n int, err error) {
	w.locked(func() { n, err = w.log.Write(line) })
	return n, err
}

func (w *world) config(from string, defaults target.HTTPConfig) endpoints.Config {
	defaults.AWS = aws.Config{
		Region: "us-east-1", BaseEndpoint: aws.String("http://127.0.0.1"), HTTPClient: w,
		Credentials: credentials.NewStaticCredentialsProvider("test", "test", ""),
	}
	return endpoints.Config{From: from, HTTP: defaults, Pool: w.pool, Logger: slog.New(slog.NewTextHandler(w, nil))}
}

// put saves text in the file or the secret that from names.
func (w *world) put(from, text string) {
	w.Helper()
	if from != w.file {
		w.locked(func() { w.secrets[from] = text })
	} else if err := os.WriteFile(from, []byte(text), 0o600); err != nil {
		w.Fatal(err)
	}
}

// unread returns a table of text that has not been used.
func (w *world) unread(from, text string, defaults target.HTTPConfig) *endpoints.Table {
	w.Helper()
	w.put(from, text)
	table, err := endpoints.New(w.config(from, defaults))
	if err != nil {
		w.Fatal(err)
	}
	return table
}

func (w *world) ready(from, text string, defaults target.HTTPConfig) *endpoints.Table {
	w.Helper()
	table := w.unread(from, text, defaults)
	if err := table.Ready(w.Context()); err != nil {
		w.Fatal(err)
	}
	return table
}

// send returns the request that a message of this key became.
func (w *world) send(table *endpoints.Table, key string) (req *http.Request) {
	w.Helper()
	if err := table.Handle(w.Context(), message(key)); err != nil {
		w.Fatal(err)
	}
	w.locked(func() { req = w.last })
	return req
}

func (w *world) wantHost(table *endpoints.Table, want string) {
	w.Helper()
	if got := w.send(table, "acme").Host; got != want {
		w.Fatalf("sent to %s, want %s", got, want)
	}
}

func (w *world) wantLogged(text string, times int) {
	w.Helper()
	synctest.Wait()
	w.locked(func() {
		if got := strings.Count(w.log.String(), text); got != times {
			w.Errorf("%q is logged %d times, want %d:\n%s", text, got, times, &w.log)
		}
	})
}

func (w *world) wantError(err error, unavailable bool, want string) {
	w.Helper()
	if got := fmt.Sprint(err); err == nil || poller.IsUnavailable(err) != unavailable || !strings.Contains(got, want) || strings.Contains(got, private) {
		w.Errorf("got %q, want %q with unavailable %t", got, want, unavailable)
	}
}

func message(key string) poller.Message {
	return poller.Message{ID: "m1", Key: key, Body: `{"id": "a/b", "host": "@other.test"}`}
}

// acmeAt is a table of one entry.
func acmeAt(host string) string {
	return "endpoints:\n  acme:\n    target: http://" + host + "/?token=" + private + "\n"
}
