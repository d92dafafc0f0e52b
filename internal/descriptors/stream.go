package descriptors

import (
	"errors"
	"io"
	"os"
)

// CheckStream fails if w is a standard stream that the parent closed, as `>&-` does.
//
// Writing to it would not fail, since Go's runtime puts the null device in its
// place. The runtime opens that for reading too, which `>/dev/null` does not.
func CheckStream(w io.Writer) error {
	file, ok := w.(*os.File)
	if !ok || file != os.Stdout && file != os.Stderr {
		return nil
	}
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if null, err := os.Stat(os.DevNull); err == nil && os.SameFile(info, null) {
		if _, err := file.Read(make([]byte, 1)); errors.Is(err, io.EOF) {
			return errors.New(file.Name() + " is closed, so nothing would be printed; to discard the messages, write >" + os.DevNull)
		}
	}
	return nil
}
