package limittable_test

import (
	"os/exec"
	"strings"
	"testing"
)

func TestOnlyThisPackageBringsInTheDynamoDBClient(t *testing.T) {
	for dir, want := range map[string]bool{".": true, "..": false, "../target": false, "../pollertest": false, "../s3payload": false} {
		out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", dir).Output()
		if got := strings.Contains(string(out), "aws-sdk-go-v2/service/dynamodb\n"); err != nil || got != want {
			t.Errorf("%s: imports DynamoDB is %v (%v)", dir, got, err)
		}
	}
}
