module github.com/weftfabric/weft/bench/peers

go 1.26.0

require (
	github.com/klauspost/cpuid/v2 v2.4.2
	github.com/viterin/vek v0.4.3
	github.com/weftfabric/weft v0.0.0
	github.com/x448/float16 v0.8.4
	golang.org/x/sys v0.51.0
)

require (
	github.com/chewxy/math32 v1.10.1 // indirect
	github.com/viterin/partial v1.1.0 // indirect
	golang.org/x/exp v0.0.0-20230817173708-d852ddb80c63 // indirect
)

replace github.com/weftfabric/weft => ../..
