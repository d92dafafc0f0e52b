//go:build integration

package killtest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/poller/poller/pollertest"
)

const (
	redriveKills = 10
	// longestRedrive is in steps, two for a request. The dead letters outlast the kills.
	longestRedrive = 240
)

func TestKilledRedriveLosesNothing(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "poller")
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", binary, "../../../cmd/poller").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, suffix := range []string{"", ".fifo"} {
		t.Run("dead"+suffix, func(t *testing.T) {
			t.Parallel()
			killRedrives(t, binary, suffix)
		})
	}
}

func killRedrives(t *testing.T, binary, suffix string) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	fuse := &fuse{landed: map[string]int{}}
	server := pollertest.New(pollertest.Config{
		Latency: 2 * time.Millisecond,
		Intercept: func(call pollertest.Call) pollertest.Fault {
			if fuse.step("before " + call.Action) {
				return pollertest.Fault{Status: http.StatusInternalServerError} // as if it had not been sent
			}
			return pollertest.Fault{}
		},
		Observe: func(call pollertest.Call) { fuse.step("after " + call.Action) },
	})
	web := httptest.NewServer(server)
	defer web.Close()
	dead := server.AddQueue(pollertest.QueueConfig{Name: "dead" + suffix})
	orders := server.AddQueue(pollertest.QueueConfig{Name: "orders" + suffix, DeadLetter: dead, MaxReceiveCount: 5})
	for position := range perGroup {
		for group := range groups {
			dead.SendGroup(fmt.Sprint("g", group), fmt.Sprintf(placeFormat, group, position))
		}
	}
	redrive := func(steps int) (*exec.Cmd, string) {
		cmd, log := exec.CommandContext(ctx, binary, "redrive", "--queue", dead.Name(), "--visibility-timeout", "2s"), &strings.Builder{}
		cmd.Stdout, cmd.Stderr, cmd.Env = log, log, []string{
			"AWS_ENDPOINT_URL=" + web.URL, "AWS_REGION=us-east-1", "AWS_EC2_METADATA_DISABLED=true",
			"AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test",
			"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
		}
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		fuse.light(cmd.Process, steps)
		_ = cmd.Wait() // the caller reads its state
		return cmd, log.String()
	}

	const lookups, never = 10, -1 // steps
	random := rand.New(rand.NewPCG(*seed, 0))
	for n := range redriveKills {
		cmd, log := redrive(lookups + 1 + random.IntN(longestRedrive))
		if status, _ := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signal() != syscall.SIGKILL || ctx.Err() != nil || dead.Len() == 0 {
			t.Fatalf("process %d was not killed at work: %v, with %d messages left\n%s", n, cmd.ProcessState, dead.Len(), log)
		}
	}
	if cmd, log := redrive(never); !cmd.ProcessState.Success() || dead.Len() > 0 {
		t.Fatalf("%v, with %d messages left\n%s", cmd.ProcessState, dead.Len(), log)
	}

	arrived := make([][]int, groups)
	for _, m := range orders.Messages() {
		var p place
		if _, err := fmt.Sscanf(m.Body, placeFormat, &p.group, &p.position); err != nil {
			t.Fatal(err)
		}
		arrived[p.group] = append(arrived[p.group], p.position)
	}
	for group, positions := range arrived {
		if distinct := slices.Compact(slices.Sorted(slices.Values(positions))); len(distinct) != perGroup {
			t.Errorf("group %d lost messages: %v", group, positions)
		} else if suffix != "" && !slices.Equal(positions, distinct) {
			t.Errorf("group %d has repeats, or is out of order: %v", group, positions)
		}
	}
	t.Logf("seed %d: %d messages, %d repeats; kills landed %v", *seed, groups*perGroup, orders.Len()-groups*perGroup, fuse.landed)
}
