//go:build !invariants && !weir_invariants && !race

package invariant

// Enabled says that this build checks invariants.
const Enabled = false
