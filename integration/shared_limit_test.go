//go:build integration

package integration

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/poller/poller/limittable"
	"github.com/poller/poller/pollertest"
)

// A timedHook notes when each call arrives, and on which path.
type timedHook struct {
	url   string
	start time.Time

	mu       sync.Mutex
	arrivals arrivals
}

type arrival struct {
	at   time.Duration // since the hook's start
	path string
}

// arrivals are in the order of time.
type arrivals []arrival

func newTimedHook(t *testing.T) *timedHook {
	hook := &timedHook{start: time.Now()}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		hook.mu.Lock()
		defer hook.mu.Unlock()
		hook.arrivals = append(hook.arrivals, arrival{hook.now(), strings.TrimPrefix(r.URL.Path, "/")})
	}))
	t.Cleanup(server.Close)
	hook.url = server.URL
	return hook
}

func (h *timedHook) now() time.Duration { return time.Since(h.start) }

func (h *timedHook) read() arrivals {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.arrivals)
}

func (a arrivals) within(from, length time.Duration) arrivals {
	return slices.DeleteFunc(slices.Clone(a), func(call arrival) bool { return call.at < from || call.at >= from+length })
}

func (a arrivals) on(path string) arrivals {
	return slices.DeleteFunc(slices.Clone(a), func(call arrival) bool { return call.path != path })
}

// busiest finds the window of that length with the most calls, wherever it starts.
func (a arrivals) busiest(length time.Duration) (from time.Duration, calls int) {
	for _, first := range a {
		if n := len(a.within(first.at, length)); n > calls {
			from, calls = first.at, n
		}
	}
	return from, calls
}

// timeline has a line for each path, with its calls in each second.
func (a arrivals) timeline(paths []string, end time.Duration) string {
	var b strings.Builder
	for _, path := range paths {
		fmt.Fprintf(&b, "\n%-6s", path)
		for second := time.Duration(0); second < end; second += time.Second {
			fmt.Fprintf(&b, " %2d", len(a.on(path).within(second, time.Second)))
		}
	}
	return b.String()
}

func TestThreeServicesShareOneLimitAndOutlastAKill(t *testing.T) {
	const (
		perSecond = 10
		joining   = 10 * time.Second
		measured  = 20 * time.Second
		takeOver  = 30 * time.Second
	)
	binary, db := buildAsDockerfile(t), startDynamoDB(t)
	// LocalStack would take processor time from the calls that are being timed.
	queues := pollertest.New(pollertest.Config{})
	sqsServer := httptest.NewServer(queues)
	t.Cleanup(sqsServer.Close)

	hook, names := newTimedHook(t), []string{"killed", "second", "third"}
	var services []*service
	for _, name := range names {
		backlog := queues.AddQueue(pollertest.QueueConfig{Name: name})
		for _, body := range orders(2000) {
			backlog.Send(body)
		}
		services = append(services, startService(t, []string{db.env, "AWS_ENDPOINT_URL_SQS=" + sqsServer.URL}, binary, "serve",
			"--queue", name, "--target", hook.url+"/"+name, "--rate-limit", fmt.Sprint(perSecond, "/s"), "--shared-limit", "shop", "--limit-table", "limits"))
	}
	time.Sleep(joining + measured)
	killedAt := hook.now()
	must(t, services[0].cmd.Process.Kill())
	time.Sleep(takeOver + measured)
	end := hook.now()
	for _, s := range services[1:] {
		s.terminate(func() {})
	}

	calls := hook.read()
	t.Logf("calls in each second, with the kill at %.1f s:%s", killedAt.Seconds(), calls.timeline(names, end))
	from, most := calls.busiest(5 * time.Second)
	t.Logf("the busiest 5 s, from %.1f s, have %d calls", from.Seconds(), most)
	if most > 53 {
		t.Errorf("%d calls in 5 s, want at most 53", most)
	}
	wantUsed := func(when string, from time.Duration, running []string) {
		window := calls.within(from, measured)
		used := float64(len(window)) / (perSecond * measured.Seconds())
		t.Logf("%s, %.3f of the limit is used", when, used)
		if used < 0.9 {
			t.Errorf("%s, want at least 0.9 of the limit used", when)
		}
		for _, name := range running {
			if len(window.on(name)) == 0 {
				t.Errorf("%s, the service %q made no call", when, name)
			}
		}
	}
	wantUsed("before the kill", killedAt-measured, names)
	wantUsed("from 30 s after the kill", killedAt+takeOver, names[1:])

	left, err := limittable.New(db.client).Read(t.Context(), "limits", "shop")
	if err != nil || len(left) > 0 {
		t.Errorf("with every service gone, the table has the entries %v, and the error is %v", left, err)
	}
	if t.Failed() {
		for i, s := range services {
			t.Logf("the log of %q:\n%s", names[i], s.log.log())
		}
	}
}
