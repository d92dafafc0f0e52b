// Package sim searches for broken promises. Its tests draw a scenario from a
// seed, play it through the public API in virtual time, and hold the history
// that results to the promises in docs/contributors/guarantees.md.
//
//	go test ./internal/harness/sim                                # 500 histories
//	go test ./internal/harness/sim -histories 10000 -seed 501     # others
//
// A seed fixes the scenario but not the order in which goroutines run at one
// instant, so a failure may need -count to show again.
package sim
