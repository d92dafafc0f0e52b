package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/poller/poller"
)

// A fleet stands in for Lambda's asynchronous Invoke. It gives each event an
// emulator of its own, since one crashes on a second invocation at once.
type fleet struct {
	ctx         context.Context
	emulators   []*process
	free        chan string // addresses
	running     errgroup.Group
	invocations atomic.Int32
}

func newFleet(ctx context.Context) *fleet {
	return &fleet{ctx: ctx, free: make(chan string, fleetSize)}
}

// add starts an emulator, and waits until it listens.
func (f *fleet) add(bootstrap string, env []string) error {
	addresses, err := freeAddresses(f.ctx, 2)
	if err != nil {
		return err
	}
	p, err := start(f.ctx, command{[]string{
		emulator, "--runtime-interface-emulator-address", addresses[0], "--runtime-api-address", addresses[1], bootstrap,
	}, env})
	if err != nil {
		return err
	}
	f.emulators = append(f.emulators, p)
	for time.Since(p.started) < patience {
		if conn, err := new(net.Dialer).DialContext(f.ctx, "tcp", addresses[0]); err == nil {
			f.free <- addresses[0]
			return conn.Close()
		}
		select {
		case <-p.exited:
			return p.failure("exited")
		case <-time.After(10 * time.Millisecond):
		}
	}
	return p.failure("does not listen")
}

// stop lets each emulator end its function.
func (f *fleet) stop() {
	for _, p := range f.emulators {
		_ = p.cmd.Process.Signal(syscall.SIGTERM) // fails only if it has exited
	}
	for _, p := range f.emulators {
		select {
		case <-p.exited:
		case <-time.After(3 * time.Second):
			p.kill()
		}
	}
}

func (f *fleet) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	event, err := io.ReadAll(r.Body)
	switch {
	case err != nil, r.Header.Get("X-Amz-Invocation-Type") != "Event":
		w.WriteHeader(http.StatusBadRequest)
	case f.invoke(event):
		w.WriteHeader(http.StatusAccepted)
	default:
		w.WriteHeader(http.StatusTooManyRequests)
	}
}

// invoke starts an invocation, if an emulator is free.
func (f *fleet) invoke(event []byte) bool {
	select {
	case address := <-f.free:
		f.invocations.Add(1)
		f.running.Go(func() error {
			defer func() { f.free <- address }()
			return f.post(address, event)
		})
		return true
	default:
		return false
	}
}

func (f *fleet) post(address string, event []byte) error {
	url := "http://" + address + "/2015-03-31/functions/function/invocations"
	req, err := http.NewRequestWithContext(f.ctx, http.MethodPost, url, bytes.NewReader(event))
	if err != nil {
		return err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	if err != nil {
		return err
	}
	// The emulator answers 200 for a timeout or an error too.
	var report poller.Report
	if json.Unmarshal(answer, &report) != nil || len(report.Routes) == 0 {
		return fmt.Errorf("an invocation failed: %s", answer)
	}
	return nil
}

func freeAddresses(ctx context.Context, n int) (addresses []string, err error) {
	for range n {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close() // held until the end, so that the ports differ
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses, nil
}
