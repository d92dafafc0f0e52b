package s3payload_test

import (
	"os/exec"
	"strings"
	"testing"
)

func TestOnlyThisPackageBringsInTheS3Client(t *testing.T) {
	for dir, want := range map[string]bool{".": true, "..": false, "../target": false} {
		out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", dir).Output()
		if got := strings.Contains(string(out), "aws-sdk-go-v2/service/s3\n"); err != nil || got != want {
			t.Errorf("%s: imports S3 is %v (%v)", dir, got, err)
		}
	}
}
