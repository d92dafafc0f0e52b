//go:build integration

package integration

import (
	"debug/elf"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

// buildAsDockerfile runs the Dockerfile's own go build, and returns the binary.
func buildAsDockerfile(t *testing.T) string {
	t.Helper()
	dockerfile, err := os.ReadFile(filepath.Join(clone, "Dockerfile"))
	must(t, err)
	build := regexp.MustCompile(`(?m)^RUN (.* go build .*)$`).FindSubmatch(dockerfile)
	if build == nil {
		t.Fatal("the Dockerfile has no go build")
	}
	mustRun(t, command(t.Context(), clone, "sh", "-c", string(build[1])))
	binary := filepath.Join(clone, "poller")
	if file, err := elf.Open(binary); err == nil { // elsewhere than on Linux it is no ELF file
		defer file.Close()
		if file.Section(".interp") != nil {
			t.Error("the binary is not static, so it cannot start in an empty image")
		}
	}
	return binary
}

// A service is a process that answers on address.
type service struct {
	*testing.T
	cmd     *exec.Cmd
	address string
	log     server
}

func startService(t *testing.T, env []string, name string, args ...string) *service {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	must(t, err)
	defer log.Close()
	s := &service{T: t, cmd: command(t.Context(), scratch, name, args...), address: freeAddress(), log: server{logFile: log.Name()}}
	s.cmd.Env, s.cmd.Stdout, s.cmd.Stderr = append(append(s.cmd.Env, env...), "POLLER_LISTEN="+s.address), log, log
	must(t, s.cmd.Start())
	t.Cleanup(func() { _ = s.cmd.Wait() }) // the test's context has stopped it by then
	s.awaitPage("/healthz", "ok")
	return s
}

func (s *service) await(what string, done func() bool) {
	s.Helper()
	for end := time.Now().Add(patience); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(end) {
			s.Fatalf("gave up waiting for %s:\n%s", what, s.log.log())
		}
	}
}

func (s *service) awaitPage(path, want string) {
	s.Helper()
	s.await(path+" to say "+want, func() bool {
		request, _ := http.NewRequestWithContext(s.Context(), http.MethodGet, "http://"+s.address+path, nil)
		answer, err := http.DefaultClient.Do(request)
		if err != nil {
			return false
		}
		defer answer.Body.Close()
		body, _ := io.ReadAll(answer.Body) // a short body lacks what is wanted
		return answer.StatusCode == http.StatusOK && strings.Contains(string(body), want+"\n")
	})
}

// terminate sends SIGTERM, and calls meanwhile once the service has heard it.
func (s *service) terminate(meanwhile func()) {
	s.Helper()
	must(s.T, s.cmd.Process.Signal(syscall.SIGTERM))
	s.await("the stop", func() bool { return strings.Contains(s.log.log(), "stopping") })
	meanwhile()
	if err := s.cmd.Wait(); err != nil {
		s.Fatalf("%v:\n%s", err, s.log.log())
	}
}

// A moodyHook answers 503 while it is down, and holds its answers while slow is locked.
type moodyHook struct {
	webHook
	down    atomic.Bool
	slow    sync.RWMutex
	reached atomic.Int64
}

func newMoodyHook(t *testing.T) *moodyHook {
	hook := &moodyHook{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if hook.down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		body, _ := io.ReadAll(r.Body) // a short body fails the comparison
		hook.reached.Add(1)
		hook.slow.RLock()
		defer hook.slow.RUnlock()
		hook.mu.Lock()
		defer hook.mu.Unlock()
		hook.bodies = append(hook.bodies, string(body))
	}))
	t.Cleanup(server.Close)
	hook.url = server.URL
	return hook
}

func TestAServiceOutlastsAnOutageAndStopsInMidCall(t *testing.T) {
	binary := buildAsDockerfile(t)
	steady, steadyHook := newQueue(t, "steady.fifo"), newMoodyHook(t)
	moody, hook := newQueue(t, "moody"), newMoodyHook(t)
	routes := fmt.Sprintf(`{"routes": [{"queue": %q, "target": %q}, {"queue": %q, "target": %q}]}`, steady.url, steadyHook.url, moody.url, hook.url)
	bodies := orders(75)

	hook.down.Store(true)
	moody.send(0, bodies[:50]...)
	s := startService(t, nil, binary, "serve", "--config", routes)
	s.awaitPage("/metrics", `poller_target_health{queue="moody",route="moody",state="down"} 1`)
	steady.send(5, bodies...)
	s.awaitPage("/metrics", `poller_messages_total{outcome="succeeded",queue="steady.fifo",route="steady.fifo"} 75`)
	s.awaitPage("/healthz", "ok")

	hook.down.Store(false)
	recovered := time.Now()
	s.awaitPage("/metrics", `poller_messages_total{outcome="succeeded",queue="moody",route="moody"} 50`)
	t.Logf("drained %v after the outage", time.Since(recovered))

	hook.slow.Lock()
	finishCalls := sync.OnceFunc(hook.slow.Unlock)
	defer finishCalls()
	moody.send(0, bodies[50:]...)
	s.await("ten calls", func() bool { return hook.reached.Load() == 60 })
	s.terminate(func() {
		time.Sleep(time.Second) // long enough to cut them, if it were going to
		finishCalls()
	})
	steady.wantDepth(0)
	moody.wantDepth(15)

	// A repeat of any call would show in what the next process delivers.
	mustRun(t, command(t.Context(), scratch, binary, "run", "--config", routes))
	wantInGroupOrder(t, steadyHook.take(), 75, 5)
	wantInGroupOrder(t, hook.take(), 75, 0)
	moody.wantDepth(0)
}

func TestOneLineServesAUsersOwnHandler(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "service")
	mustRun(t, command(t.Context(), clone, "go", "build", "-trimpath", "-o", binary, "./integration/testdata/service"), "CGO_ENABLED=0")
	q := newQueue(t, "own")
	s := startService(t, []string{"POLLER_QUEUE=own", "POLLER_GRACE_PERIOD=2s"}, binary)
	q.send(0, orders(25)...)
	s.await("25 messages", func() bool { return strings.Count(s.log.log(), "handled {") == 25 })
	s.terminate(func() {})
	q.wantDepth(0)
}
