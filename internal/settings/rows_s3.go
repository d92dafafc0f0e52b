package settings

import (
	"fmt"
	"strings"
)

// Payloads in S3. They fill s3payload.Config, for the stock binary.
var (
	S3PayloadBuckets = declare(list("buckets").and(checkBuckets), Setting{
		Name: "POLLER_S3_PAYLOAD_BUCKETS", Section: Everyday,
		Help: "buckets from which the payloads of AWS's extended clients may be read", Takes: "names, with commas between",
		More:      "See [payloads in S3](targets.md#payloads-in-s3)",
		Parameter: `Type: String, Default: "", AllowedPattern: "([A-Za-z0-9._-]+(,[A-Za-z0-9._-]+)*)?"`,
	})
	S3PayloadMaxBytes = declare(count(unbounded).or(32<<20), Setting{
		Name: "POLLER_S3_PAYLOAD_MAX_BYTES", Section: Tuning,
		Help: "largest payload that is read from S3",
		More: "The default is 32 MiB",
	})
)

// IsBucketName reports whether name has the form of an S3 bucket's. The oldest
// buckets may have capitals and underscores.
func IsBucketName(name string) bool {
	const alphanumeric = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	return 3 <= len(name) && len(name) <= 255 && strings.Trim(name, alphanumeric+".-_") == "" && strings.Contains(alphanumeric, name[:1])
}

func checkBuckets(names []string) error {
	for _, name := range names {
		if !IsBucketName(name) {
			return fmt.Errorf("%.80q is not a bucket's name, such as orders-payloads; give no s3://, ARN, prefix or wildcard", name)
		}
	}
	return nil
}
