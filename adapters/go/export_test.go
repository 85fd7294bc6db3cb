package tensorinterop

import "testing"

// UsePortableCode has loaders made during this test do without vector instructions.
func UsePortableCode(t *testing.T) {
	had := hasVectors
	hasVectors = false
	t.Cleanup(func() { hasVectors = had })
}

// BlocksHeld counts the blocks that a loader has memory for.
func BlocksHeld(l *Loader) int { return len(l.window.blocks) + len(l.window.spare) }

var DefaultWindow = defaultWindow

// RoleOf returns the role of an extra column beside these columns, or "" if it has none.
func RoleOf(encoding Encoding, columns []Column, extra Column) ColumnRole {
	return encoding.asRead(columns).roleOf(extra, geometryOf(columns))
}
