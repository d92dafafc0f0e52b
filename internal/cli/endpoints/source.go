package endpoints

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/poller/poller/internal/cli/routesfile"
	"github.com/poller/poller/internal/secret"
	"github.com/poller/poller/internal/settings"
)

// settleTime is how long a changed file must stay the same. Half of one may be
// valid YAML, with a host's name cut short or a signing key missing.
const settleTime = time.Second

// IsSecret reports whether from names a secret, and not a file.
func IsSecret(from string) bool { return strings.HasPrefix(from, "arn:") }

// checkFrom quotes nothing: what is neither a path nor an ARN may hold a secret.
func checkFrom(from string) error {
	switch {
	case IsSecret(from) && !secret.IsRef(from):
		return settings.HTTPEndpoints.Wrong(errors.New("starts with arn:, but is not the ARN of a Secrets Manager secret"))
	case routesfile.IsInline(from), strings.Contains(from, "://"):
		return settings.HTTPEndpoints.Wrong(errors.New("must be a file's path or a secret's ARN, not a URL or the table itself"))
	}
	return nil
}

// A source is where a table is kept.
type source struct {
	name string // for errors
	// read returns the table's text. inUse says whether a text is that of the good
	// table; it is nil while there is none.
	read func(ctx context.Context, inUse func(text []byte) bool) ([]byte, error)
}

func newSource(cfg Config) source {
	if IsSecret(cfg.From) {
		reader := secret.NewReader(cfg.HTTP.AWS, cfg.From)
		_, name, _ := strings.Cut(cfg.From, ":secret:")
		return source{name, func(ctx context.Context, _ func([]byte) bool) ([]byte, error) {
			value, err := reader.Read(ctx)
			if err != nil {
				return nil, err
			}
			return []byte(value.Text), nil
		}}
	}
	path := cfg.From
	if !filepath.IsAbs(path) {
		path = filepath.Join(cfg.Dir, path)
	}
	return source{path, func(ctx context.Context, inUse func([]byte) bool) ([]byte, error) {
		return readSettled(ctx, path, inUse)
	}}
}

// readSettled returns a changed file only once two reads agree.
func readSettled(ctx context.Context, path string, inUse func([]byte) bool) ([]byte, error) {
	text, err := readFile(path)
	for err == nil && inUse != nil && !inUse(text) {
		select {
		case <-time.After(settleTime):
		case <-ctx.Done():
			return nil, fmt.Errorf("%s keeps changing", path)
		}
		earlier := text
		if text, err = readFile(path); string(text) == string(earlier) {
			break
		}
	}
	return text, err
}

func readFile(path string) ([]byte, error) {
	switch info, err := os.Stat(path); {
	case errors.Is(err, os.ErrNotExist):
		return nil, fmt.Errorf("there is no file %s; to read a secret, give its ARN", path)
	case err == nil && !info.Mode().IsRegular(): // a pipe could be read only once, and opening one may hang
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	return routesfile.ReadEndpointsFile(path)
}
