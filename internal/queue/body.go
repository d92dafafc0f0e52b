package queue

import (
	"io"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
)

// plainBodies hides the WriteTo method of a request's body. The SDK closes the
// body when the answer's headers arrive, after which that method fails with
// io.EOF. If net/http has yet to check that nothing is left of it, it takes that
// for a failed write and closes the connection. A large answer from a near server
// is then lost, and its messages stay hidden.
type plainBodies struct{ sqs.HTTPClient }

func (c plainBodies) Do(req *http.Request) (*http.Response, error) {
	if _, ok := req.Body.(io.WriterTo); ok && req.Body != http.NoBody {
		req.Body = struct{ io.ReadCloser }{req.Body}
	}
	return c.HTTPClient.Do(req)
}
