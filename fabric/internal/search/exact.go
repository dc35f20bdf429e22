package search

// place leaves the best placement that it finds in the assignment, with its meshes turned as the rules need.
func (s *solver) place() Verdict {
	verdict := s.optimise()
	if verdict == Fits {
		s.prefer()
	}
	return verdict
}
