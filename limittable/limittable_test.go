package limittable_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/google/go-cmp/cmp"

	"github.com/poller/poller"
	"github.com/poller/poller/limittable"
)

type answer struct {
	status int
	body   string
}

func ok(body string) answer { return answer{http.StatusOK, body} }

func refusal(status int, code string) answer {
	return answer{status, fmt.Sprintf(`{"__type": "com.amazonaws.dynamodb.v20120810#%s", "message": "no"}`, code)}
}

var conditionFailed = refusal(http.StatusBadRequest, "ConditionalCheckFailedException")

type request struct{ action, authorization, body string }

// A standIn is a DynamoDB that gives set answers, and fails the test unless each is asked for once.
type standIn struct {
	config   aws.Config
	store    poller.LimitStore
	requests chan request
}

func newStandIn(t *testing.T, answers ...answer) standIn {
	t.Helper()
	left := make(chan answer, len(answers))
	for _, a := range answers {
		left <- a
	}
	requests := make(chan request, len(answers))
	config := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a short body fails the comparison
		select {
		case a := <-left:
			requests <- request{strings.TrimPrefix(r.Header.Get("X-Amz-Target"), "DynamoDB_20120810."), r.Header.Get("Authorization"), string(body)}
			w.WriteHeader(a.status)
			fmt.Fprint(w, a.body)
		default:
			t.Errorf("one request too many: %s", body)
		}
	})
	t.Cleanup(func() {
		if len(left) > 0 {
			t.Errorf("%d requests too few", len(left))
		}
	})
	return standIn{config, limittable.New(dynamodb.NewFromConfig(config)), requests}
}

func serve(t *testing.T, handler http.HandlerFunc) aws.Config {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return aws.Config{Region: "us-east-1", BaseEndpoint: &server.URL, RetryMaxAttempts: 5, Credentials: credentials.NewStaticCredentialsProvider("test", "test", "")}
}

func (s standIn) wantRequest(t *testing.T, action, body string) {
	t.Helper()
	// Indenting and sorting the keys makes equal JSON equal text.
	tidy := func(text string) string {
		var fields map[string]json.RawMessage
		if err := json.Unmarshal([]byte(text), &fields); err != nil {
			t.Fatal(err)
		}
		for _, name := range []string{"ExpressionAttributeNames", "ExpressionAttributeValues"} {
			var inner map[string]json.RawMessage
			if json.Unmarshal(fields[name], &inner) == nil {
				fields[name], _ = json.Marshal(inner)
			}
		}
		out, _ := json.MarshalIndent(fields, "", " ")
		return string(out)
	}
	got := <-s.requests
	if diff := cmp.Diff(action+tidy(body), got.action+tidy(got.body)); diff != "" {
		t.Errorf("request (-want +got):\n%s", diff)
	}
}

func wantEntries(t *testing.T, got map[string]string, err error, want map[string]string) {
	t.Helper()
	if err != nil || !maps.Equal(got, want) {
		t.Fatalf("got %v and the error %v, want %v", got, err, want)
	}
}

// Running processes of earlier releases read and write these. A change needs a new version.
const (
	storedItem = `{"id": {"S": "stripe"}, "version": {"N": "1"}, "p:AAAAAAAA": {"S": "mine"}, "p:BBBBBBBB": {"S": "theirs"}, "note": {"S": "no entry"}}`
	plainWrite = `{
		"TableName": "limits", "Key": {"id": {"S": "stripe"}}, "ReturnValues": "ALL_NEW",
		"UpdateExpression": "SET #version = :version, #own = :own",
		"ConditionExpression": "attribute_not_exists(#version) OR #version = :version",
		"ExpressionAttributeNames": {"#version": "version", "#own": "p:AAAAAAAA"},
		"ExpressionAttributeValues": {":version": {"N": "1"}, ":own": {"S": "mine"}}}`
)

var (
	storedEntries = map[string]string{"AAAAAAAA": "mine", "BBBBBBBB": "theirs"}
	written       = ok(`{"Attributes": ` + storedItem + `}`)
)

func TestTheStoredFormat(t *testing.T) {
	s := newStandIn(t, written, ok(`{"Item": `+storedItem+`}`))
	entries, err := s.store.Write(t.Context(), "limits", "stripe", "AAAAAAAA", "mine", nil)
	wantEntries(t, entries, err, storedEntries)
	s.wantRequest(t, "UpdateItem", plainWrite)

	entries, err = s.store.Read(t.Context(), "limits", "stripe")
	wantEntries(t, entries, err, storedEntries)
	s.wantRequest(t, "GetItem", `{"TableName": "limits", "Key": {"id": {"S": "stripe"}}, "ConsistentRead": true}`)
}

func TestALimitWithNoItemHasNoEntries(t *testing.T) {
	entries, err := newStandIn(t, ok(`{}`)).store.Read(t.Context(), "limits", "stripe")
	wantEntries(t, entries, err, nil)
}

