package shuffle

// HoldsRows reports whether a record is a block of rows, for whichever definition of its step.
func HoldsRows(message []byte) bool {
	return len(message) > 1 && (message[1] == rowsTag || message[1] == epochTag)
}
