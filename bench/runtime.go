package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync/atomic"
	"time"
)

// A runtimeAPI is the least of Lambda's that serves one invocation. Unlike the
// emulator it leaves starting the function to its caller, who can so measure it.
type runtimeAPI struct {
	*httptest.Server
	invoked  atomic.Bool
	answered chan struct{}
	// Read these only once it is answered.
	failed bool
	answer []byte
}

func newRuntimeAPI() *runtimeAPI {
	a := &runtimeAPI{answered: make(chan struct{})}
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

func (a *runtimeAPI) next(w http.ResponseWriter, r *http.Request) {
	if a.invoked.Swap(true) {
		<-r.Context().Done()
		return
	}
	w.Header().Set("Lambda-Runtime-Aws-Request-Id", "1")
	w.Header().Set("Lambda-Runtime-Deadline-Ms", strconv.FormatInt(time.Now().Add(patience-time.Second).UnixMilli(), 10))
	w.Header().Set("Lambda-Runtime-Invoked-Function-Arn", "arn:aws:lambda:us-east-1:123456789012:function:bench")
	_, _ = io.WriteString(w, "{}") // fails only if the function has gone
}

func (a *runtimeAPI) finish(w http.ResponseWriter, r *http.Request) {
	answer, err := io.ReadAll(r.Body)
	a.answer, a.failed = answer, err != nil || r.PathValue("outcome") != "response"
	close(a.answered)
	w.WriteHeader(http.StatusAccepted)
}
