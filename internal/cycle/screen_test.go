package cycle

import (
	"context"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

func TestMessagesThatTheFilterHadNoTimeForAreLeftAlone(t *testing.T) {
	ctx, end := context.WithCancel(t.Context())
	cfg := &Config{Matches: func(ctx context.Context, _ string, _ *types.Message) (bool, error) {
		defer end()
		return false, ctx.Err()
	}}
	got, err := sortOut(ctx, cfg, "", []types.Message{{MessageId: new("quick")}, {MessageId: new("slow")}})
	if err == nil || !strings.Contains(err.Error(), "judged message slow") || len(got.raws)+len(got.unmatched) > 0 {
		t.Errorf("got %+v and the error %v", got, err)
	}
}
