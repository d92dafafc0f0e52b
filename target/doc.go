// Package target has ready handlers for a [poller.Route]. They deliver messages
// to an HTTP endpoint, a Lambda function, another queue, or a writer.
//
// A constructor checks its config and makes no request. Every target is safe
// for concurrent use, and its errors hold no body, header value or secret.
package target
