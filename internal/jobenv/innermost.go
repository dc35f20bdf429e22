package jobenv

import (
	"fmt"
	"slices"
	"strings"
)

// present reports whether the launcher has given this process, or an ancestor, a rank.
func (l *launcher) present(env environment) bool {
	switch {
	case env(l.rank) == "":
		return false
	case l.rank == torchRank:
		return env.first(l.size) != "" // RANK is too common a word to mean a job on its own
	case l.rank == pmiID:
		return env("PMI_PORT") != ""
	case l.rank == slurmRank:
		return !outsideSlurmStep(env)
	}
	return true
}

// rankSettings returns the launcher's settings of the rank and, if it has one, of the size.
func (l *launcher) rankSettings(env environment) []string {
	return env.settings([]string{l.rank, env.first(l.size)})
}

// innermost returns the launchers that may have been the last to give this process a rank, the likeliest first.
// A rank inherits the variables of the outer launchers, so those depth further up among its ancestors.
func innermost(env environment) []*launcher {
	var found []*launcher
	for i := range launchers {
		if launchers[i].present(env) {
			found = append(found, &launchers[i])
		}
	}
	if len(found) < 2 {
		return found
	}
	depth := make([]int, len(found))
	for i, l := range found {
		depth[i] = inheritanceDepth(l.rankSettings(env))
	}
	var tied []*launcher
	for i, l := range found {
		if depth[i] == slices.Min(depth) {
			tied = append(tied, l)
		}
	}
	return breakTie(env, tied)
}

// breakTie chooses among launchers whose variables came at once: through exec, from a daemon, or into a container.
func breakTie(env environment, tied []*launcher) []*launcher {
	first := tied[0]
	if len(tied) == 1 || first.rank == RankVariable || first.rank == torchRank && env(torchRun) != "" {
		return tied[:1] // those variables are meant for this program, or torchrun itself has set them
	}
	candidates := slices.DeleteFunc(slices.Clone(tied), func(l *launcher) bool {
		// Half of a launcher's variables do not make a job, and a Slurm step of one task usually wraps another launcher.
		size := env(env.first(l.size))
		return size == "" || l.rank == slurmRank && size == "1"
	})
	switch {
	case len(candidates) == 0:
		return tied[:1]
	case len(candidates) > 1 && candidates[0].rank == torchRank && candidates[0].agrees(env, candidates[1]):
		return candidates[1:] // RANK was copied from the other launcher, which knows more of the job
	}
	return candidates
}

func (l *launcher) agrees(env environment, other *launcher) bool {
	return env(l.rank) == env(other.rank) && env(env.first(l.size)) == env(env.first(other.size))
}

// find returns the innermost launcher, or an error if there is none or it is ambiguous.
func find(env environment) (*launcher, error) {
	found := innermost(env)
	if len(found) == 0 {
		return nil, unlaunched(env)
	}
	l := found[0]
	for _, other := range found[1:] {
		if !l.agrees(env, other) {
			return nil, fmt.Errorf("%s (%s) and %s (%s) disagree, and it cannot be told which started this process: "+
				"unset the variables of the one that did not, or set %s and %s",
				l.name, strings.Join(l.rankSettings(env), " "), other.name, strings.Join(other.rankSettings(env), " "), RankVariable, SizeVariable)
		}
	}
	return l, nil
}
