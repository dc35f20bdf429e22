package search

import (
	"cmp"
	"container/heap"
	"slices"
)

// pattern is a Shape with the order in which to place its chips, and facts for pruning.
type pattern struct {
	*Shape
	order  []int
	back   [][]int // by place in order: the neighbours placed before
	pinned []int   // places in order

	pairs     int
	minDegree int
	atLeast   []int // how many chips have at least so many neighbours
	thin      bool  // a line or a ring
	bipartite bool
	colour    []int // 0 for the first chip in order, if bipartite
	coloured  [2]int
}

func newPattern(s *Shape, kindSizes []int) *pattern {
	p := &pattern{Shape: s, minDegree: s.size(), bipartite: true}
	for _, neighbours := range s.Neighbours {
		p.pairs += len(neighbours)
		p.minDegree = min(p.minDegree, len(neighbours))
		for d := range len(neighbours) + 1 {
			if d == len(p.atLeast) {
				p.atLeast = append(p.atLeast, 0)
			}
			p.atLeast[d]++
		}
	}
	p.pairs /= 2
	p.thin = len(p.atLeast) <= 3

	root := p.root(kindSizes)
	distance := p.distances(root)
	p.colour = make([]int, s.size())
	for x, neighbours := range s.Neighbours {
		p.colour[x] = distance[x] % 2
		p.coloured[p.colour[x]]++
		for _, y := range neighbours {
			p.bipartite = p.bipartite && distance[x] != distance[y]
		}
	}
	p.arrange(root, distance)
	return p
}

// root picks the most narrowly pinned chip, or else a corner: a search that starts
// anywhere else learns of a wrong start only when it gets there.
func (p *pattern) root(kindSizes []int) int {
	const unpinned = 1 << 30
	best, fewest := 0, unpinned
	for x := range p.size() {
		choices := unpinned
		if p.isPinned(x) {
			choices = 0
			for kind, ok := range p.Allowed[x] {
				if ok {
					choices += kindSizes[kind]
				}
			}
		}
		if cmp.Or(cmp.Compare(choices, fewest), cmp.Compare(len(p.Neighbours[x]), len(p.Neighbours[best]))) < 0 {
			best, fewest = x, choices
		}
	}
	return best
}

func (p *pattern) distances(root int) []int {
	distance := slices.Repeat([]int{-1}, p.size())
	distance[root] = 0
	for queue := []int{root}; len(queue) > 0; queue = queue[1:] {
		for _, y := range p.Neighbours[queue[0]] {
			if distance[y] < 0 {
				distance[y] = distance[queue[0]] + 1
				queue = append(queue, y)
			}
		}
	}
	return distance
}

// arrange takes next the chip with the most placed neighbours, so that cycles close
// early and most moves are forced. A grid grows as a square; a line or ring is walked.
func (p *pattern) arrange(root int, distance []int) {
	support := make([]int, p.size())
	placed := make([]bool, p.size())
	waiting := &priorityQueue{{item: root}}
	for waiting.Len() > 0 {
		x := waiting.next()
		if placed[x] {
			continue
		}
		placed[x] = true
		if p.isPinned(x) {
			p.pinned = append(p.pinned, len(p.order))
		}
		var back []int
		for _, y := range p.Neighbours[x] {
			if placed[y] {
				back = append(back, y)
				continue
			}
			support[y]++
			tie := distance[y]
			if p.thin {
				tie = -len(p.order)
			}
			waiting.add(entry{support[y], tie, y})
		}
		p.order, p.back = append(p.order, x), append(p.back, back)
	}
}

// priorityQueue is a heap: most support first, then the least tie, then the least item.
type priorityQueue []entry

type entry struct{ support, tie, item int }

func (a *priorityQueue) add(e entry) { heap.Push(a, e) }
func (a *priorityQueue) next() int   { return heap.Pop(a).(entry).item }

func (a priorityQueue) Len() int      { return len(a) }
func (a priorityQueue) Swap(i, j int) { a[i], a[j] = a[j], a[i] }
func (a priorityQueue) Less(i, j int) bool {
	return cmp.Or(a[j].support-a[i].support, a[i].tie-a[j].tie, a[i].item-a[j].item) < 0
}
func (a *priorityQueue) Push(e any) { *a = append(*a, e.(entry)) }
func (a *priorityQueue) Pop() any {
	last := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return last
}
