// Package wrongclock stands in for an AWS whose time is not this machine's.
package wrongclock

import (
	"io"
	"net/http"
	"time"
)

// Handler refuses, as AWS does, a request that was signed more than five
// minutes from its own time, which is ahead of the local one by the given span.
func Handler(ahead time.Duration, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		now := time.Now().Add(ahead).UTC()
		w.Header().Set("Date", now.Format(http.TimeFormat))
		signed, _ := time.Parse("20060102T150405Z", r.Header.Get("X-Amz-Date"))
		if now.Sub(signed).Abs() <= 5*time.Minute {
			next.ServeHTTP(w, r)
			return
		}
		body := `{"__type":"InvalidSignatureException","message":"Signature expired"}`
		if protocol := r.Header.Get("Smithy-Protocol"); protocol != "" {
			w.Header().Set("Smithy-Protocol", protocol)
			body = "\xa1\x66__type\x78\x19InvalidSignatureException" // the same in CBOR
		} else if r.Method == http.MethodGet {
			body = `<Error><Code>RequestTimeTooSkewed</Code></Error>` // S3's
		}
		w.WriteHeader(http.StatusForbidden)
		_, _ = io.WriteString(w, body)
	})
}
