//go:build integration

package integration

import (
	"strings"
	"testing"
)

func TestOtherServersPassTheConformanceSuite(t *testing.T) {
	address := freeAddress()
	elasticMQ, err := startSQS("elasticmq", address)
	must(t, err)
	defer elasticMQ.stop()

	for backend, endpoint := range map[string]string{"localstack": localStack, "elasticmq": "http://" + address} {
		t.Run(backend, func(t *testing.T) {
			suite := command(t.Context(), clone, "go", "test", "-trimpath", "-count=1", "-v", "./internal/harness/conformance")
			out := mustRun(t, suite, "CGO_ENABLED=0", "CONFORMANCE_BACKEND="+backend, "CONFORMANCE_ENDPOINT="+endpoint)
			passed := strings.Count(out, "--- PASS: TestConformance/")
			if passed == 0 {
				t.Errorf("the suite checked nothing:\n%s", out)
			}
			t.Logf("%d behaviours", passed)
		})
	}
}
