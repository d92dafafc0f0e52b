// Package conformance is one suite of SQS behaviour, and has only tests. It
// runs against pollertest, or against the server that CONFORMANCE_BACKEND and
// CONFORMANCE_ENDPOINT name. See docs/contributors/conformance.md.
package conformance
