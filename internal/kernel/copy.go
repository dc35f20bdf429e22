package kernel

import "unsafe"

// longCopy is the size from which [moveLong] is worth its start.
const longCopy = 8 << 10

// Copy copies bytes.
func Copy(dst, src unsafe.Pointer, bytes int) {
	if bytes >= longCopy {
		convert(moveLong, dst, src, 1, 1, bytes)
		return
	}
	move(dst, src, bytes)
}

func move(dst, src unsafe.Pointer, bytes int) {
	copy(unsafe.Slice((*byte)(dst), bytes), unsafe.Slice((*byte)(src), bytes))
}

// CopyStream is [Copy] with stores that bypass the caches, fenced before it returns.
func CopyStream(dst, src unsafe.Pointer, bytes int) { active.copyStream(dst, src, bytes) }
