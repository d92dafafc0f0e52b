package httpshare

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
)

// A ProxyError is a proxy's refusal to pass a request on.
type ProxyError struct {
	Address string
	Status  int
}

func (e *ProxyError) Error() string {
	return fmt.Sprintf("the proxy at %s answered %d %s", e.Address, e.Status, http.StatusText(e.Status))
}

// checkTunnel keeps the status, of which net/http's own error has only the proxy's words.
func checkTunnel(_ context.Context, proxy *url.URL, _ *http.Request, resp *http.Response) error {
	if resp.StatusCode != http.StatusOK {
		return &ProxyError{proxy.Host, resp.StatusCode}
	}
	return nil
}
