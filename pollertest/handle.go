package pollertest

import (
	"encoding/base64"
	"encoding/binary"
	"strings"
	"time"
)

const (
	handlePrefix = "AQEB"
	handleFields = 5
)

// handle is what a receipt handle encodes. It describes itself, so that the
// server can judge an old one without keeping anything of a deleted message.
type handle struct {
	queue, message uint64
	receives       uint64
	issued, due    time.Time // the receive, and the end of its first timeout
}

func (h handle) String() string {
	raw := make([]byte, 0, 8*handleFields)
	for _, n := range [handleFields]uint64{h.queue, h.message, h.receives, uint64(h.issued.UnixNano()), uint64(h.due.UnixNano())} {
		raw = binary.BigEndian.AppendUint64(raw, n)
	}
	return handlePrefix + base64.StdEncoding.EncodeToString(raw)
}

func parseHandle(text string) (handle, bool) {
	text, prefixed := strings.CutPrefix(text, handlePrefix)
	raw, err := base64.StdEncoding.DecodeString(text)
	if !prefixed || err != nil || len(raw) != 8*handleFields {
		return handle{}, false
	}
	field := func(i int) uint64 { return binary.BigEndian.Uint64(raw[8*i:]) }
	return handle{
		queue: field(0), message: field(1), receives: field(2),
		issued: time.Unix(0, int64(field(3))), due: time.Unix(0, int64(field(4))),
	}, true
}
