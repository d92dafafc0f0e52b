package host_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/poller/poller/internal/host"
)

func keys(id string) string {
	return "[default]\naws_access_key_id = " + id + "\naws_secret_access_key = secret\n"
}

// sharedFiles points the SDK at new files, and at an STS whose roles are named after the caller's key.
func sharedFiles(t *testing.T) (write func(name, text string)) {
	t.Helper()
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	sts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Connection", "close") // an idle connection would stop virtual time
		fmt.Fprintf(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>role of %s</AccessKeyId>
			<SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken><Expiration>2100-01-01T00:00:00Z</Expiration>
			</Credentials></AssumeRoleResult></AssumeRoleResponse>`, regexp.MustCompile(`Credential=(\w+)`).FindStringSubmatch(r.Header.Get("Authorization"))[1])
	}))
	t.Cleanup(sts.Close)
	dir := t.TempDir()
	for name, value := range map[string]string{
		"AWS_SHARED_CREDENTIALS_FILE": filepath.Join(dir, "credentials"), "AWS_CONFIG_FILE": filepath.Join(dir, "config"),
		"AWS_ENDPOINT_URL": sts.URL, "AWS_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_ENDPOINT_URL_STS": sts.URL, // the SDK makes a profile's STS client before it reads AWS_ENDPOINT_URL
	} {
		t.Setenv(name, value)
	}
	return func(name, text string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Error(err)
		}
	}
}

func TestRotatedKeysAreReadAgain(t *testing.T) {
	for name, c := range map[string]struct {
		file, variable, value string
		before, after         string
	}{
		"in the credentials file": {"credentials", "AWS_PROFILE", "", "OLD", "NEWER"},
		"in the config file":      {"config", "AWS_PROFILE", "default", "OLD", "NEWER"},
		"behind a role":           {"credentials", "AWS_PROFILE", "worker", "role of OLD", "role of NEWER"},
		"but variables outrank":   {"credentials", "AWS_ACCESS_KEY_ID", "OWN", "OWN", "OWN"},
	} {
		t.Run(name, func(t *testing.T) {
			write := sharedFiles(t)
			t.Setenv("AWS_SECRET_ACCESS_KEY", "secret")
			t.Setenv(c.variable, c.value)
			write("config", "[profile worker]\nrole_arn = arn:aws:iam::123456789012:role/worker\nsource_profile = default\n")
			write(c.file, keys("OLD"))
			synctest.Test(t, func(t *testing.T) {
				cfg, err := host.LoadAWS(t.Context())
				if err != nil {
					t.Fatal(err)
				}
				// A file that is half written must not lead to another source of credentials.
				for _, step := range [][2]string{{keys("OLD"), c.before}, {"", c.before}, {"[default]\naws_access_key_id = NEWER\n", c.before}, {keys("NEWER"), c.after}} {
					write(c.file, step[0])
					time.Sleep(time.Second)
					if got, err := cfg.Credentials.Retrieve(t.Context()); err != nil || got.AccessKeyID != step[1] {
						t.Errorf("with %q: got %q, %v; want %q", step[0], got.AccessKeyID, err, step[1])
					}
				}
			})
		})
	}
}
