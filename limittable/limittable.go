// Package limittable keeps shared rate limits in a DynamoDB table, so that a
// limit holds over every process that names the table.
//
// Importing the package makes POLLER_LIMIT_TABLE work under [poller.Start],
// [poller.Serve] and [poller.ConfigFromEnv]:
//
//	import _ "github.com/poller/poller/limittable"
//
// The table's partition key is the string id, and it has no sort key. The
// process needs dynamodb:GetItem and dynamodb:UpdateItem on it.
package limittable

import (
	"context"
	"errors"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/sdkfix"
	"github.com/poller/poller/internal/share"
)

func init() {
	share.NewStore = func(cfg aws.Config) share.Store { return New(dynamodb.NewFromConfig(cfg)) }
}

// A Client is the part of [dynamodb.Client] that the store uses.
type Client interface {
	GetItem(context.Context, *dynamodb.GetItemInput, ...func(*dynamodb.Options)) (*dynamodb.GetItemOutput, error)
	UpdateItem(context.Context, *dynamodb.UpdateItemInput, ...func(*dynamodb.Options)) (*dynamodb.UpdateItemOutput, error)
}

// New returns a store for [poller.Config.LimitStore]. A table that is given by
// name is in the client's region, and one given by ARN in the ARN's.
func New(client Client) poller.LimitStore { return store{client} }

type store struct{ client Client }

func (s store) Read(ctx context.Context, table, limit string) (map[string]string, error) {
	out, err := s.client.GetItem(ctx, &dynamodb.GetItemInput{TableName: &table, Key: keyOf(limit), ConsistentRead: new(true)}, callOptions(table))
	if err != nil {
		return nil, callError("dynamodb:GetItem", table, err)
	}
	if !hasKnownVersion(out.Item) {
		return nil, versionError(table, limit)
	}
	return entriesOf(out.Item), nil
}

func (s store) Write(ctx context.Context, table, limit, process, entry string, stale map[string]string) (map[string]string, error) {
	out, err := s.client.UpdateItem(ctx, updateOf(table, limit, process, entry, stale), callOptions(table))
	_, conditionFailed := errors.AsType[*types.ConditionalCheckFailedException](err)
	switch {
	case err == nil:
		return entriesOf(out.Attributes), nil
	case !conditionFailed:
		return nil, callError("dynamodb:UpdateItem", table, err)
	case len(stale) > 0:
		// One of them has changed, or else the version has: a write without them tells which.
		return s.Write(ctx, table, limit, process, entry, nil)
	}
	return nil, versionError(table, limit)
}

// callOptions turns the SDK's retries off, since the poller makes its own.
func callOptions(table string) func(*dynamodb.Options) {
	return func(o *dynamodb.Options) {
		o.Retryer, o.RetryMaxAttempts = sdkfix.ClockRetryer{}, 0
		o.HTTPClient = sdkfix.PlainBody(o.HTTPClient)
		if parsed, err := arn.Parse(table); err == nil {
			o.Region = parsed.Region
		}
	}
}
