package sdkfix

import (
	"io"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
)

// PlainBody returns next with the WriteTo method of each request's body hidden,
// which keeps the SDK from losing a large answer from a near server.
//
// The SDK closes a request's body when the answer's headers arrive, after which
// the body's WriteTo method fails with io.EOF. If net/http has yet to check that
// nothing is left of it, it takes that for a failed write and closes the
// connection. A request without a body, such as S3's GetObject, is safe.
func PlainBody(next aws.HTTPClient) aws.HTTPClient { return plainBodyClient{next} }

type plainBodyClient struct{ next aws.HTTPClient }

func (c plainBodyClient) Do(req *http.Request) (*http.Response, error) {
	if _, ok := req.Body.(io.WriterTo); ok && req.Body != http.NoBody {
		req.Body = struct{ io.ReadCloser }{req.Body}
	}
	return c.next.Do(req)
}
