package limittable

import (
	"errors"
	"fmt"
	"strings"

	"github.com/aws/smithy-go"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/awserror"
)

// callError marks as permanent the mistakes that only a person can cure.
func callError(action, table string, err error) error {
	described := awserror.Describe(action, "table "+table, err)
	api, ok := errors.AsType[smithy.APIError](err)
	if !ok {
		return described
	}
	switch code := api.ErrorCode(); {
	case code == "ResourceNotFoundException":
		return poller.Permanent(fmt.Errorf("%w; create it, with the string %q as its partition key", described, keyName))
	case code == "ValidationException":
		// The key is the only part of a request that depends on how the table was made.
		return poller.Permanent(fmt.Errorf("%w; the table must have the string %q as its partition key, and no sort key", described, keyName))
	case strings.Contains(code, "AccessDenied"):
		return poller.Permanent(described)
	}
	return described
}

func versionError(table, limit string) error {
	return poller.Permanent(fmt.Errorf(
		"table %s: the item %q is not of version %s, so a later release or another program wrote it; upgrade this poller, or give the limit another name (POLLER_SHARED_LIMIT)",
		table, limit, version))
}