func TestABlankEntryAndStaleOnesAreRemovedInOneStep(t *testing.T) {
	s := newStandIn(t, ok(`{"Attributes": {"id": {"S": "stripe"}, "version": {"N": "1"}}}`))
	entries, err := s.store.Write(t.Context(), "limits", "stripe", "AAAAAAAA", "", map[string]string{"AAAAAAAA": "mine", "BBBBBBBB": "old"})
	wantEntries(t, entries, err, nil)
	s.wantRequest(t, "UpdateItem", `{
		"TableName": "limits", "Key": {"id": {"S": "stripe"}}, "ReturnValues": "ALL_NEW",
		"UpdateExpression": "SET #version = :version REMOVE #own, #stale1",
		"ConditionExpression": "(attribute_not_exists(#version) OR #version = :version) AND (attribute_not_exists(#stale1) OR #stale1 = :stale1)",
		"ExpressionAttributeNames": {"#version": "version", "#own": "p:AAAAAAAA", "#stale1": "p:BBBBBBBB"},
		"ExpressionAttributeValues": {":version": {"N": "1"}, ":stale1": {"S": "old"}}}`)
}

func TestAStaleEntryThatHasChangedIsKept(t *testing.T) {
	s := newStandIn(t, conditionFailed, written)
	entries, err := s.store.Write(t.Context(), "limits", "stripe", "AAAAAAAA", "mine", map[string]string{"BBBBBBBB": "old"})
	wantEntries(t, entries, err, storedEntries)
	<-s.requests
	s.wantRequest(t, "UpdateItem", plainWrite)
}

func TestAnItemOfAnotherVersionIsAPermanentError(t *testing.T) {
	s := newStandIn(t, ok(`{"Item": {"version": {"N": "2"}}}`), ok(`{"Item": {"version": {"S": "1"}}}`), conditionFailed, conditionFailed)
	_, later := s.store.Read(t.Context(), "limits", "stripe")
	_, foreign := s.store.Read(t.Context(), "limits", "stripe")
	_, write := s.store.Write(t.Context(), "limits", "stripe", "AAAAAAAA", "mine", map[string]string{"BBBBBBBB": "old"})
	for _, err := range []error{later, foreign, write} {
		if !poller.IsPermanent(err) || !strings.Contains(err.Error(), `table limits: the item "stripe" is not of version 1`) {
			t.Errorf("got %v", err)
		}
	}
}

func TestOnlyMistakesArePermanentAndNoCallIsRepeated(t *testing.T) {
	for code, tc := range map[string]struct {
		status int
		cure   string // blank for an ordinary error
	}{
		"ResourceNotFoundException":              {400, "does not exist in that account and region; create it"},
		"ValidationException":                    {400, `the string "id" as its partition key, and no sort key`},
		"AccessDeniedException":                  {400, "allow that action"},
		"ProvisionedThroughputExceededException": {400, ""},
		"ThrottlingException":                    {400, ""},
		"TransactionConflictException":           {400, ""},
		"ExpiredTokenException":                  {400, ""},
		"InternalServerError":                    {500, ""},
		"ServiceUnavailable":                     {503, ""},
	} {
		s := newStandIn(t, refusal(tc.status, code), refusal(tc.status, code))
		_, read := s.store.Read(t.Context(), "limits", "stripe")
		_, write := s.store.Write(t.Context(), "limits", "stripe", "AAAAAAAA", "mine", map[string]string{"BBBBBBBB": "old"})
		for action, err := range map[string]error{"GetItem": read, "UpdateItem": write} {
			text := fmt.Sprint(err)
			if poller.IsPermanent(err) != (tc.cure != "") || !strings.HasPrefix(text, "dynamodb:"+action+" on table limits: "+code) || !strings.Contains(text, tc.cure) {
				t.Errorf("%s: permanent is %t: %v", code, poller.IsPermanent(err), err)
			}
		}
	}
}

func TestACallEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	config := serve(t, func(http.ResponseWriter, *http.Request) {
		cancel()
		<-t.Context().Done()
	})
	_, err := limittable.New(dynamodb.NewFromConfig(config)).Read(ctx, "limits", "stripe")
	if !errors.Is(err, context.Canceled) || poller.IsPermanent(err) {
		t.Errorf("got %v", err)
	}
}

func TestAnARNSetsTheRegion(t *testing.T) {
	for table, region := range map[string]string{"limits": "us-east-1", "arn:aws:dynamodb:eu-west-1:123456789012:table/limits": "eu-west-1"} {
		s := newStandIn(t, ok(`{}`))
		entries, err := s.store.Read(t.Context(), table, "stripe")
		wantEntries(t, entries, err, nil)
		// The whole ARN goes in the request, as it may name another account.
		if got := <-s.requests; !strings.Contains(got.authorization, "/"+region+"/dynamodb/") || !strings.Contains(got.body, `"`+table+`"`) {
			t.Errorf("%s: got %+v", table, got)
		}
	}
}

func TestImportingThePackageMakesTheVariableWork(t *testing.T) {
	s := newStandIn(t, ok(`{"Item": `+storedItem+`}`))
	env := map[string]string{"POLLER_QUEUE": "orders", "POLLER_RATE_LIMIT": "10/s", "POLLER_LIMIT_TABLE": "limits"}
	cfg, err := poller.ConfigFromEnv(s.config, func(name string) string { return env[name] })
	if err != nil {
		t.Fatal(err)
	}
	entries, err := cfg.LimitStore.Read(t.Context(), "limits", "stripe")
	wantEntries(t, entries, err, storedEntries)
}
