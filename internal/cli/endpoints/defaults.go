package endpoints

import (
	"fmt"
	"strings"

	"github.com/poller/poller/internal/httpshare"
	"github.com/poller/poller/internal/secret"
	"github.com/poller/poller/internal/settings"
	"github.com/poller/poller/target"
)

// checkDefaults checks the route's settings by themselves, so that no entry is blamed for them.
func checkDefaults(cfg Config) []error {
	if errs := checkCredentials(cfg.HTTP); len(errs) > 0 {
		return errs
	}
	var errs []error
	var unread *secret.Value
	if cfg.HTTP.Secret != "" {
		unread = &secret.Value{}
		if err := secret.CheckRef(cfg.HTTP.Secret, cfg.HTTP.AWS.Region); err != nil {
			errs = append(errs, settings.HTTPSecret.Wrong(err))
		}
	}
	sample := cfg.defaults(unread)
	sample.URL = "https://endpoint.invalid"
	_, err := target.NewHTTP(sample)
	return append(errs, err)
}

// checkCredentials refuses those that every endpoint would get, and could use against the others.
func checkCredentials(cfg target.HTTPConfig) (errs []error) {
	refuse := func(s *settings.Setting, why string) {
		errs = append(errs, s.Wrong(fmt.Errorf("cannot go with %s: %s", settings.HTTPEndpoints.Name, why)))
	}
	if cfg.OAuthTokenURL != "" {
		refuse(settings.HTTPOAuthTokenURL.Setting, "every endpoint would get the same token")
	}
	if cfg.TLSCert != "" {
		refuse(settings.HTTPTLSCert.Setting, "its endpoints share their connections with other routes")
	}
	if cfg.SigV4 != "" {
		refuse(settings.HTTPSigV4.Setting, "every endpoint would get requests that are signed with the poller's AWS credentials")
	}
	for name, value := range cfg.Headers {
		if strings.EqualFold(name, "Authorization") || strings.Contains(value, "{secret") {
			return append(errs, settings.HTTPHeaders.Wrong(fmt.Errorf(
				"an Authorization header, or one with {secret}, would go to every host in %s; put it in the entries that need it", settings.HTTPEndpoints.Name)))
		}
	}
	return errs
}

// defaults is the route's config, with the shared connections and a secret that has been read.
func (c Config) defaults(value *secret.Value) target.HTTPConfig {
	c.HTTP.Secret, c.HTTP.Transport = "", httpshare.Common{Pool: c.Pool, Secret: value, Warned: c.warned}
	c.HTTP.Logger = c.Logger
	return c.HTTP
}
