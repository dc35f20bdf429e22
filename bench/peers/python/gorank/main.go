//go:build linux && amd64 && cgo

// This is the Go contender of compare.py, which loads it as a library. It takes all the steps of a turn in one call.
package main

import "C"

import (
	"context"
	"log"
	"unsafe"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/bench/internal/pass"
)

func main() {}

var comm *weft.Comm

//export go_join
func go_join(name *C.char, rank C.int) {
	var err error
	if comm, err = weft.Join(context.Background(), C.GoString(name), int(rank), 2, weft.Options{}); err != nil {
		log.Fatal(err)
	}
}

//export go_pass
func go_pass() uintptr { return pass.ScaleForC() }

// go_all_reduce is the least that a call from C can cost.
//
//export go_all_reduce
func go_all_reduce(p *float32, count int) {
	x := unsafe.Slice(p, count)
	if err := weft.AllReduce(context.Background(), comm, x, x, weft.Add); err != nil {
		log.Fatal(err)
	}
}

//export go_steps
func go_steps(p unsafe.Pointer, count, steps int) {
	ctx, x, rank := context.Background(), unsafe.Slice((*float32)(p), count), comm.Rank()
	for step := range steps {
		if err := weft.AllReduce(ctx, comm, x, x, weft.Add); err != nil {
			log.Fatal(err)
		}
		pass.ScaleVectors(p, p, 4*count, 0.25, float32(1+rank+step&63*3))
	}
}
