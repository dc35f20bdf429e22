package abi

import (
	"fmt"
	"strings"
)

type enum interface {
	Type | Op
	fmt.Stringer
}

func upTo[E enum](n int) []E {
	values := make([]E, n)
	for i := range values {
		values[i] = E(i)
	}
	return values
}

func parse[E enum](what, name string, values []E) (E, error) {
	var names []string
	for _, value := range values {
		if value.String() == name {
			return value, nil
		}
		names = append(names, value.String())
	}
	return 0, fmt.Errorf("unknown %s %q: want one of %s", what, name, strings.Join(names, ", "))
}
