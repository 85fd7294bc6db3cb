package tensorinterop

import (
	"errors"
	"fmt"
)

// ErrChecksum is wrapped by every error that says that stored values have changed.
var ErrChecksum = errors.New("its values do not match its checksum")

// ErrLimit is wrapped by every error that says that a file declares more bytes, rows, axes or
// levels than a reader accepts.
var ErrLimit = errors.New("it passes the limit")

// ErrTooFewRecords is wrapped by the error of a loader that follows a replay buffer, if an epoch
// cannot start until more has been written.
var ErrTooFewRecords = errors.New("the buffer has too few records")

// InexactError reports a value that its column's canonical type cannot hold.
type InexactError struct {
	Column string
	// Record is the index of the record in its dataset, from 0.
	Record  int
	problem string
}

func (e *InexactError) Error() string {
	return fmt.Sprintf("%s of record %d: %s", e.Column, e.Record, e.problem)
}

// withName puts the name of a file or a tensor before an error, if there is one.
func withName(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", name, err)
}
