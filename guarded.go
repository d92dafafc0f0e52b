package poller

import "context"

// guardedReady turns a panic in ready into its error.
func guardedReady(ready func(context.Context) error) func(context.Context) error {
	if ready == nil {
		return nil
	}
	return func(ctx context.Context) error {
		return guardAnswer(func() error { return ready(ctx) })
	}
}

// A guardedStore turns a panic in a [LimitStore] into its error.
type guardedStore struct{ store LimitStore }

func (g guardedStore) Read(ctx context.Context, table, limit string) (entries map[string]string, err error) {
	err = guardAnswer(func() error {
		entries, err = g.store.Read(ctx, table, limit)
		return err
	})
	return entries, err
}

func (g guardedStore) Write(ctx context.Context, table, limit, process, entry string, stale map[string]string) (entries map[string]string, err error) {
	err = guardAnswer(func() error {
		entries, err = g.store.Write(ctx, table, limit, process, entry, stale)
		return err
	})
	return entries, err
}

// guardAnswer is [guard] for a call whose error is passed on. A panic is [Permanent].
func guardAnswer(call func() error) (err error) {
	panicked := guard(func() error {
		if err = call(); err != nil {
			_, _ = err.Error(), IsUnavailable(err) // a nil pointer in it would panic later
		}
		return nil
	})
	if panicked != nil {
		return Permanent(panicked)
	}
	return err
}
