// Package pollertest is a strict in-memory SQS and CloudWatch sink for tests.
// It refuses what AWS refuses, and can add latency and faults.
//
// A [Server] has the method signatures of the SDK's clients, so it stands in
// for them in process, inside [testing/synctest] too. It is also an
// [net/http.Handler] that real SDK clients can call. It checks no credentials.
//
// Where AWS may do one of two things, the server does the less forgiving one:
// a superseded receipt handle on a standard queue reports success and deletes
// nothing. Standard queues deliver oldest first, which AWS does not promise:
// set [QueueConfig.Shuffle] to test without that order.
package pollertest

import (
	"sync"
	"time"
)

const (
	region  = "us-east-1"
	account = "123456789012"
)

// Config configures a [Server]. The zero value answers at once and never fails.
type Config struct {
	// Latency is added to every request: half before it takes effect, half after.
	Latency time.Duration

	// SleepThroughUnlock keeps waiting long polls asleep when a delete unlocks a
	// FIFO group. AWS does not promise to wake them.
	SleepThroughUnlock bool

	// Intercept sees each request before it takes effect and says how it fails.
	// It runs on the request's goroutine, so concurrently with other requests,
	// and may use the server.
	Intercept func(Call) Fault

	// Observe sees each request, with its result, at the moment it took effect
	// or was refused. It runs under the server's lock, which gives all calls one
	// order: it must not block, or use the server or its queues.
	Observe func(Call)
}

// Server holds queues and published metrics. It is safe for concurrent use,
// and runs no goroutine between requests, so there is nothing to close.
//
// Its SDK methods ignore their options, and unlike the SDK's they never retry.
type Server struct {
	config Config

	mu            sync.Mutex // guards the rest, and every queue
	now           time.Time  // when mu was taken, so that a request happens at one instant
	serial        uint64     // numbers queues and messages
	queues        map[string]*Queue
	touched       []*Queue // whose long polls unlock must attend to
	counts        map[string]int
	canceledPolls int
	metrics       []Metric
}

// New returns a server with no queues.
func New(config Config) *Server {
	return &Server{config: config, queues: map[string]*Queue{}, counts: map[string]int{}}
}

// Count returns how many requests named the action, such as
// "DeleteMessageBatch". Refused ones count too.
func (s *Server) Count(action string) int {
	s.lock()
	defer s.unlock()
	return s.counts[action]
}

// CanceledPolls returns how many receives their caller gave up on, leaving out
// those that a [Fault] delayed or hung. On AWS a canceled receive can still
// take messages, which then stay hidden until their visibility timeout.
func (s *Server) CanceledPolls() int {
	s.lock()
	defer s.unlock()
	return s.canceledPolls
}

func (s *Server) lock() {
	s.mu.Lock()
	s.now = time.Now()
}

// unlock first hands whatever became receivable to the waiting polls.
func (s *Server) unlock() {
	defer s.mu.Unlock()
	for len(s.touched) > 0 { // serving a poll can touch a dead-letter queue
		last := len(s.touched) - 1
		q := s.touched[last]
		s.touched = s.touched[:last]
		q.servePolls()
		q.setAlarm()
	}
}

func (s *Server) nextSerial() uint64 {
	s.serial++
	return s.serial
}
