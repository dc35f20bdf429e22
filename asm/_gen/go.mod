module github.com/weftfabric/weft/asm/_gen

go 1.26.0

require (
	github.com/mmcloughlin/avo v0.6.0
	github.com/weftfabric/weft v0.0.0
)

require (
	golang.org/x/mod v0.32.0 // indirect
	golang.org/x/sync v0.25.0 // indirect
	golang.org/x/tools v0.41.0 // indirect
)

replace github.com/weftfabric/weft => ../..
