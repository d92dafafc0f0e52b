package host

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
)

// lookEvery keeps a busy poller from asking for the files at each request.
const lookEvery = time.Second

// fileKeys are credentials that come from keys in the shared files, or from a role
// that those assume. The SDK reads such keys once, and would never see them rotate.
type fileKeys struct {
	load func(context.Context) (aws.Config, error)

	mu       sync.Mutex
	current  aws.CredentialsProvider
	version  string // of the files that current is from
	lastLook time.Time
}

// Retrieve implements [aws.CredentialsProvider].
func (k *fileKeys) Retrieve(ctx context.Context) (aws.Credentials, error) {
	return k.latest(ctx).Retrieve(ctx)
}

func (k *fileKeys) latest(ctx context.Context) aws.CredentialsProvider {
	k.mu.Lock()
	defer k.mu.Unlock()
	if time.Since(k.lastLook) < lookEvery {
		return k.current
	}
	k.lastLook = time.Now()
	if version := filesVersion(); version != k.version {
		// A file that is half written must not lead to another identity, such as the machine's.
		if cfg, err := k.load(ctx); err == nil && fromFileKeys(cfg) {
			k.current, k.version = cfg.Credentials, version
		}
	}
	return k.current
}

func fromFileKeys(cfg aws.Config) bool {
	provider, ok := cfg.Credentials.(aws.CredentialProviderSource)
	return ok && slices.Contains(provider.ProviderSources(), aws.CredentialSourceProfile)
}

// filesVersion changes when one of the shared files does.
func filesVersion() (version string) {
	for _, name := range []string{
		cmp.Or(os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), config.DefaultSharedCredentialsFilename()),
		cmp.Or(os.Getenv("AWS_CONFIG_FILE"), config.DefaultSharedConfigFilename()),
	} {
		// A pipe can be read only once.
		if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() {
			version += fmt.Sprintln(info.ModTime(), info.Size())
		}
	}
	return version
}
