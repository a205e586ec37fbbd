package step

// PartsChecker is a Keyed step that cannot take every edit of its Traits.Parts.
type PartsChecker interface {
	// CheckParts is given the parts of the state that the step would keep, each with the revision that brought it in. Its
	// error refuses the file, and ends with what to write instead.
	CheckParts(stored map[string]int) error
}
