//go:build integration

package killtest

import (
	"context"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/poller/poller/pollertest"
)

var seed = flag.Uint64("seed", 1, "picks the moments of the kills, and the calls that fail")

const (
	kills            = 50
	groups, perGroup = 60, 50
	// longestLife is in steps. A message takes two, so the backlog outlasts the kills.
	longestLife = 100
	failOneIn   = 50
	// patience bounds the whole test. It is not a measure of speed.
	patience = 5 * time.Minute
)

func TestKilledBinaryLosesAndReordersNothing(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	binary := filepath.Join(t.TempDir(), "poller")
	if out, err := exec.CommandContext(ctx, "go", "build", "-o", binary, "../../../cmd/poller").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}

	random := rand.New(rand.NewPCG(*seed, 0))
	fuse := &fuse{landed: map[string]int{}}
	target := newTarget(t, fuse, random)
	queue, endpoint, emptied := newQueue(t, fuse)
	env := []string{
		"AWS_ENDPOINT_URL=" + endpoint, "AWS_REGION=us-east-1", "AWS_EC2_METADATA_DISABLED=true",
		"AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test",
		"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
		"POLLER_QUEUE=" + queue.Name(), "POLLER_TARGET=" + target.url,
		"POLLER_RETRY_DELAY=1s", "POLLER_IDLE_TIMEOUT=1h",
	}
	start := func() (*exec.Cmd, *strings.Builder) {
		cmd, log := exec.CommandContext(ctx, binary, "run"), &strings.Builder{}
		cmd.Env, cmd.Stderr = env, log
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		return cmd, log
	}

	for n := range kills {
		cmd, log := start()
		fuse.light(cmd.Process, 1+random.IntN(longestLife))
		err := cmd.Wait()
		if status, _ := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signal() != syscall.SIGKILL || ctx.Err() != nil || queue.Len() == 0 {
			t.Fatalf("process %d was not killed at work: %v, with %d messages left\n%s", n, err, queue.Len(), log)
		}
	}
	cmd, log := start()
	select {
	case <-emptied:
	case <-ctx.Done():
	}
	_ = cmd.Process.Signal(syscall.SIGTERM)
	_ = cmd.Wait() // its status only repeats the signal
	if left := queue.Len(); left > 0 {
		t.Fatalf("%d messages are left\n%s", left, log)
	}
	repeats := target.checkAllSucceeded()
	t.Logf("seed %d: %d messages, %d repeats; kills landed %v", *seed, groups*perGroup, repeats, fuse.landed)
}

// A fuse kills a process after so many steps. A step is the start or the end of
// a request to SQS or to the target; the process's other goroutines are then
// wherever they happen to be.
type fuse struct {
	mu      sync.Mutex
	process *os.Process
	left    int
	landed  map[string]int
}

func (f *fuse) light(process *os.Process, steps int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.process, f.left = process, steps
}

func (f *fuse) step(name string) (killed bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.left--; f.left != 0 {
		return false
	}
	f.landed[name]++
	return f.process.Kill() == nil
}

// A place is a message's group and its position there. It is the message's body too.
type place struct{ group, position int }

const placeFormat = "%d %d"

// newQueue returns a full queue, its server's URL, and a channel that is closed
// by its last delete.
func newQueue(t *testing.T, fuse *fuse) (_ *pollertest.Queue, url string, emptied chan struct{}) {
	left, emptied := groups*perGroup, make(chan struct{})
	server := pollertest.New(pollertest.Config{
		Latency: 2 * time.Millisecond,
		Intercept: func(call pollertest.Call) pollertest.Fault {
			if fuse.step("before " + call.Action) {
				return pollertest.Fault{Status: http.StatusInternalServerError} // as if it had not been sent
			}
			return pollertest.Fault{}
		},
		Observe: func(call pollertest.Call) {
			fuse.step("after " + call.Action)
			for _, e := range call.Entries {
				if e.Applied && strings.HasPrefix(call.Action, "Delete") {
					if left--; left == 0 {
						close(emptied)
					}
				}
			}
		},
	})
	queue := server.AddQueue(pollertest.QueueConfig{Name: "orders.fifo", VisibilityTimeout: 2 * time.Second})
	for position := range perGroup {
		for group := range groups {
			queue.SendGroup(fmt.Sprint("g", group), fmt.Sprintf(placeFormat, group, position))
		}
	}
	listener := httptest.NewServer(server)
	t.Cleanup(listener.Close)
	return queue, listener.URL, emptied
}

// A target checks the order of what it gets, and fails a few first attempts.
type target struct {
	t    *testing.T
	fuse *fuse
	url  string

	mu        sync.Mutex
	failsOnce map[place]bool
	successes map[place]int
}

func newTarget(t *testing.T, fuse *fuse, random *rand.Rand) *target {
	tg := &target{t: t, fuse: fuse, failsOnce: map[place]bool{}, successes: map[place]int{}}
	for range groups * perGroup / failOneIn {
		tg.failsOnce[place{random.IntN(groups), random.IntN(perGroup)}] = true
	}
	listener := httptest.NewServer(tg)
	t.Cleanup(listener.Close)
	tg.url = listener.URL
	return tg
}

func (tg *target) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // its sender was killed
	}
	var p place
	if _, err := fmt.Sscanf(string(body), placeFormat, &p.group, &p.position); err != nil {
		tg.t.Errorf("the target got %q: %v", body, err)
		return
	}
	tg.mu.Lock()
	defer tg.mu.Unlock()
	if p.position > 0 && tg.successes[place{p.group, p.position - 1}] == 0 {
		tg.t.Errorf("%+v started before its predecessor had succeeded", p)
	}
	if tg.fuse.step("before the work") || tg.failsOnce[p] {
		delete(tg.failsOnce, p)
		w.WriteHeader(http.StatusInternalServerError)
		return
	}
	tg.successes[p]++
	tg.fuse.step("after the work")
}

func (tg *target) checkAllSucceeded() (repeats int) {
	tg.mu.Lock()
	defer tg.mu.Unlock()
	for group := range groups {
		for position := range perGroup {
			n := tg.successes[place{group, position}]
			if n == 0 {
				tg.t.Errorf("%+v was lost", place{group, position})
			}
			repeats += max(n-1, 0)
		}
	}
	return repeats
}
