// Package apitest runs the real binary, on the recipes in docs/apis.md, against
// mocks of their APIs. It takes real time.
//
//	go test -tags integration ./internal/harness/apitest
package apitest
