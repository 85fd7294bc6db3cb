//go:build !amd64 || purego

package tensorinterop

var hasVectors = false

func expandPlane([]float32, *[wordBits]uint32, *[wordBits]uint32, int) { panic("unreachable") }

func prefetch([]byte) {}
