// Package search places connected graphs ("meshes") on disjoint chips of a physical graph.
// It knows nothing of files or names, and of grids only what package startup tells it.
//
// Counting comes first, and rules out what it can: chips, degrees, two-colouring, cuts between
// hosts, and packing within them. Then four parts do the work:
//
//   - The embedder places one mesh by backtracking. It takes next the chip with the most placed
//     neighbours, so that most moves in a grid are forced, and puts off a start that proves slow.
//     For the nearest placement it lets pairs be short, by branch and bound on their penalty.
//   - The beam lays a chain or ring of meshes over a catalog of candidates: each shape's embeddings,
//     one for each set of chips. It needs the whole catalog, which seated shapes keep small. It bounds
//     the links and hosts that a path still needs, and so often proves its answer the best.
//     Where a job nearly fills the hardware, it prunes the paths that leave some chips out of reach.
//     What it cannot prove, it improves by splices: it lifts a few meshes and joins the rest anew.
//   - The selector backtracks over a catalog, for any other connections or where the beam
//     finds nothing. It steers a ring of meshes back to its start. Only a complete catalog can
//     show that nothing fits; where there are too many candidates to list, it searches a sample.
//   - The annealer improves a whole assignment: it swaps meshes, reverses chains of them and
//     tiles patches anew. It takes turns with the selector.
//
// What the last two find is then gathered on fewer hosts, by solving again on sets of them.
//
// Ranks are first held to their seats, which are tray groups and whole cards. If that finds nothing, any
// embedding is a candidate, and the ranks that are off their seats are counted before all else.
// The beam and its splices keep them few in a chain or ring, and the annealer and the selector elsewhere.
//
// Under tt-metal's start-up rules, all these go by a bound on a connection's links that holds however
// the meshes are turned. The orienter then lays each mesh anew on its chips, for the exact count. Where that
// stays under the bound, the selector goes on, and puts each whole placement to the orienter.
//
// All effort is counted in steps and all arithmetic is on integers, so an answer depends on the
// problem alone. Each heuristic has an input that needs it, in heuristics_test.go
// or, for the beam, among the rings that package fabric tests.
package search
