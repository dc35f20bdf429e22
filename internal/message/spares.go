package message

// spares keeps values for reuse, so that a mailbox allocates only while its backlog grows.
type spares[T any] []*T

const mostSpares = 16 << 10

func (s *spares[T]) add(value *T) {
	if len(*s) < mostSpares {
		*s = append(*s, value)
	}
}

// take returns a spare, or else a zero value.
func (s *spares[T]) take() *T {
	n := len(*s) - 1
	if n < 0 {
		return new(T)
	}
	value := (*s)[n]
	*s = (*s)[:n]
	return value
}
