// Package poller drains SQS queues from a scheduled Lambda function, or from any
// other program.
//
// A run is a series of overlapping cycles. Each cycle is one receive, the
// handling of its messages, and one batch delete, so ten messages cost two
// requests. FIFO groups run side by side, each in order, and a run settles all
// that it holds before its context's deadline.
//
// A whole function, configured by POLLER_* environment variables, is:
//
//	func main() { poller.Start(ship) }
//
// In a container, call [Serve] in its place. For several queues, or to supply the
// clients, use [New]. Package target has ready handlers, package s3payload reads
// large bodies from S3, and package pollertest is an in-memory SQS for your tests.
//
// Delivery is at least once: a handler must tolerate a repeat.
package poller
