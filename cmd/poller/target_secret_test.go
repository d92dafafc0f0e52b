package main

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
)

func TestServeOutlastsAnOutageOfSecretsManagerAtItsStartButNoMistake(t *testing.T) {
	const arn = "arn:aws:secretsmanager:us-east-1:123456789012:secret:hooks-AbCdEf"
	t.Setenv("AWS_MAX_ATTEMPTS", "1")
	for _, c := range []struct {
		status   int
		code     string
		exitCode int
	}{
		{500, "InternalServiceError", 0},
		{400, "ThrottlingException", 0},
		{429, "Busy", 0},
		{400, "ResourceNotFoundException", exitFailure},
		{400, "AccessDeniedException", exitFailure},
	} {
		for _, flags := range []string{"--target HOOK --http-headers A:{secret:v} --http-secret " + arn, "--key {body.k} --http-endpoints " + arn} {
			_, queue := serveSQS(t, 0)
			queue.Send(`{"k": "acme"}`)
			ctx, stop := context.WithCancel(t.Context())
			hook := serveHook(t, func(http.ResponseWriter, *http.Request) { stop() })
			var reads atomic.Int32
			t.Setenv("AWS_ENDPOINT_URL_SECRETS_MANAGER", serveHook(t, func(w http.ResponseWriter, _ *http.Request) {
				if reads.Add(1) == 1 {
					http.Error(w, `{"__type": "`+c.code+`"}`, c.status)
					return
				}
				secret := `{"v": 1}`
				if strings.Contains(flags, "endpoints") {
					secret = "endpoints: {acme: {target: '" + hook + "'}}"
				}
				fmt.Fprintf(w, `{"SecretString": %q}`, secret)
			}))
			var log output
			args := strings.Fields("serve --queue orders --concurrency 1 --wait-time 1s " + strings.Replace(flags, "HOOK", hook, 1))
			code := terminal{func(string) string { return "" }, &log, &log}.main(ctx, args)
			if delivered := queue.Len() == 0; code != c.exitCode || delivered != (code == 0) {
				t.Errorf("%s with %s: exit code %d, delivered %t\n%s", c.code, flags, code, delivered, &log)
			}
		}
	}
}
