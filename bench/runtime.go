package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"time"
)

// The function and its schedule, as the template has them by default.
const (
	functionMB       = 256
	functionTimeout  = 55 * time.Second
	scheduleInterval = time.Minute
)

// A runtimeAPI is the least of Lambda's that serves invocations, one at a time.
// Unlike the emulator it leaves starting the function to its caller, who can so
// measure it.
type runtimeAPI struct {
	*httptest.Server
	timeouts chan time.Duration // of the invocation that is due
	answered chan struct{}
	// Read these only once an invocation is answered.
	began  time.Time
	took   time.Duration
	failed bool
	answer []byte
}

func newRuntimeAPI() *runtimeAPI {
	a := &runtimeAPI{timeouts: make(chan time.Duration, 1), answered: make(chan struct{}, 1)}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /2018-06-01/runtime/invocation/next", a.next)
	mux.HandleFunc("POST /2018-06-01/runtime/invocation/{id}/{outcome}", a.finish)
	a.Server = httptest.NewServer(mux)
	return a
}

func (a *runtimeAPI) env(memoryMB int) []string {
	return []string{
		"AWS_LAMBDA_RUNTIME_API=" + a.Listener.Addr().String(),
		"AWS_LAMBDA_FUNCTION_NAME=bench", "AWS_LAMBDA_FUNCTION_MEMORY_SIZE=" + strconv.Itoa(memoryMB),
	}
}

// invoke queues an invocation. The one before must have been answered.
func (a *runtimeAPI) invoke(timeout time.Duration) { a.timeouts <- timeout }

func (a *runtimeAPI) next(w http.ResponseWriter, r *http.Request) {
	var timeout time.Duration
	select {
	case timeout = <-a.timeouts:
		a.began = time.Now()
	case <-r.Context().Done():
		return
	}
	w.Header().Set("Lambda-Runtime-Aws-Request-Id", "1")
	w.Header().Set("Lambda-Runtime-Deadline-Ms", strconv.FormatInt(a.began.Add(timeout).UnixMilli(), 10))
	w.Header().Set("Lambda-Runtime-Invoked-Function-Arn", "arn:aws:lambda:us-east-1:123456789012:function:bench")
	_, _ = io.WriteString(w, "{}") // fails only if the function has gone
}

func (a *runtimeAPI) finish(w http.ResponseWriter, r *http.Request) {
	answer, err := io.ReadAll(r.Body)
	a.answer, a.failed = answer, err != nil || r.PathValue("outcome") != "response"
	a.took = time.Since(a.began)
	a.answered <- struct{}{}
	w.WriteHeader(http.StatusAccepted)
}
