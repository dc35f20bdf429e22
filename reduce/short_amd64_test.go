//go:build !purego

package reduce

import (
	"reflect"
	"testing"
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel"
)

// A type that the table lacks would still be reduced, only slowly.
func TestEveryTypeHasAShortcut(t *testing.T) {
	found := map[kernel.Type]bool{}
	for _, s := range shortcuts {
		if s.element == 0 {
			continue
		}
		var element any
		*(*uintptr)(unsafe.Pointer(&element)) = s.element
		typ := typeOf(element, reflect.TypeOf(element).Elem().Size())
		found[typ] = s.kernels[Max] == kernel.Entry(typ, kernel.Max)
	}
	for _, typ := range kernel.Types() {
		if !found[typ] {
			t.Errorf("%v has no shortcut", typ)
		}
	}
}
