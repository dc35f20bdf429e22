version: "2"
run:
  tests: true
linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - exhaustive
    - misspell
    - unconvert
  settings:
    # Imports point down the table in docs/architecture.md. A rule names a layer and the files that may import it,
    # so a new folder may import no layer until it is listed. Tests are free to look up, and use the public API.
    depguard:
      rules:
        testutil:
          list-mode: lax
          deny: [{pkg: github.com/weftfabric/weft/internal/testutil}]
          files: ["!$test", "!${config-path}/internal/testutil/**"]
        bench:
          list-mode: lax
          deny: [{pkg: github.com/weftfabric/weft/bench}, {pkg: github.com/weftfabric/weft/internal/calls}]
          files: ["!$test", &tools "!${config-path}/{cmd,examples,bench,internal/calls,internal/testutil}/**"]
        emulator:
          list-mode: lax
          deny: [{pkg: github.com/weftfabric/weft/emulator}]
          files: ["!$test", *tools]
        mpi:
          list-mode: lax
          deny: [{pkg: github.com/weftfabric/weft/mpi}]
          files: ["!$test", *tools, &clusters "!${config-path}/{emulator,mpi}/**"]
        fabric:
          list-mode: lax
          deny: [{pkg: github.com/weftfabric/weft/fabric}]
          files: ["!$test", *tools, *clusters, "!${config-path}/{fabric,internal/planner}/**"]
        lnc:
          list-mode: lax
          deny: [{pkg: github.com/weftfabric/weft/lnc}]
          files: ["!$test", *tools, *clusters]
        root:
          list-mode: lax
          deny: [{pkg: github.com/weftfabric/weft$}]
          files: ["!$test", *tools, *clusters, &api "!${config-path}/{bindings/c/**,lnc/**,*.go}"]
        transport:
          list-mode: lax
          deny: [{pkg: github.com/weftfabric/weft/internal/transport}]
          files: ["!$test", *tools, *clusters, *api, &transports "!${config-path}/internal/{launch,transport}/**"]
        engine:
          list-mode: lax
          deny: [{pkg: github.com/weftfabric/weft/internal/engine}, {pkg: github.com/weftfabric/weft/internal/algorithm}]
          files: ["!$test", *tools, *clusters, *api, *transports, &engine "!${config-path}/internal/engine/**"]
        message:
          list-mode: lax
          deny: [{pkg: github.com/weftfabric/weft/internal/message}]
          files: ["!$test", *tools, *clusters, *api, *transports, *engine]
        wait:
          list-mode: lax
          deny: [{pkg: github.com/weftfabric/weft/internal/wait}]
          files: ["!$test", *tools, *clusters, *api, *transports, *engine, "!${config-path}/internal/message/**"]
        fault:
          list-mode: lax
          deny: [{pkg: github.com/weftfabric/weft/internal/fault}]
          files: ["!$test", *tools, *clusters, *api, *transports, *engine, &steps "!${config-path}/internal/{algorithm,message,wait}/**"]
        plan:
          list-mode: lax
          deny: [{pkg: github.com/weftfabric/weft/internal/plan$}]
          files: ["!$test", *tools, *clusters, *api, *transports, *engine, *steps, "!${config-path}/internal/fault/**"]
        kernel:
          list-mode: lax
          deny: [{pkg: github.com/weftfabric/weft/reduce}, {pkg: github.com/weftfabric/weft/internal/kernel$}]
          files: ["!$test", *tools, *clusters, *api, *transports, "!${config-path}/{reduce,internal/{algorithm,elem,engine,kernel,message,names,plan}}/**"]
        fabric-moves-no-data:
          list-mode: lax
          deny: [{pkg: github.com/weftfabric/weft}]
          allow: [github.com/weftfabric/weft/fabric, github.com/weftfabric/weft/internal/planner]
          files: ["!$test", "${config-path}/{fabric,internal/planner}/**"]
  exclusions:
    presets:
      - std-error-handling
formatters:
  enable:
    - gofmt
