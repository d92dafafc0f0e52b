//go:build integration

package integration

import (
	"context"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/poller/poller"
	"github.com/poller/poller/limittable"
)

// A dynamoDB is moto's, with an empty table called limits.
type dynamoDB struct {
	t      *testing.T
	client *dynamodb.Client
	env    string // points a process at it
}

func startDynamoDB(t *testing.T) dynamoDB {
	t.Helper()
	address := freeAddress()
	host, port, _ := net.SplitHostPort(address)
	moto, err := startServer(address, scratch, nil, filepath.Join(tools, "bin/moto_server"), "-H", host, "-p", port)
	must(t, err)
	t.Cleanup(moto.stop)

	// DynamoDB applies an item's updates one at a time. moto's threads take no lock.
	var turn sync.Mutex
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		turn.Lock()
		defer turn.Unlock()
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)

	cfg := awsConfig()
	cfg.BaseEndpoint = &front.URL
	db := dynamoDB{t, dynamodb.NewFromConfig(cfg), "AWS_ENDPOINT_URL_DYNAMODB=" + front.URL}
	db.createTable("limits", "id", types.ScalarAttributeTypeS)
	return db
}

func (db dynamoDB) createTable(name, key string, keyType types.ScalarAttributeType) (arn string) {
	db.t.Helper()
	out, err := db.client.CreateTable(db.t.Context(), &dynamodb.CreateTableInput{
		TableName: &name, BillingMode: types.BillingModePayPerRequest,
		AttributeDefinitions: []types.AttributeDefinition{{AttributeName: &key, AttributeType: keyType}},
		KeySchema:            []types.KeySchemaElement{{AttributeName: &key, KeyType: types.KeyTypeHash}},
	})
	must(db.t, err)
	return *out.TableDescription.TableArn
}

type entries = map[string]string

func TestTheLimitTableKeepsEachProcessesEntry(t *testing.T) {
	db := startDynamoDB(t)
	store := limittable.New(db.client)
	arn := db.createTable("by-arn", "id", types.ScalarAttributeTypeS)
	for _, table := range []string{"limits", arn} {
		for _, step := range []struct {
			what, process, entry string
			stale, want          entries
		}{
			{"a blank entry in a new item", "A", "", nil, nil},
			{"the first entry", "A", "a1", nil, entries{"A": "a1"}},
			{"another process", "B", "b1", nil, entries{"A": "a1", "B": "b1"}},
			{"a process named as an attribute", "version", "v1", nil, entries{"A": "a1", "B": "b1", "version": "v1"}},
			{"a renewal", "B", "b2", nil, entries{"A": "a1", "B": "b2", "version": "v1"}},
			{"one stale entry has changed", "A", "a2", entries{"B": "b1", "version": "v1"}, entries{"A": "a2", "B": "b2", "version": "v1"}},
			{"one stale entry is gone", "A", "a3", entries{"C": "c1", "version": "v1"}, entries{"A": "a3", "B": "b2"}},
			{"the last one leaves", "A", "", entries{"A": "a3", "B": "b2"}, nil},
		} {
			written, err := store.Write(t.Context(), table, "shop", step.process, step.entry, step.stale)
			must(t, err)
			read, err := store.Read(t.Context(), table, "shop")
			must(t, err)
			other, err := store.Read(t.Context(), table, "another limit")
			must(t, err)
			if !maps.Equal(written, step.want) || !maps.Equal(read, step.want) || len(other) > 0 {
				t.Fatalf("%s, %s: wrote %v and read %v, want %v; another limit has %v", table, step.what, written, read, step.want, other)
			}
		}
	}
}

func TestMistakesInTheLimitTableArePermanent(t *testing.T) {
	db := startDynamoDB(t)
	db.createTable("other-key", "pk", types.ScalarAttributeTypeS)
	db.createTable("number-key", "id", types.ScalarAttributeTypeN)
	id := &types.AttributeValueMemberS{Value: "shop"}
	_, err := db.client.PutItem(t.Context(), &dynamodb.PutItemInput{TableName: new("limits"), Item: map[string]types.AttributeValue{
		"id": id, "version": &types.AttributeValueMemberN{Value: "2"}, "p:B": &types.AttributeValueMemberS{Value: "b1"},
	}})
	must(t, err)

	store := limittable.New(db.client)
	for table, cure := range map[string]string{"missing": "create it", "other-key": "partition key", "number-key": "partition key", "limits": "upgrade"} {
		_, read := store.Read(t.Context(), table, "shop")
		_, write := store.Write(t.Context(), table, "shop", "A", "a1", entries{"B": "b1"})
		errs := map[string]error{"read": read, "write": write}
		if table == "number-key" {
			delete(errs, "read") // moto checks a key's type only in a write
		}
		for call, err := range errs {
			if text := fmt.Sprint(err); !poller.IsPermanent(err) || !strings.Contains(text, "table "+table) || !strings.Contains(text, cure) {
				t.Errorf("a %s of %s: got %v, want a permanent error that says %q", call, table, err, cure)
			}
		}
	}
	out, err := db.client.GetItem(t.Context(), &dynamodb.GetItemInput{TableName: new("limits"), Key: map[string]types.AttributeValue{"id": id}})
	must(t, err)
	if version, _ := out.Item["version"].(*types.AttributeValueMemberN); len(out.Item) != 3 || out.Item["p:B"] == nil || version == nil || version.Value != "2" {
		t.Errorf("the item of a later version was changed: %v", out.Item)
	}
}

func TestAMissingLimitTableStopsEachCommandAtItsStart(t *testing.T) {
	binary, db, q := buildAsDockerfile(t), startDynamoDB(t), newQueue(t, "limited")
	q.send(0, orders(1)...)
	run := func(name, table string) (string, error) {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		cmd := command(ctx, scratch, binary, name, "--queue", q.url, "--target", "print-and-delete", "--rate-limit", "10/s", "--limit-table", table)
		cmd.Env = append(cmd.Env, db.env, "POLLER_LISTEN="+freeAddress())
		return output(cmd)
	}
	if out, err := run("check", "limits"); err != nil || !strings.Contains(out, `limit table   ok: the limit "limited" in limits`) {
		t.Errorf("check: %v\n%s", err, out)
	}
	for _, name := range []string{"check", "serve", "run"} {
		_, err := run(name, "missing")
		if text := fmt.Sprint(err); !strings.Contains(text, "exit status 1\n") || !strings.Contains(text, "on table missing: ResourceNotFoundException") {
			t.Errorf("%s: got %v, want a failure that names the table", name, err)
		}
	}
	q.wantDepth(1)
}
