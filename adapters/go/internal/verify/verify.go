// Package verify holds what the command interop-verify needs of the library, and users do not.
package verify

import "io"

// TrainingTrace, as the trace of a digest, makes both cover the training values of the policy and
// the outcome in place of the stored ones.
type TrainingTrace struct{ io.Writer }
