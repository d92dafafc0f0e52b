package httpshare

import (
	"context"
	"crypto/tls"
	"net"
	"time"
)

// maxAge is how long a busy connection is kept. Only a new one looks up the
// host's name, which may have moved. Less would cost more handshakes.
const maxAge = 2 * time.Minute

type datedConn struct {
	net.Conn
	opened time.Time
}

func dated(dial dialFunc) dialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &datedConn{conn, time.Now()}, nil
	}
}

// IsOld reports whether conn came from [NewTransport], and should close after its next request.
func IsOld(conn net.Conn) bool {
	switch conn := conn.(type) {
	case *datedConn:
		return time.Since(conn.opened) >= maxAge
	case *countedConn:
		return IsOld(conn.Conn)
	case *tls.Conn:
		return IsOld(conn.NetConn())
	}
	return false
}
