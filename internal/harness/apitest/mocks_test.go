//go:build integration

package apitest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const token = "t0k3n-0f-the-api"

// A mock is an API, and what it has seen.
type mock struct {
	answer func(*mock, http.ResponseWriter, *http.Request) // runs under mu

	mu       sync.Mutex
	taken    map[string]int
	refusals int
}

func (m *mock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	time.Sleep(10 * time.Millisecond) // so that calls overlap
	m.mu.Lock()
	defer m.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	m.answer(m, w, r)
}

func reply(w http.ResponseWriter, status int, body string) {
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body)
}

// slack is chat.postMessage. It throttles in both of the ways that the method lists.
func slack() *mock {
	limit := rate.NewLimiter(60, 40)
	return &mock{answer: func(m *mock, w http.ResponseWriter, r *http.Request) {
		var in struct{ Channel, Text string }
		fail := func(status int, code string) { reply(w, status, `{"ok":false,"error":"`+code+`"}`) }
		switch {
		case r.URL.Path != "/api/chat.postMessage":
			fail(http.StatusOK, "unknown_method")
		case r.Header.Get("Authorization") != "Bearer "+token:
			fail(http.StatusOK, "invalid_auth")
		case !limit.Allow():
			if m.refusals++; m.refusals%2 == 0 {
				w.Header().Set("Retry-After", "1")
				fail(http.StatusTooManyRequests, "ratelimited")
			} else {
				fail(http.StatusOK, "rate_limited")
			}
		case json.NewDecoder(r.Body).Decode(&in) != nil:
			fail(http.StatusOK, "invalid_json")
		case in.Channel != "C123":
			fail(http.StatusOK, "channel_not_found")
		case in.Text == "":
			fail(http.StatusOK, "no_text")
		default:
			m.taken[in.Text]++
			reply(w, http.StatusOK, `{"ok":true,"channel":"C123","ts":"1700000000.000100"}`)
		}
	}}
}

// shopify is the Admin API's tagsAdd, with its bucket of points.
func shopify() *mock {
	const cost = 10
	points := rate.NewLimiter(600, 400)
	return &mock{answer: func(m *mock, w http.ResponseWriter, r *http.Request) {
		var in struct {
			Query     string
			Variables struct {
				ID   string
				Tags []string
			}
		}
		switch err := json.NewDecoder(r.Body).Decode(&in); {
		case r.Header.Get("X-Shopify-Access-Token") != token:
			reply(w, http.StatusUnauthorized, `{"errors":"Invalid API key or access token"}`)
		case err != nil || !strings.HasSuffix(r.URL.Path, "/graphql.json") || !strings.Contains(in.Query, "tagsAdd(id: $id, tags: $tags)"):
			reply(w, http.StatusBadRequest, `{"errors":{"query":"Required parameter missing or invalid"}}`)
		case !points.AllowN(time.Now(), cost):
			m.refusals++
			reply(w, http.StatusOK, `{"errors":[{"message":"Throttled","extensions":{"code":"THROTTLED"}}],"extensions":{"cost":{"requestedQueryCost":10,"actualQueryCost":null}}}`)
		case in.Variables.ID == "gid://shopify/Order/0":
			reply(w, http.StatusOK, `{"data":{"tagsAdd":{"node":null,"userErrors":[{"message":"Order does not exist"}]}}}`)
		default:
			m.taken[fmt.Sprint(in.Variables.ID, in.Variables.Tags)]++
			reply(w, http.StatusOK, `{"data":{"tagsAdd":{"node":{"id":"`+in.Variables.ID+`"},"userErrors":[]}}}`)
		}
	}}
}

// github creates issues. Its window opens at the first call after the last has closed.
func github(calls int, window time.Duration) *mock {
	var reset time.Time
	var left int
	return &mock{answer: func(m *mock, w http.ResponseWriter, r *http.Request) {
		if now := time.Now(); !now.Before(reset) {
			reset, left = now.Add(window+time.Second-1).Truncate(time.Second), calls
		}
		left--
		w.Header().Set("X-Ratelimit-Limit", strconv.Itoa(calls))
		w.Header().Set("X-Ratelimit-Remaining", strconv.Itoa(max(left, 0)))
		w.Header().Set("X-Ratelimit-Reset", strconv.FormatInt(reset.Unix(), 10))
		var in struct {
			Title, Body string
			Labels      []string
		}
		switch {
		case r.Header.Get("Authorization") != "Bearer "+token:
			reply(w, http.StatusUnauthorized, `{"message":"Bad credentials"}`)
		case left < 0:
			m.refusals++
			reply(w, http.StatusForbidden, `{"message":"API rate limit exceeded"}`)
		case json.NewDecoder(r.Body).Decode(&in) != nil || in.Title == "":
			reply(w, http.StatusUnprocessableEntity, `{"message":"Validation Failed","errors":[{"resource":"Issue","field":"title","code":"missing_field"}]}`)
		default:
			m.taken[fmt.Sprint(in.Title, in.Labels)]++
			reply(w, http.StatusCreated, `{"number":1,"state":"open"}`)
		}
	}}
}
