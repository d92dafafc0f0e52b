package endpoints

import (
	"context"
	"crypto/sha256"
	"errors"

	"github.com/poller/poller/internal/cli/routesfile"
	"github.com/poller/poller/internal/secret"
	"github.com/poller/poller/target"
)

// maxErrors keeps a mistake in every entry from filling the log.
const maxErrors = 20

// A version is a good table. It never changes.
type version struct {
	entries map[string]entry
	// The sums of what it was made from.
	tableSum, secretSum [sha256.Size]byte
}

// A loader reads a table, and the secret that its entries use.
type loader struct {
	source source
	secret *secret.Reader // nil for none
	cfg    Config
}

func newLoader(cfg Config) *loader {
	l := &loader{source: newSource(cfg), cfg: cfg}
	if cfg.HTTP.Secret != "" {
		l.secret = secret.NewReader(cfg.HTTP.AWS, cfg.HTTP.Secret)
	}
	return l
}

// load returns inUse, which may be nil, if nothing has changed.
func (l *loader) load(ctx context.Context, inUse *version) (*version, error) {
	var isInUse func([]byte) bool
	if inUse != nil {
		isInUse = func(text []byte) bool { return sha256.Sum256(text) == inUse.tableSum }
	}
	text, err := l.source.read(ctx, isInUse)
	if err != nil {
		return nil, err
	}
	v := &version{tableSum: sha256.Sum256(text)}
	// After the table, so that a field which was added before its entry is there.
	var value *secret.Value
	if l.secret != nil {
		if value, err = l.secret.Read(ctx); err != nil {
			return nil, err
		}
		v.secretSum = sha256.Sum256([]byte(value.Text))
	}
	if inUse != nil && v.tableSum == inUse.tableSum && v.secretSum == inUse.secretSum {
		return inUse, nil
	}
	if v.entries, err = parse(ctx, l.source.name, text, l.cfg.defaults(value)); err != nil {
		return nil, err
	}
	return v, nil
}

func parse(ctx context.Context, name string, text []byte, defaults target.HTTPConfig) (map[string]entry, error) {
	listed, err := routesfile.ParseEndpoints(name, text)
	if err != nil {
		return nil, err
	}
	entries := make(map[string]entry, len(listed))
	var errs []error
	for _, e := range listed {
		if entries[e.Key], err = newEntry(ctx, e, &defaults); err == nil {
			continue
		}
		if errs = append(errs, err); len(errs) == maxErrors {
			break
		}
	}
	return entries, errors.Join(errs...)
}
