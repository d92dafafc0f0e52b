package target_test

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/poller/poller/internal/httpshare"
	"github.com/poller/poller/target"
)

func TestHTTPProxyThatRefusesIsNamedWithItsStatus(t *testing.T) {
	proxy := must(url.Parse(serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusProxyAuthRequired) })))
	proxy.User = url.UserPassword("me", private)
	transport := httpshare.NewTransport()
	transport.Proxy = http.ProxyURL(proxy)
	defer transport.CloseIdleConnections()
	want := "the proxy at " + proxy.Host + " answered 407 Proxy Authentication Required"

	for _, cfg := range []target.HTTPConfig{
		{URL: "https://127.0.0.1:1"},
		{URL: "http://127.0.0.1:1", PermanentStatuses: []int{http.StatusProxyAuthRequired}},
		{URL: "https://127.0.0.1:1", OAuthTokenURL: "https://127.0.0.1:1", OAuthClientID: "a", OAuthClientSecret: private},
	} {
		cfg.Transport = transport
		wantOutcome(t, must(target.NewHTTP(cfg)).Handle(t.Context(), order), unavailable, want)
	}
	h := must(target.NewHTTP(target.HTTPConfig{URL: "https://127.0.0.1:1", Transport: transport}))
	wantOutcome(t, h.Probe(t.Context()), backsOff, want)
}
