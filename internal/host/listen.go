package host

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"
)

const (
	// requestTimeout frees the connection of a client that has stalled.
	requestTimeout = 10 * time.Second
	// keepAlive outlasts the usual time between scrapes.
	keepAlive = 2 * time.Minute
)

// Listen serves handler at a TCP address, until stop is called.
func Listen(address string, handler http.Handler, logger *slog.Logger) (stop func(), err error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", address)
	if err != nil {
		return nil, err
	}
	logger.Info("listening", "address", listener.Addr().String())
	server := &http.Server{
		Handler: handler, ErrorLog: slog.NewLogLogger(logger.Handler(), slog.LevelWarn),
		ReadTimeout: requestTimeout, WriteTimeout: requestTimeout, IdleTimeout: keepAlive,
	}
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			logger.Error("no longer listening", "error", err.Error())
		}
	})
	return func() {
		_ = server.Close() // it can only fail to close the listener, which is then closed already
		serving.Wait()
	}, nil
}
