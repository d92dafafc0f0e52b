package settings

import "errors"

// A Reader collects an [Error] for each bad setting, so that all are reported at once.
type Reader struct {
	getenv func(string) string
	errs   []error
}

// NewReader returns a Reader that looks settings up by variable name.
func NewReader(getenv func(string) string) *Reader { return &Reader{getenv: getenv} }

// Fail records what [Setting.Wrong] returned.
func (r *Reader) Fail(err error) { r.errs = append(r.errs, err) }

// Err joins the errors so far.
func (r *Reader) Err() error { return errors.Join(r.errs...) }
