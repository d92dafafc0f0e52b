// Package killtest kills the real binary while it drains FIFO groups, and checks
// that nothing is lost or reordered.
//
//	go test -tags integration ./internal/harness/killtest
package killtest
