package arena

import (
	"maps"
	"slices"
)

// Quarantine says that the group with this open block has failed. A peer that was frozen may yet write where it was
// told to, so nothing that is allocated now is reused until every rank of the group has dropped the block.
func (a *Arena) Quarantine(handle uint64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if _, open := a.opened[handle]; open {
		a.failures[blockID{handle, a.headerOf(handle).serial.Load()}] = a.taken
	}
}

func (a *Arena) suspect(p piece) bool {
	for _, taken := range a.failures {
		if p.number <= taken {
			return true
		}
	}
	return false
}

func (a *Arena) endQuarantines() {
	before := len(a.failures)
	maps.DeleteFunc(a.failures, func(block blockID, _ uint64) bool { return a.vacated(block) })
	if len(a.failures) == before {
		return
	}
	a.quarantined = slices.DeleteFunc(a.quarantined, func(p piece) bool {
		if a.suspect(p) {
			return false
		}
		a.giveBack(p)
		return true
	})
}
